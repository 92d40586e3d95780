import ELK, { type ElkNode } from "elkjs/lib/elk-api";
import workerUrl from "elkjs/lib/elk-worker.min.js?url";
import type { Point, Positions, View } from "../api/graph";
import { freeSpot, gap, ownInputs, portY, typesByName, unitHeight, unitWidth } from "./geometry";
import { linksOf } from "./wires";

let elk: InstanceType<typeof ELK> | undefined;

/** Lays out a whole file from left to right, in a worker. */
export async function autoLayout(view: View): Promise<Positions> {
  const children = [...typesByName(view)].map(([id, type]): ElkNode => ({
    id,
    width: unitWidth,
    height: unitHeight(type),
    layoutOptions: { "elk.portConstraints": "FIXED_POS" },
    ports: [
      ...(type?.inputs ?? []).map((port, i) => ({ id: `in ${id} ${port.name}`, x: 0, y: portY(i) })),
      ...(type?.outputs ?? []).map((port, i) => ({ id: `out ${id} ${port.name}`, x: unitWidth, y: portY(i) })),
    ],
  }));
  const ports = new Set(children.flatMap((child) => child.ports?.map((port) => port.id)));
  const edges = linksOf(view)
    .map((link) => ({
      id: link.id,
      sources: [`out ${link.source} ${link.output}`],
      targets: [`in ${link.target} ${link.input}`],
    }))
    .filter((edge) => ports.has(edge.sources[0]) && ports.has(edge.targets[0]));
  const layoutOptions = {
    "elk.algorithm": "layered",
    "elk.edgeRouting": "POLYLINE",
    "elk.layered.thoroughness": "1",
    "elk.layered.spacing.nodeNodeBetweenLayers": String(gap.x),
    "elk.spacing.nodeNode": String(gap.y),
    "elk.spacing.componentComponent": String(gap.x),
  };
  elk ??= new ELK({ workerFactory: () => new Worker(workerUrl) });
  const graph = await elk.layout({ id: "the graph", children, edges, layoutOptions });
  return Object.fromEntries((graph.children ?? []).map(({ id, x = 0, y = 0 }) => [id, { x: Math.round(x), y: Math.round(y) }]));
}

/** Puts each unit that has no position to the right of one that feeds it, and moves no other. */
export function placeMissing(view: View, known: Positions, fallback: Point = { x: 0, y: 0 }): Positions {
  const types = typesByName(view);
  const missing = [...types.keys()].filter((name) => !Object.hasOwn(known, name));
  if (!missing.length) return known;
  const positions = { ...known };
  const links = linksOf(view);
  for (const name of missing) {
    const feeders = links.filter((link) => link.target === name).flatMap((link) => positions[link.source] ?? []);
    const last = feeders.sort((a, b) => b.x - a.x)[0];
    // A composite's inputs come before all its units.
    const [first] = name === ownInputs ? Object.values(positions).sort((a, b) => a.x - b.x) : [];
    const near = first ? { x: first.x - unitWidth - gap.x, y: first.y } : last && { x: last.x + unitWidth + gap.x, y: last.y };
    positions[name] = freeSpot(view, positions, name, near ?? fallback, types);
  }
  return positions;
}

export async function completePositions(view: View, known: Positions): Promise<Positions> {
  const unplaced = typesByName(view).size > 1 && !view.units.some((unit) => Object.hasOwn(known, unit.name));
  return unplaced ? autoLayout(view) : placeMissing(view, known);
}
