import { type ReactNode, useState } from "react";
import type { Action } from "../api/operation";
import { CommandButton } from "../shell/CommandButton";
import { useStateVersion } from "../state/operation";
import { loadStacks, useStacks } from "../state/stacks";
import { Button } from "../ui/Button";
import { duration, moment, sentence } from "../ui/format";
import { Placeholder } from "../ui/Placeholder";
import { Head } from "../ui/Table";
import { useRemote } from "../ui/useRemote";
import { actionMark } from "./paint";

interface Entry {
  kind: string;
  result: string;
  startTime: string;
  endTime?: string;
  resourceChanges?: Partial<Record<Action, number>>;
}

const resultTones: Record<string, string> = { succeeded: "good", failed: "failed" };
const counted: Action[] = ["create", "update", "replace", "delete", "same"];

function Row({ entry }: { entry: Entry }) {
  return (
    <div role="row">
      <strong role="cell">{entry.kind === "update" ? "Deployment" : sentence(entry.kind)}</strong>
      <span role="cell">
        <span className={`badge ${resultTones[entry.result] ?? "running"}`}>{sentence(entry.result)}</span>
      </span>
      <span role="cell">{moment(entry.startTime)}</span>
      <span role="cell">{entry.endTime && duration(entry.startTime, entry.endTime)}</span>
      <span role="cell">
        {counted.map((action) => {
          const [number, { tone, text }] = [entry.resourceChanges?.[action], actionMark(action, true)];
          return number ? (
            <span key={action} className={`badge ${tone}`}>
              {number} {action === "same" ? "unchanged" : text.toLowerCase()}
            </span>
          ) : null;
        })}
      </span>
    </div>
  );
}

function History({ stack, retry }: { stack: string; retry: ReactNode }) {
  const { data, error } = useRemote<Entry[]>("history", { stack }, { version: useStateVersion() });
  if (error)
    return (
      <Placeholder icon="mdi:history" title="The history cannot be read" error={error}>
        {retry}
      </Placeholder>
    );
  if (!data) return <Placeholder title={`Reading the history of ${stack}`} />;
  if (!data.length) {
    return (
      <Placeholder icon="mdi:history" title={`Nothing has been deployed to ${stack}`}>
        <p>Each deployment, refresh and destroy is listed here, whether it ran in the editor or in a terminal.</p>
      </Placeholder>
    );
  }
  return (
    <main className="page">
      <h2 className="page-title">History of {stack}</h2>
      <div className="table history-table" role="table" aria-label="History">
        <Head columns={["Operation", "Result", "Started", "Took", "Resources"]} />
        {data.map((entry, index) => (
          <Row key={index} entry={entry} />
        ))}
      </div>
    </main>
  );
}

export function HistoryPage() {
  const { current, names, error } = useStacks();
  const [tries, setTries] = useState(0);
  const retry = <Button onClick={() => void loadStacks().then(() => setTries(tries + 1))}>Try again</Button>;
  if (error)
    return (
      <Placeholder icon="mdi:layers-off-outline" title="The stacks cannot be listed" error={error}>
        {retry}
      </Placeholder>
    );
  if (!names) return <Placeholder title="Listing the stacks" />;
  if (current) return <History key={tries} stack={current} retry={retry} />;
  return (
    <Placeholder icon="mdi:layers-outline" title="There is no stack yet">
      <p>A stack is one deployment of the graph. Its operations will be listed here.</p>
      <CommandButton id="newStack" tone="primary">
        Create a stack
      </CommandButton>
    </Placeholder>
  );
}
