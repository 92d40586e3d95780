import { useId, useState } from "react";
import type { Secret } from "../api/catalogue";
import { call } from "../api/client";
import type { Op, Unit } from "../api/graph";
import { afterTyping, commit, edit, evaluate } from "../state/draft";
import { useTrail } from "../state/files";
import { useStacks } from "../state/stacks";
import { openDialog, toast } from "../state/ui";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { TextField } from "../ui/TextField";
import { useMessages } from "./context";
import { Field } from "./Field";

const sources = {
  config: { title: "Stack config", hint: "Name of the key" },
  env: { title: "Environment", hint: "Name of the variable" },
  file: { title: "File", hint: "Path of the file" },
  secret: { title: "Composite", hint: "Name of its secret" },
};
type Source = keyof typeof sources;

function ValueDialog(props: { unit: string; secret: string; stack: string; initialKey: string }) {
  const { unit, secret, stack } = props;
  const [key, setKey] = useState(props.initialKey);
  const [value, setValue] = useState("");
  const store = async () => {
    await call("secret", { stack, key: key.trim(), value });
    await edit({ op: "setSecret", unit, name: secret, reference: `\${config:${key.trim()}}` });
    toast("info", `The value is encrypted in the config of ${stack}. The graph holds only a reference.`);
  };
  return (
    <FormDialog title={`Set ${secret}`} action="Encrypt and store" disabled={!key.trim() || !value.trim()} onSubmit={store}>
      <p>
        Pulumi encrypts the value into the config of the stack <strong>{stack}</strong>, in place of any that the key has. It is
        not written to the graph, and the editor never shows it again.
      </p>
      <TextField label="Config key" value={key} onChange={setKey} />
      <label className="text-field">
        Value
        <textarea
          className="mono masked"
          rows={3}
          autoComplete="off"
          spellCheck={false}
          value={value}
          onChange={(event) => setValue(event.target.value)}
        />
      </label>
    </FormDialog>
  );
}

export function SecretField({ unit, secret }: { unit: Unit; secret: Secret }) {
  const id = useId();
  const stack = useStacks((stacks) => stacks.current);
  const inComposite = useTrail(({ parents }) => parents.length > 0);
  const errors = useMessages([secret.name], true);
  const written = /^\$\{\s*(config|env|file|secret)\s*:(.*)\}$/.exec(unit.secrets[secret.name]?.trim() ?? "");
  const [[source, name], setReference] = useState<[Source, string]>([(written?.[1] as Source) ?? "config", written?.[2] ?? ""]);

  const update = (source: Source, name: string) => {
    setReference([source, name]);
    const target = { unit: unit.name, name: secret.name };
    const op: Op = name.trim()
      ? { op: "setSecret", ...target, reference: `\${${source}:${name.trim()}}` }
      : { op: "clearSecret", ...target };
    afterTyping(id, async ({ path, present }) => commit({ ...present, ...(await evaluate(path, present.text, [op])) }, id));
  };
  const askValue = (stack: string) =>
    openDialog(
      <ValueDialog
        unit={unit.name}
        secret={secret.name}
        stack={stack}
        initialKey={name || `${unit.name.replaceAll(".", "-")}-${secret.name}`}
      />,
    );

  return (
    <Field id={id} label={secret.name} required={secret.required} help={secret.description} errors={errors}>
      <div className="row">
        <select
          className="reference-source"
          aria-label={`Source of ${secret.name}`}
          value={source}
          onChange={(event) => update(event.target.value as Source, name)}
        >
          {Object.entries(sources).map(
            ([key, { title }]) =>
              (key !== "secret" || inComposite) && (
                <option key={key} value={key}>
                  {title}
                </option>
              ),
          )}
        </select>
        <input
          id={id}
          className={name && "reference"}
          aria-invalid={errors.length > 0}
          autoComplete="off"
          spellCheck={false}
          placeholder={sources[source].hint}
          value={name}
          onChange={(event) => update(source, event.target.value)}
        />
      </div>
      {source === "config" && (
        <Button
          tone="quiet"
          icon="mdi:key-outline"
          disabled={!stack}
          title={stack ? undefined : "Create a stack first"}
          onClick={() => stack && askValue(stack)}
        >
          Set the value…
        </Button>
      )}
    </Field>
  );
}

export const SecretsNote = () => (
  <p className="help">
    <Icon id="mdi:lock-outline" />
    The file holds only a reference, never the value.
  </p>
);
