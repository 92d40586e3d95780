import type { RJSFSchema } from "@rjsf/utils";
import type { Scalar } from "../api/graph";
import { TextInput } from "./TextInput";

interface Props {
  id: string;
  schema: RJSFSchema;
  value?: string;
  invalid: boolean;
  onChange: (value?: Scalar) => void;
}

/** Text that is no number stays text, and the server says what is wrong with it. */
export const typed = (text: string, { type }: RJSFSchema = {}): Scalar =>
  (type === "integer" || type === "number") && Number.isFinite(+text) && String(+text) === text ? +text : text;

export function ScalarControl({ id, schema, value, invalid, onChange }: Props) {
  const fallback = schema.default === undefined ? "" : String(schema.default);
  if (schema.type === "boolean") {
    const on = /^(true|yes|on)$/i.test(value ?? fallback);
    const toggle = () => onChange(String(!on) === fallback ? undefined : !on);
    return (
      <div className="row">
        <input id={id} type="checkbox" role="switch" checked={on} onChange={toggle} />
        <span className="muted">{value ?? (fallback ? `${fallback} (default)` : "Not set")}</span>
      </div>
    );
  }
  if (schema.enum) {
    const options = new Set([...schema.enum.map(String), ...(value ? [value] : [])]);
    return (
      <select
        id={id}
        className={value ? "" : "unset"}
        aria-invalid={invalid}
        value={value ?? ""}
        onChange={(event) => onChange(event.target.value || undefined)}
      >
        <option value="">{fallback ? `${fallback} (default)` : "Not set"}</option>
        {[...options].map((option) => (
          <option key={option}>{option}</option>
        ))}
      </select>
    );
  }
  return (
    <TextInput
      id={id}
      aria-invalid={invalid}
      inputMode={schema.type === "string" ? "text" : "decimal"}
      placeholder={fallback && `${fallback} (default)`}
      value={value ?? ""}
      onChange={(text) => onChange(text ? typed(text, schema) : undefined)}
    />
  );
}
