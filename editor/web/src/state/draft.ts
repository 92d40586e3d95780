// The draft is the open file with its unsaved edits. The server makes each edit and checks the result; the browser
// keeps the snapshots, so undo gives back the very bytes.
import { create } from "zustand";
import { call } from "../api/client";
import type { Op, Opened, Positions, Snapshot, View } from "../api/graph";
import { loadCatalogue } from "./catalogue";
import { attempt } from "./ui";

export interface Draft {
  path: string;
  present: Snapshot;
  past: Snapshot[];
  future: Snapshot[];
  /** The file as it was last read or written, with the positions that it was shown with. */
  saved: Opened;
  /** A newer file on disk, which the draft's edits have to be merged with. */
  incoming?: Opened;
  /** The field whose typing made the present snapshot. More of it adds no step to undo. */
  author?: string;
}

interface DraftState extends Draft {
  /** Changes when the draft does, other than by typing in a form. Fields then read their values again. */
  epoch: number;
}

const nothing: Opened = {
  text: "",
  base: "",
  positions: {},
  view: { readable: true, units: [], outputs: {}, inputs: [], declared: [], composites: [], libraries: [], problems: [] },
};

export const useDraft = create<DraftState>(() => ({
  path: "",
  present: nothing,
  past: [],
  future: [],
  saved: nothing,
  epoch: 0,
}));

export const currentView = () => useDraft.getState().present.view;
export const useView = () => useDraft((draft) => draft.present.view);

export const isDirty = ({ present, saved }: Draft) => present.text !== saved.text || present.positions !== saved.positions;

const undoLimit = 200;
const typingPause = 150;

let queue: Promise<unknown> = Promise.resolve();
let typing: { author: string; timer: number; work: () => Promise<void> } | undefined;

/** How much typing is in the queue, and has not started. */
let queuedTyping = 0;

/** Whether the user has typed something that the draft does not have yet. */
export const isTyping = () => !!typing || queuedTyping > 0;

function enqueue<T>(work: () => Promise<T> | T): Promise<T> {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

function flushTyping() {
  if (!typing) return;
  clearTimeout(typing.timer);
  const { work } = typing;
  queuedTyping++;
  attempt(enqueue(() => (queuedTyping--, work())));
  typing = undefined;
}

/** Runs work on the draft once all that the user did before it has taken effect. */
export function inTurn<T>(work: (draft: Draft) => Promise<T> | T): Promise<T> {
  flushTyping();
  return enqueue(() => work(useDraft.getState()));
}

/** Runs work after a pause in typing. Later work of the same author replaces it. */
export function afterTyping(author: string, work: (draft: Draft) => Promise<void>) {
  if (typing?.author === author) clearTimeout(typing.timer);
  else flushTyping();
  typing = { author, work: () => work(useDraft.getState()), timer: setTimeout(flushTyping, typingPause) };
}

export const replaceDraft = (draft: Partial<Draft>) =>
  useDraft.setState(({ epoch }) => ({ author: undefined, ...draft, epoch: epoch + 1 }));

/** The author of typing that is in no field of a form. */
export const yamlAuthor = "the YAML view";

export function commit(next: Snapshot, author?: string) {
  const { present, past, author: last, epoch } = useDraft.getState();
  if (next.text === present.text && next.positions === present.positions) return;
  useDraft.setState({
    present: next,
    past: author && author === last ? past : [...past.slice(1 - undoLimit), present],
    future: [],
    author,
    epoch: (author && author !== yamlAuthor) || next.text === present.text ? epoch : epoch + 1,
  });
}

export interface Edited {
  text: string;
  view: View;
}

/** Asks the server to apply edits to a text. With none, it only reads the text. */
export async function evaluate(path: string, text: string, ops: Op[] = []): Promise<Edited> {
  const edited = await call<Edited>("edit", { path, text, ops });
  await loadCatalogue(path, edited.text, edited.view);
  return edited;
}

export const edit = (...ops: Op[]) =>
  inTurn(async ({ path, present }) => commit({ ...present, ...(await evaluate(path, present.text, ops)) }));

export const move = (moved: Positions) =>
  inTurn(({ present }) => commit({ ...present, positions: { ...present.positions, ...moved } }));

export const undo = () =>
  inTurn(({ past, present, future }) => {
    if (past.length) replaceDraft({ past: past.slice(0, -1), present: past.at(-1), future: [present, ...future] });
  });

export const redo = () =>
  inTurn(({ past, present, future }) => {
    if (future.length) replaceDraft({ past: [...past, present], present: future[0], future: future.slice(1) });
  });
