import type { Kind, Messages, Operation, UnitReport } from "../api/operation";
import { findType } from "../state/catalogue";
import { currentView } from "../state/draft";
import { Notice } from "../ui/Notice";
import { TypeTile } from "../ui/TypeTile";
import { Lines } from "./Lines";
import { MarkBadge } from "./MarkBadge";
import { changes, markOf } from "./paint";
import { ResourceChange } from "./ResourceChange";
import { Waves } from "./Waves";

/** Drops the engine's words that only repeat the headline. */
const tidy = (errors: string[]) =>
  errors.filter((text) => !/^(update|preview) failed$/.test(text)).map((text) => text.replace(/^1 error occurred:\s+\* /, ""));

function Notices({ errors = [], warnings = [] }: Messages) {
  return [
    ...tidy(errors).map((text, i) => (
      <Notice key={`error ${i}`} tone="error">
        {text}
      </Notice>
    )),
    ...warnings.map((text, i) => (
      <Notice key={`warning ${i}`} tone="warning">
        {text}
      </Notice>
    )),
  ];
}

function UnitChanges({ unit, kind }: { unit: UnitReport; kind: Kind }) {
  const { steps = [], resources = [], drift = [], notes = [] } = unit;
  const planned = new Set(steps.map((step) => step.text));
  const type = findType(unit.type, currentView());
  return (
    <li className="unit-report" aria-label={unit.name}>
      <div className="row">
        <TypeTile type={type} />
        <strong className="clip" title={unit.name}>
          {unit.name}
        </strong>
      </div>
      <MarkBadge mark={markOf(unit, kind)} />
      <div className="unit-changes">
        {unit.progress && <p className="progress">{unit.progress}</p>}
        {unit.renamedFrom && <p>Renamed from {unit.renamedFrom}.</p>}
        <Lines
          icon="mdi:arrow-right"
          lines={steps.filter((step) => !step.wave).map((step) => step.text + (step.drift ? " (drift)" : ""))}
        />
        <Waves steps={steps} quorum={unit.disruption?.quorum} />
        <Lines icon="mdi:waves" lines={drift.filter((text) => !planned.has(text))} />
        <Lines icon="mdi:information-outline" lines={notes} />
        <Notices {...unit} />
        {resources.map((resource) => (
          <ResourceChange key={`${resource.type} ${resource.name}`} resource={resource} />
        ))}
      </div>
    </li>
  );
}

/** How Pulumi says that it was cancelled, which the headline has said. */
const interruption = /^(signal: interrupt|(context|update|preview) cancell?ed)$/;

const hasNews = (unit: UnitReport) => changes(unit) || unit.status !== "done" || !!(unit.notes ?? unit.warnings ?? unit.steps);

export function Report({ operation: { report, kind, ended, cancelled } }: { operation: Operation }) {
  const quiet = report.units.filter((unit) => !hasNews(unit));
  // Failures first, and otherwise in the order of the file.
  const order = new Map(currentView().units.map((unit, index) => [unit.name, index]));
  const rank = (unit: UnitReport) => (unit.status === "failed" ? -1 : (order.get(unit.name) ?? order.size));
  return (
    <div className="report">
      <Notices warnings={report.warnings} errors={report.errors?.filter((text) => !cancelled || !interruption.test(text))} />
      <ul>
        {report.units
          .filter(hasNews)
          .sort((a, b) => rank(a) - rank(b))
          .map((unit) => (
            <UnitChanges key={`${unit.name} ${unit.type}`} unit={unit} kind={kind} />
          ))}
      </ul>
      {quiet.length > 0 && <p className="muted">No change in {quiet.map((unit) => unit.name).join(", ")}.</p>}
      {!ended && !report.units.length && <p className="muted">Starting Pulumi…</p>}
    </div>
  );
}
