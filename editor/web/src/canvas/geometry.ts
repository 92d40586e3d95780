// A unit's size follows from its type, so nothing has to be drawn before it can be laid out or wired.
import type { UnitType } from "../api/catalogue";
import type { Point, Positions, View } from "../api/graph";
import { findType } from "../state/catalogue";

export const unitWidth = 224;
export const gap = { x: 64, y: 36 };
const [header, padding, row] = [52, 6, 22];

/** The node that stands for a composite's own inputs. Wires name it as they do a unit. */
export const ownInputs = "inputs";

export const portY = (index: number) => header + padding + row * (index + 0.5);

export const unitHeight = (type?: UnitType) =>
  header + 2 * padding + row * Math.max(type?.inputs.length ?? 0, type?.outputs.length ?? 0);

/** All that is drawn for a file, by name. A type is undefined if it is not known. */
export function typesByName(view: View): Map<string, UnitType | undefined> {
  const types = new Map(view.units.map((unit) => [unit.name, findType(unit.type, view)]));
  if (view.inputs.length) {
    const [title, icon] = ["Given to this composite", "mdi:import"];
    types.set(ownInputs, {
      id: "",
      title,
      icon,
      category: "",
      description: "",
      args: {},
      secrets: [],
      inputs: [],
      outputs: view.inputs,
    });
  }
  return types;
}

/** The first place at or below a point where a unit covers no other. */
export function freeSpot(view: View, positions: Positions, name: string, from: Point, types = typesByName(view)): Point {
  const [x, height] = [Math.round(from.x), unitHeight(types.get(name))];
  const column = [...types]
    .flatMap(([other, type]) => {
      const at = other !== name && Object.hasOwn(positions, other) && positions[other];
      return at && Math.abs(at.x - x) < unitWidth ? [{ top: at.y, bottom: at.y + unitHeight(type) }] : [];
    })
    .sort((a, b) => a.top - b.top);
  let y = Math.round(from.y);
  for (const { top, bottom } of column) if (y < bottom && y + height > top) y = bottom + gap.y;
  return { x, y };
}
