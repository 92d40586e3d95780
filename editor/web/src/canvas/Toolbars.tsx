import { Panel } from "@xyflow/react";
import { memo } from "react";
import { CommandButton } from "../shell/CommandButton";
import { useDraft } from "../state/draft";
import { useUi } from "../state/ui";

export const Toolbars = memo(function Toolbars() {
  const { palette, yaml } = useUi();
  const { past, future } = useDraft();
  return (
    <>
      <Panel position="top-left" className="toolbar">
        <CommandButton id="palette" aria-pressed={palette} />
        <CommandButton id="add" />
        <span className="divider" />
        <CommandButton id="undo" disabled={!past.length} />
        <CommandButton id="redo" disabled={!future.length} />
        <span className="divider" />
        <CommandButton id="layout" />
        <CommandButton id="yaml" aria-pressed={yaml} />
      </Panel>
      <Panel position="bottom-left" className="toolbar">
        <CommandButton id="zoomOut" />
        <CommandButton id="zoomIn" />
        <CommandButton id="fit" />
      </Panel>
    </>
  );
});
