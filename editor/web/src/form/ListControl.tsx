import { useState } from "react";
import { Button, IconButton } from "../ui/Button";
import { TextInput } from "./TextInput";

interface Props {
  name: string;
  items: string[];
  onChange: (items?: string[]) => void;
}

const rowsAtFirst = 30;

/** A list of text. Pasting several lines adds an item for each. */
export function ListControl({ name, items, onChange }: Props) {
  // A blank row is shown, and is no item.
  const [rows, setRows] = useState(items);
  const [focus, setFocus] = useState(-1);
  const [all, setAll] = useState(false);
  const update = (next: string[]) => {
    setRows(next);
    const filled = next.filter((row) => row !== "");
    onChange(filled.length ? filled : undefined);
  };
  const add = () => {
    setFocus(rows.length);
    setRows([...rows, ""]);
  };
  const hidden = all ? 0 : Math.max(rows.length - rowsAtFirst, 0);
  return (
    <>
      {hidden > 0 && (
        <Button tone="quiet" onClick={() => setAll(true)}>
          Show the first {hidden.toLocaleString("en")}
        </Button>
      )}
      {rows.slice(hidden).map((row, offset) => {
        const index = hidden + offset;
        const set = (text: string) =>
          update(
            rows.toSpliced(index, 1, ...(text.includes("\n") && !row.includes("\n") ? text.trim().split(/\s*\n\s*/) : [text])),
          );
        return (
          <div className="row" key={index}>
            <TextInput
              aria-label={`${name} ${index + 1}`}
              autoFocus={index === focus}
              value={row}
              onChange={set}
              onKeyDown={(event) => event.key === "Enter" && !event.ctrlKey && !event.metaKey && add()}
            />
            <IconButton icon="mdi:close" label={`Remove ${name} ${index + 1}`} onClick={() => update(rows.toSpliced(index, 1))} />
          </div>
        );
      })}
      <Button tone="quiet" icon="mdi:plus" aria-label={`Add to ${name}`} onClick={add}>
        Add an item
      </Button>
    </>
  );
}

/** A list of enum values, in the order in which they are chosen. */
export function ChoicesControl({ name, items, options, onChange }: Props & { options: string[] }) {
  const toggle = (option: string) =>
    onChange(items.includes(option) ? items.filter((item) => item !== option) : [...items, option]);
  return (
    <div className="chips" role="group" aria-label={name}>
      {[...new Set([...options, ...items])].map((option) => (
        <button key={option} type="button" aria-pressed={items.includes(option)} onClick={() => toggle(option)}>
          {option}
        </button>
      ))}
    </div>
  );
}
