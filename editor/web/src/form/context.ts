import type { FieldProps } from "@rjsf/utils";
import { createContext, useContext } from "react";
import type { Problem, Value } from "../api/graph";

/** The problems of the unit whose form is shown. */
export const UnitProblems = createContext<Problem[]>([]);

type Path = readonly (string | number)[];

const isWithin = (problem: Problem, path: Path) => path.every((step, i) => problem.path?.[i] === String(step));

/** The messages about a field itself or, if deep, about anything in it. */
export function useMessages(path: Path, deep: boolean): string[] {
  return useContext(UnitProblems)
    .filter((problem) => isWithin(problem, path) && (deep || problem.path?.length === path.length))
    .map(({ message, path: full = [] }) => {
      const inside = full.slice(path.length).map((step) => (/^\d+$/.test(step) ? `item ${Number(step) + 1}` : step));
      return [...inside, message].join(": ");
    });
}

export type Props = FieldProps;

export const isMap = (value?: Value): value is Record<string, Value> => typeof value === "object" && !Array.isArray(value);

export const isReference = (value?: Value): value is string => typeof value === "string" && /(^|[^$])\$\{/.test(value);
