import { mergeSchemas, type RJSFSchema } from "@rjsf/utils";
import type { Value } from "../api/graph";
import { isMap } from "./context";

const asSchema = (schema: unknown) => (typeof schema === "object" && !Array.isArray(schema) ? (schema as RJSFSchema) : undefined);

export const elementOf = (schema: RJSFSchema) => asSchema(schema.items ?? schema.additionalProperties);

/** The variants of a union, each with what they all share. Null is none, as any field can be left out. */
export function variantsOf(schema: RJSFSchema): RJSFSchema[] | undefined {
  const { anyOf, oneOf, type, properties, required, items } = schema;
  const listed = oneOf ?? anyOf ?? (Array.isArray(type) ? type.map((type) => ({ type })) : undefined);
  const shared = Object.entries({ type: Array.isArray(type) ? undefined : type, properties, required, items });
  const common = Object.fromEntries(shared.filter(([, value]) => value));
  return listed
    ?.map((variant) => mergeSchemas(common, asSchema(variant) ?? {}) as RJSFSchema)
    .filter((variant) => variant.type !== "null")
    .map((variant) => ({ type: variant.properties ? "object" : "string", ...variant }));
}

/** Whether a value needs a form of its own. */
export const isNested = (schema?: RJSFSchema) =>
  !!schema && (schema.type === "object" || schema.type === "array" || !!variantsOf(schema));

/** Whether a value holds fields, which show their own problems. */
export const hasFields = (schema: RJSFSchema): boolean =>
  !!schema.properties || [elementOf(schema), ...(variantsOf(schema) ?? [])].some((inner) => !!inner && hasFields(inner));

/** The fields that tell an object's variant from the others. */
export const constantsOf = ({ properties = {} }: RJSFSchema): Record<string, Value> =>
  Object.fromEntries(
    Object.entries(properties).flatMap(([key, field]) =>
      asSchema(field)?.const === undefined ? [] : [[key, asSchema(field)?.const as Value]],
    ),
  );

/** How well a value fits a variant, from 0 for not at all. A scalar from a file may be text whatever it means. */
export function fitOf(variant: RJSFSchema, value: Value): number {
  if (Array.isArray(value)) return Number(variant.type === "array");
  if (isMap(value)) {
    const agrees = Object.entries(constantsOf(variant)).every(([key, constant]) => String(value[key]) === String(constant));
    const known = Object.keys(value).filter((key) => Object.hasOwn(variant.properties ?? {}, key));
    return variant.type === "object" && agrees ? 1 + known.length : 0;
  }
  const text = String(value);
  const choices = variant.const === undefined ? variant.enum : [variant.const];
  if (choices) return choices.map(String).includes(text) ? 3 : 0;
  const patterns: Record<string, RegExp> = { boolean: /^(true|false)$/i, integer: /^-?\d+$/, number: /^-?[\d.]+$/ };
  return patterns[String(variant.type)]?.test(text) ? 2 : Number(variant.type === "string");
}
