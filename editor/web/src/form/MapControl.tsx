import { type ReactNode, useState } from "react";
import type { Value } from "../api/graph";
import { Button, IconButton } from "../ui/Button";
import { TextInput } from "./TextInput";

interface Props {
  name: string;
  entries: Record<string, Value>;
  onChange: (entries?: Record<string, Value>) => void;
  /** Draws a value that is more than text. */
  nested?: (key: string, value: Value | undefined, onChange: (value?: Value) => void) => ReactNode;
}

type Row = [key: string, value: Value | undefined, id: string];

export function MapControl({ name, entries, onChange, nested }: Props) {
  // A row with no key, or with the key of an earlier one, is shown, and is no entry.
  const [rows, setRows] = useState(() => Object.entries(entries).map(([key, value]): Row => [key, value, crypto.randomUUID()]));
  const [focus, setFocus] = useState(-1);
  const repeats = (all: Row[], index: number) => all.findIndex(([key]) => key === all[index]?.[0]) < index;
  const update = (next: Row[]) => {
    setRows(next);
    const filled = next.filter(([key, value], index) => key && !repeats(next, index) && !(nested && value === undefined));
    onChange(filled.length ? Object.fromEntries(filled.map(([key, value]) => [key, value ?? ""])) : undefined);
  };
  const add = () => {
    setFocus(rows.length);
    setRows([...rows, ["", undefined, crypto.randomUUID()]]);
  };
  return (
    <>
      {rows.map(([key, value, id], index) => {
        const repeated = key !== "" && repeats(rows, index);
        const setValue = (next?: Value) => update(rows.with(index, [key, next, id]));
        return (
          <div className="field" key={id}>
            <div className="row">
              <TextInput
                aria-label={`${name} key ${index + 1}`}
                aria-invalid={repeated}
                placeholder="Key"
                autoFocus={index === focus}
                value={key}
                onChange={(next) => update(rows.with(index, [next, value, id]))}
              />
              {!nested && (
                <TextInput
                  aria-label={`${name} value ${index + 1}`}
                  placeholder="Value"
                  value={String(value ?? "")}
                  onChange={setValue}
                />
              )}
              <IconButton
                icon="mdi:close"
                label={`Remove ${name} ${index + 1}`}
                onClick={() => update(rows.toSpliced(index, 1))}
              />
            </div>
            {repeated && <p className="field-error">This key is given above, so this row is not saved.</p>}
            {nested?.(key, value, setValue)}
          </div>
        );
      })}
      <Button tone="quiet" icon="mdi:plus" aria-label={`Add to ${name}`} onClick={add}>
        Add an entry
      </Button>
    </>
  );
}
