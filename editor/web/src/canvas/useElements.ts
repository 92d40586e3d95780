import { deepEquals } from "@rjsf/utils";
import { applyNodeChanges, type EdgeChange, type NodeChange, useStoreApi } from "@xyflow/react";
import { useCallback, useLayoutEffect, useMemo, useState } from "react";
import type { Positions } from "../api/graph";
import { useRemovedUnits } from "../operations/paint";
import { move, useDraft } from "../state/draft";
import { select, selectWire, useSelection } from "../state/selection";
import { attempt } from "../state/ui";
import { toEdges, toNodes, type UnitNode, type WireEdge } from "./model";

/** Keeps each element that has not changed, so that an edit redraws only what it touched. */
function reuse<T extends { id: string }>(before: T[], after: T[]): T[] {
  const old = new Map(before.map((element) => [element.id, element]));
  const result = after.map((element) => (deepEquals(old.get(element.id), element) ? old.get(element.id)! : element));
  return result.length === before.length && result.every((element, i) => element === before[i]) ? before : result;
}

function reportSelection(changes: NodeChange<UnitNode>[]) {
  const toggles = changes.filter((change) => change.type === "select");
  if (!toggles.length) return;
  const units = new Set(useSelection.getState().units);
  for (const { id, selected } of toggles) {
    if (selected) units.add(id);
    else units.delete(id);
  }
  if (units.size) select([...units]);
  else useSelection.setState({ units: [] });
}

/** The canvas's own copy of the draft. A drag changes only that, and reaches the draft when it ends. */
export function useElements() {
  const { view, positions } = useDraft((draft) => draft.present);
  const { units, wire } = useSelection();
  const removed = useRemovedUnits();
  const store = useStoreApi();

  const wantedNodes = useMemo(() => {
    const ghosts = removed.map(([name, type]) => ({ name, type, line: 0, args: {}, secrets: {}, inputs: {} }));
    const selected = new Set(units);
    const drawn = toNodes({ ...view, units: [...view.units, ...ghosts] }, positions, new Set(ghosts.map((unit) => unit.name)));
    return drawn.map((node) => ({ ...node, selected: selected.has(node.id) }));
  }, [view, positions, units, removed]);
  const wantedEdges = useMemo(() => {
    const id = wire && `${wire.from} to ${wire.unit}.${wire.input}`;
    return toEdges(view).map((edge) => ({ ...edge, selected: edge.id === id }));
  }, [view, wire]);

  const [nodes, setNodes] = useState<UnitNode[]>(wantedNodes);
  const [edges, setEdges] = useState<WireEdge[]>(wantedEdges);
  useLayoutEffect(() => setNodes((before) => reuse(before, wantedNodes)), [wantedNodes]);
  useLayoutEffect(() => setEdges((before) => reuse(before, wantedEdges)), [wantedEdges]);

  const onNodesChange = useCallback((changes: NodeChange<UnitNode>[]) => {
    reportSelection(changes);
    const moves = changes.filter((change) => change.type === "position");
    if (moves.length) setNodes((before) => applyNodeChanges(moves, before));
    const dropped: Positions = {};
    for (const { id, position, dragging } of moves) {
      if (position && !dragging) dropped[id] = { x: Math.round(position.x), y: Math.round(position.y) };
    }
    if (Object.keys(dropped).length) attempt(move(dropped));
  }, []);

  const onEdgesChange = useCallback(
    (changes: EdgeChange<WireEdge>[]) => {
      const toggles = changes.filter((change) => change.type === "select");
      const chosen = toggles.find((change) => change.selected);
      const link = edges.find((edge) => edge.id === chosen?.id)?.data?.link;
      // A box that is drawn around units also takes in their wires.
      if (link && !store.getState().userSelectionActive)
        selectWire({ from: `${link.source}.${link.output}`, unit: link.target, input: link.input });
      else if (toggles.length) useSelection.setState({ wire: undefined });
    },
    [edges, store],
  );

  return { nodes, edges, onNodesChange, onEdgesChange };
}
