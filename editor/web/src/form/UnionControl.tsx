import type { RJSFSchema } from "@rjsf/utils";
import { Fragment, type ReactNode, useState } from "react";
import type { Value } from "../api/graph";
import { isMap } from "./context";
import { constantsOf, fitOf } from "./schema";

interface Props {
  id: string;
  name: string;
  variants: RJSFSchema[];
  value?: Value;
  onChange: (value?: Value) => void;
  nested: (variant: RJSFSchema, value: Value | undefined, onChange: (value?: Value) => void) => ReactNode;
}

const typeNames: Record<string, string> = {
  string: "Text",
  integer: "Whole number",
  number: "Number",
  boolean: "Yes or no",
  array: "List",
  object: "Map",
};

const titleOf = (variant: RJSFSchema) =>
  String(
    variant.title ??
      variant.const ??
      Object.values(constantsOf(variant))[0] ??
      (Object.keys(variant.properties ?? {}).join(", ") || typeNames[String(variant.type)]),
  );

/** What choosing a variant says by itself. */
function startOf(variant: RJSFSchema = {}): Value | undefined {
  const constants = constantsOf(variant);
  return Object.keys(constants).length ? constants : (variant.const as Value | undefined);
}

function withoutConstants(variant: RJSFSchema): RJSFSchema {
  const constants = constantsOf(variant);
  const open = Object.entries(variant.properties ?? {}).filter(([key]) => !Object.hasOwn(constants, key));
  return variant.properties ? { ...variant, properties: Object.fromEntries(open) } : variant;
}

/** A choice of variant, and the form of the chosen one. What was typed in another comes back if that is chosen again. */
export function UnionControl({ id, name, variants, value, onChange, nested }: Props) {
  const [chosen, setChosen] = useState(() => {
    const fits = variants.map((variant) => (value === undefined ? 0 : fitOf(variant, value)));
    return value === undefined ? -1 : fits.indexOf(Math.max(...fits));
  });
  const [values, setValues] = useState({ [chosen]: value });
  const update = (index: number, next?: Value) => {
    const start = startOf(variants[index]);
    setChosen(index);
    setValues({ ...values, [index]: next });
    onChange(isMap(start) && isMap(next) ? { ...start, ...next } : (next ?? start));
  };
  const variant = variants[chosen];
  return (
    <>
      <select
        id={id}
        aria-label={`Kind of ${name}`}
        className={variant ? "" : "unset"}
        value={chosen}
        onChange={(event) => update(Number(event.target.value), values[Number(event.target.value)])}
      >
        <option value={-1}>Not set</option>
        {variants.map((variant, index) => (
          <option key={index} value={index}>
            {titleOf(variant)}
          </option>
        ))}
      </select>
      {variant?.description && <p className="help">{variant.description}</p>}
      {variant && variant.const === undefined && (
        <Fragment key={chosen}>{nested(withoutConstants(variant), values[chosen], (next) => update(chosen, next))}</Fragment>
      )}
    </>
  );
}
