import { create } from "zustand";
import { ApiError, call, messageOf, takeToken } from "../api/client";
import type { Operation } from "../api/operation";
import { useDraft } from "./draft";
import { followDisk, openFile, unsavedFiles } from "./files";
import { isRunning, receiveOperation, useOperation } from "./operation";
import { loadStacks } from "./stacks";

interface Session {
  project?: string;
  /** Why the project could not be opened. */
  failure?: unknown;
  /** Why the editor is not following the project at present. */
  trouble?: string;
}

export const useSession = create<Session>(() => ({}));

interface Pulse {
  /** Changes with the files. */
  stamp: string;
  revision: string;
  /** Left out if the revision is the one that was asked with. */
  operation?: Operation;
}

async function follow() {
  let last = { stamp: "", revision: "", base: "" };
  for (;;) {
    try {
      const { path, present, saved } = useDraft.getState();
      const uses = present.view.composites.map((composite) => composite.file);
      const pulse = await call<Pulse>("pulse", { path, uses, revision: last.revision });
      if (pulse.operation) receiveOperation(pulse.operation);
      // A save that is reverted between two pulses leaves the stamp as it was.
      if (pulse.stamp !== last.stamp || saved.base !== last.base) await followDisk();
      last = { ...pulse, base: saved.base };
      useSession.setState({ trouble: undefined });
    } catch (error) {
      const expired = error instanceof ApiError && error.status === 401;
      useSession.setState({
        trouble: expired ? "The editor was restarted. Open the new link that it printed." : messageOf(error),
      });
    }
    await new Promise((resolve) => setTimeout(resolve, isRunning(useOperation.getState()) ? 200 : 500));
  }
}

export async function start() {
  // A new link, opened in this tab, loads no page. The draft stays, and goes on with the new token.
  addEventListener("hashchange", () => void takeToken().then(() => useSession.getState().failure && location.reload()));
  try {
    await takeToken();
    const { name, file } = await call<{ name: string; file: string }>("project");
    await openFile(file);
    useSession.setState({ project: name });
  } catch (failure) {
    return useSession.setState({ failure });
  }
  addEventListener("beforeunload", (event) => unsavedFiles().length && event.preventDefault());
  void loadStacks();
  void follow();
}
