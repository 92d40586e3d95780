import type { ReactElement } from "react";
import { create } from "zustand";
import { messageOf } from "../api/client";
import type { Tone } from "../ui/Notice";

export type Page = "graph" | "fleet" | "history";

interface Ui {
  page: Page;
  dark: boolean;
  palette: boolean;
  yaml: boolean;
  drawer?: "problems" | "operation";
  dialog?: ReactElement;
  toast?: { tone: Tone; text: string };
  /** A line for the YAML view to go to. Each request is a new object. */
  line?: { number: number };
}

const theme = localStorage.getItem("theme");

export const useUi = create<Ui>(() => ({
  page: "graph",
  dark: theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches,
  palette: true,
  yaml: false,
}));

export function toggleTheme() {
  const dark = !useUi.getState().dark;
  localStorage.setItem("theme", dark ? "dark" : "light");
  useUi.setState({ dark });
}

/** The YAML view takes the palette's room. */
export const showYaml = (yaml: boolean) => useUi.setState({ yaml, palette: !yaml });

export function showLine(number: number) {
  showYaml(true);
  useUi.setState({ page: "graph", line: { number } });
}

export const openDialog = (dialog: ReactElement) => useUi.setState({ dialog });
export const closeDialog = () => useUi.setState({ dialog: undefined });

let toastTimer: number | undefined;
export const closeToast = () => useUi.setState({ toast: undefined });

export function toast(tone: Tone, text: string) {
  clearTimeout(toastTimer);
  toastTimer = setTimeout(closeToast, tone === "info" ? 4000 : 10000);
  useUi.setState({ toast: { tone, text } });
}

/** Lets work run on, and shows its error if it fails. */
export const attempt = (work: Promise<unknown>) => void work.catch((error) => toast("error", messageOf(error)));
