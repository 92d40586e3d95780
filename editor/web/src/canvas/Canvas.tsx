import { Background, MiniMap, type OnConnectEnd, ReactFlow, SelectionMode, useReactFlow, type Viewport } from "@xyflow/react";
import { type DragEvent, useCallback, useEffect, useRef, useState } from "react";
import { runCommand } from "../shell/commands";
import { addUnit } from "../state/actions";
import { entityColor } from "../state/catalogue";
import { useDraft } from "../state/draft";
import { useSelection } from "../state/selection";
import { attempt, useUi } from "../state/ui";
import { EmptyCanvas, SyntaxNotice } from "./EmptyCanvas";
import { unitWidth } from "./geometry";
import type { UnitNode } from "./model";
import { draggedType } from "./Palette";
import { Toolbars } from "./Toolbars";
import { UnitCard } from "./UnitCard";
import { fitOptions, useCamera } from "./useCamera";
import { useElements } from "./useElements";
import { connect, drop, pickUp } from "./wiring";

const nodeTypes = { unit: UnitCard };
const panButtons = [1, 2];
const multiSelectionKeys = ["Shift", "Meta", "Control"];
const minimapSize = { width: 168, height: 104 };
const minimapColor = (node: UnitNode) => entityColor(node.data.type?.outputs[0]?.entity);

/** Where each file was last looked at. */
const viewports = new Map<string, Viewport>();

export function Canvas() {
  const elements = useElements();
  const { screenToFlowPosition } = useReactFlow();
  const camera = useCamera();
  const path = useDraft((draft) => draft.path);
  const [start] = useState(() => ({
    defaultViewport: viewports.get(path),
    fitView: !viewports.has(path) && elements.nodes.length > 0,
  }));
  const remember = useCallback((_: unknown, viewport: Viewport) => viewports.set(path, viewport), [path]);

  const first = useSelection(({ units }) => (units.length === 1 ? units[0] : undefined));
  useEffect(() => {
    // Not while the mouse holds the unit, which would slide away under it.
    const frame = requestAnimationFrame(() => first && !document.querySelector(".canvas:active") && camera.reveal(first));
    return () => cancelAnimationFrame(frame);
  }, [first, camera]);

  // A file that could not be read at first, or a side view that has opened or closed, changes what there is to see.
  const unitsShown = useDraft((draft) => draft.saved.view.readable);
  const yaml = useUi((ui) => ui.yaml);
  const framed = useRef({ unitsShown, yaml });
  useEffect(() => {
    if (framed.current.unitsShown === unitsShown && framed.current.yaml === yaml) return;
    framed.current = { unitsShown, yaml };
    return camera.refit();
  }, [unitsShown, yaml, camera]);

  // This component is drawn again for each frame of a drag. A new function here would redraw every unit with it.
  const open = useCallback(() => runCommand("open", camera), [camera]);
  const onConnectEnd = useCallback<OnConnectEnd>(
    (event, state) => {
      const { clientX: x, clientY: y } = "changedTouches" in event ? event.changedTouches[0]! : event;
      drop(state, document.elementFromPoint(x, y), screenToFlowPosition({ x, y }));
    },
    [screenToFlowPosition],
  );

  const dropType = (event: DragEvent) => {
    event.preventDefault();
    const id = event.dataTransfer.getData(draggedType);
    const { x, y } = screenToFlowPosition({ x: event.clientX, y: event.clientY });
    if (id) attempt(addUnit(id, { x: x - unitWidth / 2, y: y - 26 }));
  };

  return (
    <div className="canvas" tabIndex={-1} onDragOver={(event) => event.preventDefault()} onDrop={dropType}>
      <ReactFlow
        {...elements}
        nodeTypes={nodeTypes}
        onConnectStart={pickUp}
        onConnect={connect}
        onConnectEnd={onConnectEnd}
        onNodeDoubleClick={open}
        {...start}
        onMoveEnd={remember}
        fitViewOptions={fitOptions}
        minZoom={0.1}
        maxZoom={2}
        onlyRenderVisibleElements
        selectionOnDrag
        selectionMode={SelectionMode.Partial}
        selectionKeyCode={null}
        multiSelectionKeyCode={multiSelectionKeys}
        panOnDrag={panButtons}
        panOnScroll
        zoomOnDoubleClick={false}
        connectOnClick={false}
        deleteKeyCode={null}
        attributionPosition="bottom-center"
      >
        <Background gap={20} size={1.4} />
        {elements.nodes.length > 0 && (
          <MiniMap pannable zoomable nodeColor={minimapColor} nodeBorderRadius={16} style={minimapSize} />
        )}
        <Toolbars />
      </ReactFlow>
      {elements.nodes.length === 0 ? <EmptyCanvas /> : <SyntaxNotice />}
    </div>
  );
}
