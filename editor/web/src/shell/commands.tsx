// Every command, for the toolbars, the keyboard and the command menu alike.
import { autoLayout } from "../canvas/layout";
import { UnitPicker } from "../canvas/UnitPicker";
import type { Camera } from "../canvas/useCamera";
import { CompositeDialog, RenameDialog } from "../inspector/dialogs";
import { deploy, destroy, preview, refresh } from "../operations/flows";
import { NewStackDialog } from "../operations/dialogs";
import { copy, deleteSelection, paste, selectedUnits } from "../state/actions";
import { currentView, inTurn, move, redo, undo } from "../state/draft";
import { openComposite, returnTo, save, useTrail } from "../state/files";
import { select, useSelection } from "../state/selection";
import { attempt, openDialog, showYaml, toast, toggleTheme, useUi } from "../state/ui";
import { count } from "../ui/format";
import { CommandMenu } from "./CommandMenu";

export interface Command {
  title: string;
  icon: string;
  /** As KeyboardEvent.key in lower case, after mod+ (Ctrl or Command) and shift+. */
  keys?: string[];
  /** The keys work in a text field and on every page, and not only on the canvas. */
  global?: boolean;
  when?: () => boolean;
  run: (camera: Camera) => unknown;
}

const readable = () => currentView().readable;
const someUnits = () => selectedUnits().length > 0;
const oneUnit = () => selectedUnits().length === 1;

async function copySelection() {
  const units = selectedUnits();
  await navigator.clipboard.writeText(await copy(units));
  toast("info", `Copied ${count(units.length, "unit")} as YAML.`);
}

async function openSelection() {
  const { units, composites } = currentView();
  const unit = units.find(({ name }) => name === selectedUnits()[0]);
  const composite = composites.find(({ id }) => id === unit?.type);
  if (unit && composite) await openComposite(composite.file, unit.name);
  else focusInspector();
}

const focusInspector = () =>
  document.querySelector<HTMLElement>(".inspector .section :is(input, select, button):not(.icon-button)")?.focus();

async function tidy(camera: Camera) {
  await move(await inTurn(({ present }) => autoLayout(present.view)));
  requestAnimationFrame(camera.fit);
}

function selectNeighbour(step: number) {
  const { units } = currentView();
  const index = units.findIndex(({ name }) => name === selectedUnits()[0]);
  const next = units.at(index < 0 ? 0 : (index + step) % units.length);
  if (next) select([next.name]);
}

