import { deepEquals } from "@rjsf/utils";
import type { Op, Value } from "../api/graph";
import { isMap } from "./context";

/** The edits that turn one value of a form into another. They go as deep as they can, so that the lines around them stay. */
export function changes(unit: string, path: string[], before: Value | undefined, after: Value | undefined): Op[] {
  if (deepEquals(before, after)) return [];
  if (after === undefined) return [{ op: "clearArg", unit, path }];
  if (!isMap(before) || !isMap(after)) return [{ op: "setArg", unit, path, value: after }];
  const own = (map: Record<string, Value>, key: string) => (Object.hasOwn(map, key) ? map[key] : undefined);
  return Object.keys({ ...after, ...before }).flatMap((key) => changes(unit, [...path, key], own(before, key), own(after, key)));
}

/** Drops the fields that the user has emptied, and the groups that this leaves empty. A group with no fields at all is meant. */
export function prune(value: Value | undefined): Value | undefined {
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, prune(item)] as const);
  const kept = entries.filter(([, item]) => item !== undefined);
  return kept.length || !entries.length ? (Object.fromEntries(kept) as Value) : undefined;
}
