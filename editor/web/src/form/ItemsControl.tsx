import { type ReactNode, useState } from "react";
import type { Value } from "../api/graph";
import { Button, IconButton } from "../ui/Button";

interface Props {
  name: string;
  items: Value[];
  onChange: (items?: Value[]) => void;
  nested: (key: string, value: Value | undefined, onChange: (value?: Value) => void) => ReactNode;
}

/** A list whose items have forms of their own. */
export function ItemsControl({ name, items, onChange, nested }: Props) {
  const [rows, setRows] = useState<{ id: string; value?: Value }[]>(() =>
    items.map((value) => ({ id: crypto.randomUUID(), value })),
  );
  const update = (next: typeof rows) => {
    setRows(next);
    const filled = next.map((row) => row.value).filter((value) => value !== undefined);
    onChange(filled.length ? filled : undefined);
  };
  return (
    <>
      {rows.map(({ id, value }, index) => (
        <div className="field" key={id}>
          <div className="field-head">
            <span className="grow muted">Item {index + 1}</span>
            <IconButton icon="mdi:close" label={`Remove ${name} ${index + 1}`} onClick={() => update(rows.toSpliced(index, 1))} />
          </div>
          {nested(String(index), value, (next) => update(rows.with(index, { id, value: next })))}
        </div>
      ))}
      <Button
        tone="quiet"
        icon="mdi:plus"
        aria-label={`Add to ${name}`}
        onClick={() => setRows([...rows, { id: crypto.randomUUID() }])}
      >
        Add an item
      </Button>
    </>
  );
}
