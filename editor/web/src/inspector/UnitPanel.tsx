import type { UnitType } from "../api/catalogue";
import type { Problem, Unit } from "../api/graph";
import { describeProblem, ownerOf } from "../canvas/model";
import { ArgsForm } from "../form/ArgsForm";
import { UnitProblems } from "../form/context";
import { SecretField, SecretsNote } from "../form/SecretField";
import { CommandButton } from "../shell/CommandButton";
import { findType, typeHue } from "../state/catalogue";
import { useDraft } from "../state/draft";
import { showLine } from "../state/ui";
import { IconButton } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Section";
import { InputField } from "./InputField";
import { OutputField } from "./OutputField";
import { PanelHeader } from "./PanelHeader";

function Fields({ unit, type }: { unit: Unit; type: UnitType }) {
  const epoch = useDraft((draft) => draft.epoch);
  return (
    <>
      {Object.keys(type.args.properties ?? {}).length > 0 && (
        <Section title="Settings">
          <ArgsForm key={`${epoch} ${type.id}`} unit={unit} schema={type.args} />
        </Section>
      )}
      {type.secrets.length > 0 && (
        <Section title="Secrets">
          <SecretsNote />
          {type.secrets.map((secret) => (
            <SecretField key={`${epoch} ${secret.name}`} unit={unit} secret={secret} />
          ))}
        </Section>
      )}
      {type.inputs.length > 0 && (
        <Section title="Inputs">
          {type.inputs.map((port) => (
            <InputField key={port.name} unit={unit} port={port} />
          ))}
        </Section>
      )}
      <Section title="Outputs">
        {type.outputs.map((port) => (
          <OutputField key={port.name} unit={unit.name} port={port} />
        ))}
      </Section>
    </>
  );
}

/** Whether a field of the form shows a problem. One about a misspelt key has no field. */
function hasField(type: UnitType | undefined, { path = [] }: Problem): boolean {
  if (!type || !path.length) return false;
  if ([...type.secrets, ...type.inputs].some(({ name }) => name === path[0])) return true;
  let schema: unknown = type.args;
  for (const step of path) {
    const { properties, items, additionalProperties } = schema as UnitType["args"];
    if (!properties && !items && !additionalProperties) break;
    schema = properties ? Object.hasOwn(properties, step) && properties[step] : (items ?? additionalProperties);
    if (!schema) return false;
  }
  return true;
}

export function UnitPanel({ unit }: { unit: Unit }) {
  const path = useDraft((draft) => draft.path);
  const view = useDraft((draft) => draft.present.view);
  const type = findType(unit.type, view);
  const names = new Set(view.units.map(({ name }) => name));
  const problems = view.problems.filter((problem) => ownerOf(problem.unit ?? "", names) === unit.name);
  const onFields = problems.filter((problem) => problem.unit === unit.name && hasField(type, problem));
  const others = problems.filter((problem) => !onFields.includes(problem));
  const toLine = ({ file, line = 1 }: Problem) =>
    file === path && <IconButton icon="mdi:code-braces" label={`Go to line ${line}`} onClick={() => showLine(line)} />;
  return (
    <UnitProblems value={onFields}>
      <PanelHeader icon={type?.icon ?? "mdi:help"} hue={typeHue(type)} title={unit.name} subtitle={unit.type}>
        <CommandButton id="rename" />
        <CommandButton id="duplicate" />
        <CommandButton id="delete" />
      </PanelHeader>
      <div className="intro">
        {type?.description && <p>{type.description}</p>}
        {view.composites.some(({ id }) => id === unit.type) && <CommandButton id="open">Open the composite</CommandButton>}
        {others.map((problem, index) => (
          <Notice key={index} tone="error" actions={toLine(problem)}>
            {problem.unit !== unit.name && `${problem.unit}: `}
            {describeProblem(problem)}
          </Notice>
        ))}
      </div>
      {type && <Fields unit={unit} type={type} />}
    </UnitProblems>
  );
}
