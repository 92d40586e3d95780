import { useState } from "react";
import type { FleetUnits } from "../api/fleet";
import { newUnit, type Op } from "../api/graph";
import { addUnit } from "../state/actions";
import { currentView, edit } from "../state/draft";
import { select } from "../state/selection";
import { attempt, toast, useUi } from "../state/ui";
import { Button } from "../ui/Button";
import { count } from "../ui/format";

interface Props {
  ids: string[];
  cluster: FleetUnits["clusters"][number];
  approval: FleetUnits["approval"];
}

async function addNodes({ ids, cluster, approval }: Props, target: string) {
  const listed = [currentView().units.find((unit) => unit.name === target)?.args[approval.arg] ?? []].flat();
  const list = (unit: string): Op => ({ op: "setArg", unit, path: [approval.arg], value: [...new Set([...listed, ...ids])] });
  const wire: Op[] = cluster.wire ? [{ op: "connect", unit: newUnit, name: approval.input, wire: cluster.wire }] : [];
  if (target) await edit(list(target)).then(() => select([target]));
  else await addUnit(approval.type, undefined, list(newUnit), ...wire);
  useUi.setState({ page: "graph" });
  toast("info", `Added ${count(ids.length, "node")} to the graph. Nothing is approved until you deploy it.`);
}

export function ApprovalBar(props: Props) {
  const [target, setTarget] = useState(props.cluster.approvals[0] ?? "");
  return (
    <div className="card row selection-bar">
      <strong>{count(props.ids.length, "node")} ticked</strong>
      <span className="muted grow">This edits the graph. You review the change, and deploy it.</span>
      <select aria-label="Approval unit" value={target} onChange={(event) => setTarget(event.target.value)}>
        {props.cluster.approvals.map((name) => (
          <option key={name}>{name}</option>
        ))}
        <option value="">A new approval unit</option>
      </select>
      <Button tone="primary" icon="mdi:playlist-check" onClick={() => attempt(addNodes(props, target))}>
        Add to the unit
      </Button>
    </div>
  );
}
