import type { ComponentProps } from "react";
import { isReference } from "./context";

type Props = Omit<ComponentProps<"input">, "value" | "onChange"> & { value: string; onChange: (text: string) => void };

/** A line of text. Text of several lines, in the file or pasted, gets a box that keeps them. */
export function TextInput({ value, onChange, ...rest }: Props) {
  if (value.includes("\n")) {
    const props = { id: rest.id, "aria-label": rest["aria-label"], "aria-invalid": rest["aria-invalid"] };
    return <textarea {...props} className="mono" rows={6} value={value} onChange={(event) => onChange(event.target.value)} />;
  }
  return (
    <input
      className={isReference(value) ? "reference" : ""}
      autoComplete="off"
      spellCheck={false}
      value={value}
      onChange={(event) => onChange(event.target.value)}
      onPaste={(event) => {
        const text = event.clipboardData.getData("text/plain");
        if (!text.trim().includes("\n")) return;
        event.preventDefault();
        const { selectionStart, selectionEnd } = event.currentTarget;
        onChange(value.slice(0, selectionStart ?? 0) + text.replaceAll("\r\n", "\n") + value.slice(selectionEnd ?? 0));
      }}
      {...rest}
    />
  );
}
