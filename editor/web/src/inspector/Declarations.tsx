// What a file takes when it is used as a composite.
import type { RJSFSchema } from "@rjsf/utils";
import { useState } from "react";
import type { Declaration, Section as SectionName, Value } from "../api/graph";
import { isMap } from "../form/context";
import { SchemaForm } from "../form/SchemaForm";
import { useCatalogue } from "../state/catalogue";
import { edit, evaluate, inTurn, commit, useView } from "../state/draft";
import { useTrail } from "../state/files";
import { attempt, openDialog } from "../state/ui";
import { describeProblem } from "../canvas/model";
import { Button, IconButton } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Section } from "../ui/Section";
import { TextField } from "../ui/TextField";

type Fields = Declaration["fields"];

const sections = {
  args: { title: "Args", one: "an arg", use: (name: string) => `A unit's setting takes it as \${arg:${name}}.` },
  secrets: { title: "Secrets", one: "a secret", use: () => "A unit's secret takes it from the source Composite." },
  inputs: { title: "Inputs", one: "an input", use: () => "It appears on the canvas, as a port to draw wires from." },
};

const scalars = ["string", "integer", "number", "boolean"] as const;

function argFields({ type = "string", items = "string" }: Fields): Record<string, RJSFSchema> {
  const many = type === "list" || type === "map";
  const scalar: RJSFSchema = { type: scalars.find((name) => name === (many ? items : type)) ?? "string" };
  const list: RJSFSchema = { type: "array", items: scalar };
  return {
    type: { type: "string", enum: [...scalars, "list", "map"], default: "string" },
    ...(many && { items: { type: "string", enum: [...scalars], default: "string" } }),
    ...(scalar.type === "string" && { enum: { ...list, description: "The only values that it may take." } }),
    default: type === "map" ? { type: "object", additionalProperties: scalar } : many ? list : scalar,
  };
}

function fieldsOf(section: SectionName, fields: Fields): Record<string, RJSFSchema> {
  const entity: RJSFSchema = { type: "string", enum: useCatalogue.getState().entities.map(({ id }) => id) };
  return {
    description: { type: "string" },
    ...(section === "args" && argFields(fields)),
    ...(section === "inputs" && { entity, multiple: { type: "boolean", default: false } }),
    required: { type: "boolean", default: fields.default === undefined },
  };
}

/** It refuses a declaration that has a problem of its own, so that the dialog can show it. */
const declare = (section: SectionName, name: string, value: Value) =>
  inTurn(async ({ path, present }) => {
    const edited = await evaluate(path, present.text, [{ op: "declare", section, name, value }]);
    const problem = edited.view.problems.find(
      (p) => !p.unit && p.file === path && p.path?.[0] === section && p.path[1] === name && p.path[2],
    );
    if (problem) throw new Error(describeProblem({ ...problem, path: problem.path?.slice(2) }));
    commit({ ...present, ...edited });
  });

function DeclarationDialog({ section, existing }: { section: SectionName; existing?: Declaration }) {
  const { declared } = useView();
  const [typed, setTyped] = useState(existing?.name ?? "");
  const [fields, setFields] = useState(existing?.fields ?? {});
  const name = typed.trim();
  const properties = fieldsOf(section, fields);
  const submit = async () => {
    if (!existing && declared.some((other) => other.name === name)) throw new Error(`The name ${name} is taken.`);
    await declare(section, name, Object.fromEntries(Object.entries(fields).filter(([key]) => Object.hasOwn(properties, key))));
  };
  return (
    <FormDialog
      title={existing ? `Change ${name}` : `Declare ${sections[section].one}`}
      action={existing ? "Change" : "Declare"}
      disabled={!name}
      onSubmit={submit}
    >
      <p>{sections[section].use(name || "NAME")}</p>
      {!existing && <TextField label="Name" value={typed} onChange={setTyped} />}
      <div className="declaration">
        <SchemaForm
          schema={{ type: "object", properties }}
          prefix={[]}
          initial={fields}
          onChange={(next) => setFields(isMap(next) ? next : {})}
        />
      </div>
    </FormDialog>
  );
}

function Row({ declaration }: { declaration: Declaration }) {
  const { section, name, fields } = declaration;
  const kind = section === "args" ? (fields.type ?? "string") : fields.entity;
  return (
    <div className="row wire-row">
      <code className="grow clip">
        {name} <span className="muted">{kind?.toString()}</span>
      </code>
      <IconButton
        icon="mdi:pencil-outline"
        label={`Change ${name}`}
        onClick={() => openDialog(<DeclarationDialog section={section} existing={declaration} />)}
      />
      <IconButton icon="mdi:close" label={`Remove ${name}`} onClick={() => attempt(edit({ op: "undeclare", section, name }))} />
    </div>
  );
}

export function Declarations() {
  const { declared } = useView();
  const inComposite = useTrail(({ parents }) => parents.length > 0);
  if (!inComposite && !declared.length) return null;
  return (Object.keys(sections) as SectionName[]).map((section) => (
    <Section key={section} title={sections[section].title}>
      <div className="field">
        {declared.map(
          (declaration) => declaration.section === section && <Row key={declaration.name} declaration={declaration} />,
        )}
        <Button tone="quiet" icon="mdi:plus" onClick={() => openDialog(<DeclarationDialog section={section} />)}>
          Declare {sections[section].one}…
        </Button>
      </div>
    </Section>
  ));
}
