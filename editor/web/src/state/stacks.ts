import { create } from "zustand";
import { call, messageOf } from "../api/client";

interface Stacks {
  /** Undefined until Pulumi has answered. */
  names?: string[];
  current?: string;
  error?: string;
}

export const useStacks = create<Stacks>(() => ({}));

export function chooseStack(current: string) {
  sessionStorage.setItem("stack", current);
  useStacks.setState({ current });
}

export async function loadStacks() {
  try {
    const stacks = await call<{ name: string; current: boolean }[]>("stacks");
    const chosen = stacks.find((s) => s.name === sessionStorage.getItem("stack")) ?? stacks.find((s) => s.current) ?? stacks[0];
    useStacks.setState({ names: stacks.map((s) => s.name), current: chosen?.name, error: undefined });
  } catch (error) {
    useStacks.setState({ names: [], error: messageOf(error) });
  }
}

export async function createStack(stack: string) {
  await call("stacks/create", { stack });
  chooseStack(stack);
  await loadStacks();
}
