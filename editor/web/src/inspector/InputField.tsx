import { Command } from "cmdk";
import type { Port } from "../api/catalogue";
import type { Unit } from "../api/graph";
import { typesByName } from "../canvas/geometry";
import { reach } from "../canvas/wires";
import { useMessages } from "../form/context";
import { Field } from "../form/Field";
import { describePort, fits, hue } from "../state/catalogue";
import { edit, useView } from "../state/draft";
import { attempt, openDialog } from "../state/ui";
import { Button, IconButton } from "../ui/Button";
import { Choice, Picker } from "../ui/Picker";
import { TypeTile } from "../ui/TypeTile";

interface Props {
  unit: Unit;
  port: Port;
}

export const PortLabel = ({ port }: { port: Port }) => (
  <>
    <span className="dot port-dot" style={hue(port.entity)} title={describePort(port)} />
    {port.name}
  </>
);

function SourcePicker({ unit, port }: Props) {
  const view = useView();
  const barred = reach(view, unit.name, "downstream");
  const sources = [...typesByName(view)]
    .filter(([name]) => !barred.has(name))
    .flatMap(([name, type]) =>
      (type?.outputs ?? [])
        .filter((output) => fits(output, port))
        .map((output) => ({ from: `${name}.${output.name}`, type, output })),
    )
    .filter(({ from }) => !unit.inputs[port.name]?.includes(from));
  return (
    <Picker prompt={`Connect ${port.entity} to ${unit.name}.${port.name}`}>
      <Command.Group heading="Outputs that fit">
        {sources.map(({ from, type, output }) => (
          <Choice
            key={from}
            name={from}
            onChoose={() => attempt(edit({ op: "connect", unit: unit.name, name: port.name, wire: from }))}
          >
            <TypeTile type={type} />
            <div className="grow">
              <div>{from}</div>
              <div className="help clip">{output.description}</div>
            </div>
          </Choice>
        ))}
      </Command.Group>
    </Picker>
  );
}

export function InputField({ unit, port }: Props) {
  const wires = unit.inputs[port.name] ?? [];
  const target = { unit: unit.name, name: port.name };
  const shift = (index: number, by: number) =>
    attempt(edit({ op: "reorderWires", ...target, wires: wires.toSpliced(index, 1).toSpliced(index + by, 0, wires[index]!) }));
  return (
    <Field
      label={<PortLabel port={port} />}
      required={port.required}
      help={port.description}
      errors={useMessages([port.name], true)}
    >
      {wires.map((from, index) => (
        <div key={from} className="row wire-row">
          <code className="grow clip">{from}</code>
          {wires.length > 1 && (
            <>
              <IconButton icon="mdi:arrow-up" label={`Move ${from} up`} disabled={index === 0} onClick={() => shift(index, -1)} />
              <IconButton
                icon="mdi:arrow-down"
                label={`Move ${from} down`}
                disabled={index === wires.length - 1}
                onClick={() => shift(index, 1)}
              />
            </>
          )}
          <IconButton
            icon="mdi:close"
            label={`Disconnect ${from}`}
            onClick={() => attempt(edit({ op: "disconnect", ...target, wire: from }))}
          />
        </div>
      ))}
      {(port.multiple || !wires.length) && (
        <Button
          tone="quiet"
          icon="mdi:connection"
          aria-label={`Connect ${port.name}`}
          onClick={() => openDialog(<SourcePicker unit={unit} port={port} />)}
        >
          Connect…
        </Button>
      )}
    </Field>
  );
}
