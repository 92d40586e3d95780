// The operation runs in the server, so every tab, and a page that is reloaded, shows the same one.
import { create } from "zustand";
import { call } from "../api/client";
import type { Kind, Operation } from "../api/operation";
import { closeToast, useUi } from "./ui";

interface State {
  operation?: Operation;
  /** The id of the operation that the user has put away. */
  dismissed?: number;
}

export const useOperation = create<State>(() => ({ dismissed: Number(sessionStorage.getItem("dismissed")) }));

export const shownOperation = ({ operation, dismissed }: State) => (operation?.id === dismissed ? undefined : operation);
export const isRunning = ({ operation }: State) => !!operation && !operation.ended;

/** Changes each time an operation has written to a stack. */
export const useStateVersion = () => useOperation(({ operation }) => (operation?.kind === "preview" ? "" : operation?.ended));

export function receiveOperation(operation: Operation) {
  const { operation: last, dismissed } = useOperation.getState();
  if (last && operation.id < last.id) return;
  useOperation.setState({ operation });
  if (operation.id !== last?.id && operation.id !== dismissed) useUi.setState({ drawer: "operation" });
}

export async function startOperation(request: { kind: Kind; stack: string; preview?: number; confirm?: string }) {
  const operation = await call<Operation>("operation/start", request);
  closeToast();
  receiveOperation(operation);
  useUi.setState({ page: "graph" });
  return operation;
}

export const cancelOperation = () => call("operation/cancel");

export function dismissOperation() {
  const state = useOperation.getState();
  useUi.setState({ drawer: undefined });
  if (isRunning(state)) return;
  sessionStorage.setItem("dismissed", String(state.operation?.id));
  useOperation.setState({ dismissed: state.operation?.id });
}
