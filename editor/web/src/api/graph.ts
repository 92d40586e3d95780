import type { Port, UnitType } from "./catalogue";

/** An arg, read by the type of its field. What does not fit that type, such as a reference, is text. */
export type Scalar = string | number | boolean;
export type Value = Scalar | Value[] | { [key: string]: Value };

export interface Unit {
  name: string;
  type: string;
  line: number;
  args: Record<string, Value>;
  /** References only. A value that was written in the file by mistake is left out. */
  secrets: Record<string, string>;
  /** The wires into each input, as unit.output. */
  inputs: Record<string, string[]>;
}

export interface Problem {
  file: string;
  line?: number;
  unit?: string;
  path?: string[];
  message: string;
}

export type Section = "args" | "secrets" | "inputs";

/** Something that a file takes as a composite. Its scalars are all text. */
export interface Declaration {
  section: Section;
  name: string;
  fields: Record<string, Value>;
}

/** What the server makes of a file's text. */
export interface View {
  /** False if the text is not a graph at all, in which case there are only problems. */
  readable: boolean;
  units: Unit[];
  outputs: Record<string, string>;
  /** The file's own inputs, if it is a composite. */
  inputs: Port[];
  declared: Declaration[];
  /** The composites in use. The file of each is relative to the project. */
  composites: (UnitType & { file: string })[];
  /** The units and entities of the libraries that the file lists change with this. */
  libraries: string[];
  problems: Problem[];
}

export interface Point {
  x: number;
  y: number;
}

export type Positions = Record<string, Point>;

export interface Snapshot {
  text: string;
  view: View;
  positions: Positions;
}

export interface Opened extends Snapshot {
  /** Identifies the text on disk, so that a stale save can be refused. */
  base: string;
}

/** The edits of the Go package graph/edit. A wire is written as unit.output, and goes into the input `name` of `unit`. */
export type Op =
  | { op: "addUnit"; unit: string; type: string }
  | { op: "deleteUnits"; units: string[] }
  | { op: "renameUnit"; unit: string; name: string; neverDeployed: boolean }
  | { op: "setArg"; unit: string; path: string[]; value: Value }
  | { op: "clearArg"; unit: string; path: string[] }
  | { op: "setSecret"; unit: string; name: string; reference: string }
  | { op: "clearSecret"; unit: string; name: string }
  | { op: "connect" | "disconnect"; unit: string; name: string; wire: string }
  | { op: "reorderWires"; unit: string; name: string; wires: string[] }
  | { op: "declare"; section: Section; name: string; value: Value }
  | { op: "undeclare"; section: Section; name: string }
  | { op: "setOutput"; name: string; wire: string }
  | { op: "clearOutput"; name: string };

/** Stands for the name that the server gives to a unit that is added in the same request. */
export const newUnit = "*";

export function splitWire(wire: string): [unit: string, port: string] {
  const dot = wire.lastIndexOf(".");
  return [wire.slice(0, Math.max(dot, 0)), wire.slice(dot + 1)];
}
