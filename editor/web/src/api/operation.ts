export type Action = "same" | "create" | "update" | "delete" | "replace" | "import" | "release";

export interface Step {
  text: string;
  drift?: boolean;
  wave?: number;
}

export interface Resource {
  type: string;
  name: string;
  action: Action;
  properties?: string[];
  /** Each side is JSON, [secret] or [unknown], and is left out if there is no value. */
  values?: { path: string; old?: string; new?: string }[];
  moreValues?: number;
}

export interface Messages {
  warnings?: string[];
  errors?: string[];
}

export interface UnitReport extends Messages {
  name: string;
  type: string;
  action: Action;
  renamedFrom?: string;
  status: "running" | "done" | "failed" | "stopped";
  progress?: string;
  steps?: Step[];
  resources?: Resource[];
  drift?: string[];
  disruption?: { quorum?: string };
  notes?: string[];
}

export type Kind = "preview" | "up" | "refresh" | "destroy";

export interface Operation {
  id: number;
  kind: Kind;
  stack: string;
  started: string;
  ended?: string;
  cancelled: boolean;
  /** The files have changed since a preview, which therefore cannot be deployed. */
  stale: boolean;
  report: Messages & { result: "incomplete" | "unchanged" | "changes" | "failed"; units: UnitReport[] };
}
