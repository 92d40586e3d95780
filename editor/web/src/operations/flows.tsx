// What happens between asking for an operation and its start.
import type { Operation } from "../api/operation";
import { inTurn } from "../state/draft";
import { save, unsavedFiles } from "../state/files";
import { shownOperation, startOperation, useOperation } from "../state/operation";
import { useStacks } from "../state/stacks";
import { openDialog, useUi } from "../state/ui";
import { count } from "../ui/format";
import { ConfirmDialog, DestroyDialog, NewStackDialog } from "./dialogs";

/** Runs work on the chosen stack. If there is none, it asks for one first. */
async function withStack(work: (stack: string) => unknown) {
  const { current, error } = useStacks.getState();
  if (error) throw new Error(error);
  if (current) await work(current);
  else openDialog(<NewStackDialog then={work} />);
}

async function startPreview(stack: string): Promise<Operation> {
  await save();
  const [unsaved] = unsavedFiles();
  if (unsaved) throw new Error(`Go back to ${unsaved} and save it first.`);
  const { problems } = await inTurn(({ present }) => present.view);
  if (problems.length) {
    useUi.setState({ page: "graph", drawer: "problems" });
    throw new Error(`The graph has ${count(problems.length, "problem")} to fix first.`);
  }
  return startOperation({ kind: "preview", stack });
}

export const isDeployable = (operation?: Operation): operation is Operation =>
  operation?.kind === "preview" && !!operation.ended && !operation.stale && operation.report.result !== "failed";

export const preview = () => withStack(startPreview);
export const refresh = () => withStack((stack) => startOperation({ kind: "refresh", stack }));
export const destroy = () => withStack((stack) => openDialog(<DestroyDialog stack={stack} />));

/** Asks for confirmation of the preview on show, or else of a new one. */
export const deploy = () =>
  withStack(async (stack) => {
    const shown = shownOperation(useOperation.getState());
    const saved = await inTurn(() => !unsavedFiles().length);
    if (saved && isDeployable(shown) && shown.stack === stack) return openDialog(<ConfirmDialog preview={shown} />);
    const { id } = await startPreview(stack);
    const stop = useOperation.subscribe(({ operation }) => {
      if (operation?.id === id && !operation.ended) return;
      stop();
      if (operation?.id === id && isDeployable(operation)) openDialog(<ConfirmDialog preview={operation} />);
    });
  });
