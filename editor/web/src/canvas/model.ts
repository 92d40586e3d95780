// Turns a draft into the nodes and edges of the canvas.
import { type Edge, type Node, Position } from "@xyflow/react";
import type { Port, UnitType } from "../api/catalogue";
import type { Positions, Problem, View } from "../api/graph";
import { hue } from "../state/catalogue";
import { portY, typesByName, unitHeight, unitWidth } from "./geometry";
import { placeMissing } from "./layout";
import { type Link, linksOf } from "./wires";

export type UnitNode = Node<{ type?: UnitType; typeId: string; problems: string[]; wired: string[]; ghost?: boolean }, "unit">;
export type WireEdge = Edge<{ link: Link }>;

/** The unit on the canvas that a name in Pulumi belongs to: itself, or the composite that it is inside. */
export function ownerOf(name: string, units: { has(name: string): boolean }): string | undefined {
  for (let end = name.length; end > 0; end = name.lastIndexOf(".", end - 1)) {
    if (units.has(name.slice(0, end))) return name.slice(0, end);
  }
}

export const describeProblem = ({ path, message }: Problem) => (path?.length ? `${path.join(".")}: ${message}` : message);

const handleSize = 11;

const handlesOf = (ports: Port[] = [], type: "source" | "target") =>
  ports.map((port, index) => ({
    id: port.name,
    type,
    position: type === "source" ? Position.Right : Position.Left,
    x: (type === "source" ? unitWidth : 0) - handleSize / 2,
    y: portY(index) - handleSize / 2,
    width: handleSize,
    height: handleSize,
  }));

export function toNodes(view: View, known: Positions, ghosts: Set<string>): UnitNode[] {
  const types = typesByName(view);
  const positions = placeMissing(view, known);
  const links = linksOf(view);
  const into = Map.groupBy(links, (link) => link.target);
  const outOf = Map.groupBy(links, (link) => link.source);
  const problems = Map.groupBy(view.problems, (problem) => ownerOf(problem.unit ?? "", types));
  const typeIds = new Map(view.units.map((unit) => [unit.name, unit.type]));
  return [...types].map(([id, type]) => {
    const size = { width: unitWidth, height: unitHeight(type) };
    const ghost = ghosts.has(id);
    const wired = [
      ...(into.get(id) ?? []).map((l) => `target ${l.input}`),
      ...(outOf.get(id) ?? []).map((l) => `source ${l.output}`),
    ];
    return {
      id,
      type: "unit",
      ariaLabel: id,
      position: positions[id]!,
      ...size,
      measured: size,
      handles: [...handlesOf(type?.inputs, "target"), ...handlesOf(type?.outputs, "source")],
      ...(ghost && { draggable: false, selectable: false, connectable: false }),
      data: { type, typeId: typeIds.get(id) ?? "", ghost, wired, problems: (problems.get(id) ?? []).map(describeProblem) },
    };
  });
}

export function toEdges(view: View): WireEdge[] {
  const types = typesByName(view);
  return linksOf(view).flatMap((link) => {
    const output = types.get(link.source)?.outputs.find((port) => port.name === link.output);
    if (!output || !types.get(link.target)?.inputs.some((port) => port.name === link.input)) return [];
    return {
      id: link.id,
      ariaLabel: link.id,
      source: link.source,
      sourceHandle: link.output,
      target: link.target,
      targetHandle: link.input,
      label: link.order || undefined,
      labelBgPadding: [6, 2] as [number, number],
      labelBgBorderRadius: 8,
      style: hue(output.entity),
      data: { link },
    };
  });
}
