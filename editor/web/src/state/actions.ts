// The edits that also place, select or name units.
import { call } from "../api/client";
import { newUnit, type Op, type Point, type Positions } from "../api/graph";
import { freeSpot } from "../canvas/geometry";
import { placeMissing } from "../canvas/layout";
import { commit, currentView, type Draft, edit, type Edited, evaluate, inTurn, useDraft } from "./draft";
import { select, useSelection } from "./selection";

export function freeName(wanted: string, taken: string[]): string {
  let name = wanted;
  for (let n = 2; taken.includes(name); n++) name = `${wanted}-${n}`;
  return name;
}

/** The selected units that exist. */
export const selectedUnits = () => {
  const names = new Set(currentView().units.map((unit) => unit.name));
  return useSelection.getState().units.filter((name) => names.has(name));
};

/** Commits an edit that brought new units, which are placed from a point onward, and selected. */
function commitNew({ present }: Draft, edited: Edited, at?: Point) {
  const before = new Set(present.view.units.map((unit) => unit.name));
  const added = edited.view.units.map((unit) => unit.name).filter((name) => !before.has(name));
  const positions: Positions = Object.fromEntries(Object.entries(present.positions).filter(([name]) => !added.includes(name)));
  if (at && added[0]) positions[added[0]] = freeSpot(edited.view, positions, added[0], at);
  commit({ ...edited, positions: placeMissing(edited.view, positions, at) });
  select(added);
}

/** Adds a unit, with further edits that call it newUnit. */
export const addUnit = (type: string, at?: Point, ...more: Op[]) =>
  inTurn(async (draft) =>
    commitNew(draft, await evaluate(draft.path, draft.present.text, [{ op: "addUnit", unit: newUnit, type }, ...more]), at),
  );

export const copy = (units: string[]) => inTurn(({ path, present }) => call<string>("copy", { path, text: present.text, units }));

export const paste = (clipboard: string, at?: Point) =>
  inTurn(async (draft) =>
    commitNew(draft, await call<Edited>("paste", { path: draft.path, text: draft.present.text, clipboard }), at),
  );

export async function deleteSelection() {
  const units = selectedUnits();
  const { wire } = useSelection.getState();
  if (units.length) await edit({ op: "deleteUnits", units });
  else if (wire) await edit({ op: "disconnect", unit: wire.unit, name: wire.input, wire: wire.from });
  select([]);
}

/** The names that this page has seen in a saved file. Any other unit was made here, and needs no record of its old name. */
const everSaved = new Set<string>();
useDraft.subscribe(({ saved }, before) => saved !== before.saved && saved.view.units.forEach(({ name }) => everSaved.add(name)));

export const rename = (unit: string, to: string) =>
  inTurn(async ({ path, present }) => {
    const edited = await evaluate(path, present.text, [
      { op: "renameUnit", unit, name: to, neverDeployed: !everSaved.has(unit) },
    ]);
    const positions = Object.entries(present.positions).filter(([name]) => name !== to);
    commit({ ...edited, positions: Object.fromEntries(positions.map(([name, at]) => [name === unit ? to : name, at])) });
    select([to]);
  });

export const makeComposite = (units: string[], name: string, file: string) =>
  inTurn(async (draft) => {
    const { path, present } = draft;
    const edited = await call<Edited>("composite", { path, text: present.text, units, name, file });
    commitNew(draft, edited, present.positions[units[0] ?? ""]);
    select([name]);
  });