const table = {
  menu: {
    title: "Commands",
    icon: "mdi:apple-keyboard-command",
    keys: ["mod+k", "?"],
    global: true,
    run: () => openDialog(<CommandMenu />),
  },
  add: {
    title: "Add a unit",
    icon: "mdi:plus",
    keys: ["a"],
    when: readable,
    run: (camera) => openDialog(<UnitPicker prompt="Add a unit" at={camera.centre()} />),
  },
  save: { title: "Save", icon: "mdi:content-save-outline", keys: ["mod+s"], global: true, run: save },
  preview: { title: "Preview", icon: "mdi:eye-outline", keys: ["mod+enter"], global: true, run: preview },
  deploy: { title: "Deploy", icon: "mdi:rocket-launch-outline", keys: ["mod+shift+enter"], global: true, run: deploy },
  refresh: { title: "Refresh the stack", icon: "mdi:refresh", run: refresh },
  destroy: { title: "Destroy the stack", icon: "mdi:delete-alert-outline", run: destroy },
  newStack: { title: "New stack", icon: "mdi:layers-plus", run: () => openDialog(<NewStackDialog />) },
  undo: { title: "Undo", icon: "mdi:undo", keys: ["mod+z"], run: undo },
  redo: { title: "Redo", icon: "mdi:redo", keys: ["mod+shift+z", "mod+y"], run: redo },
  next: { title: "Select the next unit", icon: "mdi:arrow-right", keys: ["j"], run: () => selectNeighbour(1) },
  previous: { title: "Select the previous unit", icon: "mdi:arrow-left", keys: ["k"], run: () => selectNeighbour(-1) },
  all: {
    title: "Select all",
    icon: "mdi:select-all",
    keys: ["mod+a"],
    run: () => select(currentView().units.map(({ name }) => name)),
  },
  none: { title: "Select nothing", icon: "mdi:select-off", keys: ["escape"], run: () => select([]) },
  settings: { title: "Edit the settings", icon: "mdi:tune", keys: ["e"], when: oneUnit, run: focusInspector },
  rename: {
    title: "Rename",
    icon: "mdi:pencil-outline",
    keys: ["f2"],
    when: oneUnit,
    run: () => openDialog(<RenameDialog unit={selectedUnits()[0]!} />),
  },
  copy: {
    title: "Copy as YAML",
    icon: "mdi:content-copy",
    keys: ["mod+c"],
    when: () => someUnits() && !getSelection()?.toString(),
    run: copySelection,
  },
  cut: {
    title: "Cut",
    icon: "mdi:content-cut",
    keys: ["mod+x"],
    when: someUnits,
    run: () => copySelection().then(deleteSelection),
  },
  duplicate: {
    title: "Duplicate",
    icon: "mdi:content-duplicate",
    keys: ["mod+d"],
    when: someUnits,
    run: async (camera) => paste(await copy(selectedUnits()), camera.centre()),
  },
  delete: {
    title: "Delete",
    icon: "mdi:trash-can-outline",
    keys: ["delete", "backspace"],
    when: () => someUnits() || !!useSelection.getState().wire,
    run: deleteSelection,
  },
  composite: {
    title: "Make a composite",
    icon: "mdi:group",
    keys: ["mod+g"],
    when: someUnits,
    run: () => openDialog(<CompositeDialog units={selectedUnits()} />),
  },
  open: { title: "Open the composite", icon: "mdi:open-in-app", keys: ["o"], when: oneUnit, run: openSelection },
  back: {
    title: "Leave the composite",
    icon: "mdi:arrow-up-left",
    keys: ["u"],
    when: () => useTrail.getState().parents.length > 0,
    run: () => returnTo(useTrail.getState().parents.length - 1),
  },
  layout: { title: "Tidy up the layout", icon: "mdi:auto-fix", keys: ["l"], when: readable, run: tidy },
  fit: { title: "Fit the graph in view", icon: "mdi:fit-to-screen-outline", keys: ["f"], run: (camera) => camera.fit() },
  zoomIn: { title: "Zoom in", icon: "mdi:magnify-plus-outline", keys: ["+", "="], run: (camera) => camera.zoomIn() },
  zoomOut: { title: "Zoom out", icon: "mdi:magnify-minus-outline", keys: ["-"], run: (camera) => camera.zoomOut() },
  yaml: { title: "YAML view", icon: "mdi:code-braces", keys: ["y"], run: () => showYaml(!useUi.getState().yaml) },
  palette: {
    title: "Palette",
    icon: "mdi:dock-left",
    keys: ["p"],
    run: () => useUi.setState(({ palette }) => ({ palette: !palette })),
  },
  theme: { title: "Switch between light and dark", icon: "mdi:circle-half-full", run: toggleTheme },
} satisfies Record<string, Command>;

export type CommandId = keyof typeof table;
export const commands: Record<CommandId, Command> = table;
export const commandIds = Object.keys(commands) as CommandId[];

export const isAvailable = (id: CommandId) => commands[id].when?.() ?? true;

export function runCommand(id: CommandId, camera: Camera) {
  if (isAvailable(id)) attempt(Promise.resolve(commands[id].run(camera)));
}

const mod = /Mac/.test(navigator.userAgent) ? "⌘" : "Ctrl";

export const shortcutOf = (id: CommandId) =>
  commands[id].keys?.[0]
    ?.replace("mod", mod)
    .replace(/\b[a-z]/g, (letter) => letter.toUpperCase())
    .replace(/\+(?=.)/g, " ");
