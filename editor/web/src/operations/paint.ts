// How an operation is worded, and painted on the graph.
import { useMemo } from "react";
import type { Action, Kind, Operation, UnitReport } from "../api/operation";
import { ownerOf } from "../canvas/model";
import { useDraft } from "../state/draft";
import { useTrail } from "../state/files";
import { shownOperation, useOperation } from "../state/operation";
import { count } from "../ui/format";

export interface Mark {
  /** A class of styles/theme.css. */
  tone: string;
  text: string;
  icon: string;
}

const actions: Record<Action, { tone: string; icon: string; due: string; done: string }> = {
  same: { tone: "same", icon: "mdi:equal", due: "No change", done: "No change" },
  create: { tone: "create", icon: "mdi:plus", due: "Create", done: "Created" },
  update: { tone: "update", icon: "mdi:tilde", due: "Update", done: "Updated" },
  replace: { tone: "replace", icon: "mdi:swap-horizontal", due: "Replace", done: "Replaced" },
  delete: { tone: "delete", icon: "mdi:minus", due: "Delete", done: "Deleted" },
  import: { tone: "create", icon: "mdi:import", due: "Import", done: "Imported" },
  release: { tone: "same", icon: "mdi:export", due: "Let go", done: "Let go" },
};

export function actionMark(action: Action, done = false): Mark {
  const { tone, icon, ...words } = actions[action];
  return { tone, icon: done && action !== "same" ? "mdi:check" : icon, text: done ? words.done : words.due };
}

export function markOf(unit: UnitReport, kind: Kind): Mark {
  if (unit.status === "failed") return { tone: "failed", icon: "mdi:close", text: "Failed" };
  if (unit.status === "running")
    return { tone: "running", icon: "mdi:loading", text: kind === "preview" ? "Planning" : "Working" };
  if (unit.status === "stopped") return { tone: "same", icon: "mdi:stop", text: "Stopped" };
  if (unit.action === "same" && unit.drift?.length) return { tone: "update", icon: "mdi:waves", text: "Drifted" };
  return actionMark(unit.action, kind !== "preview");
}

export const changes = (unit: UnitReport) => unit.action !== "same" || !!unit.drift?.length;

const titles: Record<Kind, string> = { preview: "Preview", up: "Deployment", refresh: "Refresh", destroy: "Destroy" };

export function headline({ kind, ended, cancelled, stale, report }: Operation): { text: string; tone: string } {
  const title = titles[kind];
  if (!ended) return { text: cancelled ? `${title} is stopping` : `${title} is running`, tone: "running" };
  if (report.result === "failed")
    return cancelled ? { text: `${title} was cancelled`, tone: "warning" } : { text: `${title} failed`, tone: "failed" };
  if (stale) return { text: "Preview is out of date", tone: "neutral" };
  if (report.result === "unchanged") return { text: `${title} found nothing to change`, tone: "good" };
  const changed = count(report.units.filter(changes).length, "unit");
  if (kind === "preview") return { text: `Preview: ${changed} would change`, tone: "warning" };
  return kind === "refresh"
    ? { text: `Refresh found drift in ${changed}`, tone: "warning" }
    : { text: `${title} succeeded`, tone: "good" };
}

/** The operation to paint: none once it no longer describes the draft. */
function usePainted(): Operation | undefined {
  const operation = useOperation(shownOperation);
  const edited = useDraft(({ present, saved }) => present.text !== saved.text);
  return operation?.stale || (edited && operation?.ended) ? undefined : operation;
}

/** What comes before the names of the open file's units in Pulumi. */
const usePrefix = () => useTrail(({ parents }) => parents.map(({ instance }) => `${instance}.`).join(""));

/** A composite shows the most pressing state among its units. */
function combine(units: UnitReport[]): UnitReport {
  const first = units[0]!;
  const status =
    (["failed", "running", "stopped"] as const).find((status) => units.some((unit) => unit.status === status)) ?? "done";
  const action = units.every((unit) => unit.action === first.action) ? first.action : "update";
  return { ...first, status, action, drift: units.flatMap((unit) => unit.drift ?? []) };
}

export function useMark(name: string): Mark | undefined {
  const operation = usePainted();
  const full = usePrefix() + name;
  const composite = useDraft(
    ({ present: { view } }) =>
      !!operation && view.composites.some(({ id }) => view.units.some((unit) => unit.name === name && unit.type === id)),
  );
  const units = operation?.report.units.filter((unit) => unit.name === full || (composite && unit.name.startsWith(`${full}.`)));
  return operation && units?.length ? markOf(combine(units), operation.kind) : undefined;
}

/** The units that are in the stack and no longer in the file, each as its name and its type. */
export function useRemovedUnits(): [string, string][] {
  const operation = usePainted();
  const units = useDraft((draft) => draft.present.view.units);
  const inside = usePrefix() !== "";
  const names = new Set(operation && units.map((unit) => unit.name));
  const removed = inside
    ? []
    : (operation?.report.units ?? []).filter((unit) => unit.action === "delete" && !ownerOf(unit.name, names));
  const key = JSON.stringify(removed.map((unit) => [unit.name, unit.type]));
  return useMemo(() => JSON.parse(key), [key]);
}
