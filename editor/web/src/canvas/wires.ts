import { splitWire, type View } from "../api/graph";

export interface Link {
  id: string;
  source: string;
  output: string;
  target: string;
  input: string;
  /** The wire's place among several into one input, from 1. It is 0 for an only wire. */
  order: number;
}

export const linksOf = (view: View): Link[] =>
  view.units.flatMap((unit) =>
    Object.entries(unit.inputs).flatMap(([input, wires]) =>
      [...new Set(wires)].map((wire, index) => {
        const [source, output] = splitWire(wire);
        const id = `${wire} to ${unit.name}.${input}`;
        return { id, source, output, target: unit.name, input, order: wires.length > 1 ? index + 1 : 0 };
      }),
    ),
  );

/** A unit with all that it reaches by following wires in one direction. */
export function reach(view: View, start: string, direction: "upstream" | "downstream"): Set<string> {
  const [near, far] = direction === "upstream" ? (["target", "source"] as const) : (["source", "target"] as const);
  const links = Map.groupBy(linksOf(view), (link) => link[near]);
  const found = new Set([start]);
  for (const name of found) links.get(name)?.forEach((link) => found.add(link[far]));
  return found;
}
