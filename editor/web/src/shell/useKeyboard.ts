import { useEffect } from "react";
import { useCamera } from "../canvas/useCamera";
import { paste } from "../state/actions";
import { attempt, useUi } from "../state/ui";
import { commandIds, commands, isAvailable, runCommand } from "./commands";

function isTyping(event: Event): boolean {
  const [target] = event.composedPath();
  return target instanceof Element && !!target.closest("input:not([type=checkbox]), textarea, select, [contenteditable]");
}

const onCanvas = (event: Event) => !isTyping(event) && useUi.getState().page === "graph";

export function useKeyboard() {
  const camera = useCamera();
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.altKey || useUi.getState().dialog || document.querySelector(":popover-open")) return;
      const mod = event.ctrlKey || event.metaKey;
      const keys = (mod ? (event.shiftKey ? "mod+shift+" : "mod+") : "") + event.key?.toLowerCase();
      if (keys === "escape" && isTyping(event)) return document.querySelector<HTMLElement>(".canvas")?.focus();
      const id = commandIds.find((id) => commands[id].keys?.includes(keys));
      if (!id || !isAvailable(id) || !(onCanvas(event) || (mod && commands[id].global))) return;
      event.preventDefault();
      runCommand(id, camera);
    };
    const onPaste = (event: ClipboardEvent) => {
      const text = event.clipboardData?.getData("text/plain");
      if (text && onCanvas(event) && !useUi.getState().dialog) attempt(paste(text, camera.centre()));
    };
    const listening = new AbortController();
    addEventListener("keydown", onKey, { signal: listening.signal });
    addEventListener("paste", onPaste, { signal: listening.signal });
    return () => listening.abort();
  }, [camera]);
}
