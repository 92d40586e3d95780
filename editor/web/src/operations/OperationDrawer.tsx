import { useEffect, useState } from "react";
import { useCamera } from "../canvas/useCamera";
import { useDraft } from "../state/draft";
import { cancelOperation, dismissOperation, useOperation } from "../state/operation";
import { attempt } from "../state/ui";
import { Button, IconButton } from "../ui/Button";
import { duration } from "../ui/format";
import { Spinner } from "../ui/Icon";
import { headline } from "./paint";
import { Report } from "./Report";

export function OperationDrawer() {
  const operation = useOperation((state) => state.operation);
  const edited = useDraft(({ present, saved }) => present.text !== saved.text);
  const [tall, setTall] = useState(false);
  const camera = useCamera();
  useEffect(() => camera.refit(), [camera]);
  if (!operation) return null;
  const { text, tone } = headline({ ...operation, stale: operation.stale || (edited && operation.kind === "preview") });
  return (
    <section className={`drawer ${tall ? "tall" : ""}`} aria-label="Operation">
      <header className={`panel-header ${tone}`}>
        {operation.ended ? <span className="dot" /> : <Spinner />}
        <h2 role="status">{text}</h2>
        <span className="muted grow">
          {operation.stack}
          {operation.ended && ` · ${duration(operation.started, operation.ended)}`}
        </span>
        {!operation.ended && (
          <Button icon="mdi:stop" disabled={operation.cancelled} onClick={() => attempt(cancelOperation())}>
            Cancel
          </Button>
        )}
        <IconButton
          icon="mdi:arrow-expand-vertical"
          label="Show more of the report"
          aria-pressed={tall}
          onClick={() => setTall(!tall)}
        />
        <IconButton icon="mdi:close" label="Close" onClick={dismissOperation} />
      </header>
      <div className="drawer-body">
        <Report operation={operation} />
      </div>
    </section>
  );
}
