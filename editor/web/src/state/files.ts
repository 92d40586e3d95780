// Opening and saving files, and following their changes on disk.
import { merge } from "node-diff3";
import { create } from "zustand";
import { ApiError, call } from "../api/client";
import type { Opened, Positions } from "../api/graph";
import { completePositions } from "../canvas/layout";
import { loadCatalogue } from "./catalogue";
import { commit, type Draft, evaluate, inTurn, isDirty, isTyping, replaceDraft, useDraft } from "./draft";
import { select } from "./selection";
import { showLine, toast } from "./ui";

/** The drafts of the files that the open composite was reached through, outermost first, each with the unit that was opened. */
export const useTrail = create<{ parents: (Draft & { instance: string })[] }>(() => ({ parents: [] }));

async function read(path: string, shown: Positions = {}): Promise<Opened> {
  const opened = await call<Opened>("open", { path });
  await loadCatalogue(path, opened.text, opened.view);
  return { ...opened, positions: await completePositions(opened.view, { ...shown, ...opened.positions }) };
}

const fresh = (path: string, saved: Opened): Draft => ({
  path,
  saved,
  present: saved,
  past: [],
  future: [],
  incoming: undefined,
});

export const openFile = async (path: string) => replaceDraft(fresh(path, await read(path)));

export const openComposite = (path: string, instance: string) =>
  inTurn(async (parent) => {
    await openFile(path);
    useTrail.setState(({ parents }) => ({ parents: [...parents, { ...parent, instance }] }));
    select([]);
  });

/** Goes back to a file of the trail. The files that are left must have been saved. */
export const returnTo = (depth: number) =>
  inTurn(async (draft) => {
    const { parents } = useTrail.getState();
    const unsaved = [...parents.slice(depth + 1), draft].findLast(isDirty);
    if (unsaved) throw new Error(`Save or undo your changes to ${unsaved.path} first.`);
    replaceDraft({ incoming: undefined, ...parents[depth] });
    useTrail.setState({ parents: parents.slice(0, depth) });
    select([]);
    await catchUp(useDraft.getState());
  });

export const unsavedFiles = () =>
  [...useTrail.getState().parents, useDraft.getState()].filter(isDirty).map((draft) => draft.path);

/** The positions that differ from an earlier set. */
const movedSince = (before: Positions, now: Positions) =>
  Object.fromEntries(Object.entries(now).filter(([name, { x, y }]) => before[name]?.x !== x || before[name].y !== y));

async function catchUp(draft: Draft) {
  const { path, saved, present } = draft;
  const disk = await read(path, saved.positions);
  const changed = disk.base !== saved.base;
  // What was typed while the file was being read is an edit of the old text.
  if (changed && (isTyping() || (present.text !== saved.text && present.text !== disk.text))) {
    return useDraft.setState({ incoming: disk });
  }
  const moved = Object.keys(movedSince(saved.positions, disk.positions)).some((name) => Object.hasOwn(saved.positions, name));
  if (!changed && !moved) {
    // A composite that the file uses may have changed.
    const { view } = present.text === disk.text ? disk : await evaluate(path, present.text);
    return useDraft.setState({ present: { ...present, view }, incoming: undefined });
  }
  const mine = movedSince(saved.positions, present.positions);
  const positions = Object.keys(mine).length ? { ...disk.positions, ...mine } : disk.positions;
  // Undo must not lead back past someone else's change, or the next save would silently revert it.
  replaceDraft({ ...fresh(path, disk), present: { ...(changed ? disk : present), positions } });
}

export const followDisk = () => inTurn(catchUp);

export const save = () =>
  inTurn(async (draft) => {
    const { path, present, saved } = draft;
    if (!isDirty(draft)) return;
    const positions = present.positions === saved.positions ? undefined : present.positions;
    try {
      const { base } = await call<{ base: string }>("save", { path, text: present.text, base: saved.base, positions });
      useDraft.setState({ saved: { ...present, base }, author: undefined, incoming: undefined });
    } catch (error) {
      if (error instanceof ApiError && error.status === 409) await catchUp(draft);
      throw error;
    }
  });

const lines = (text: string) => text.split(/(?<=\n)/).map((line) => (line.endsWith("\n") ? line : `${line}\n`));

/** Merges the draft with the newer file as git would. Lines that both have changed are kept between conflict markers. */
export const mergeIncoming = () =>
  inTurn(async ({ path, present, saved, incoming }) => {
    if (!incoming) return;
    const merged = merge(lines(present.text), lines(saved.text), lines(incoming.text));
    const edited = await evaluate(path, merged.result.map((line) => (line.endsWith("\n") ? line : `${line}\n`)).join(""));
    replaceDraft(fresh(path, incoming));
    commit({ ...edited, positions: { ...incoming.positions, ...movedSince(saved.positions, present.positions) } });
    if (!merged.conflict) return toast("info", "Both sets of edits are in the draft. Review and save it.");
    toast("warning", "Both changed the same lines. Yours come first between the conflict markers; keep what you want.");
    showLine(edited.view.problems[0]?.line ?? 1);
  });

export const discardDraft = () => inTurn(({ path, incoming }) => incoming && replaceDraft(fresh(path, incoming)));
