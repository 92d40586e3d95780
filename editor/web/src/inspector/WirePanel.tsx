import { splitWire } from "../api/graph";
import { typesByName } from "../canvas/geometry";
import { CommandButton } from "../shell/CommandButton";
import { describePort, hue } from "../state/catalogue";
import { useView } from "../state/draft";
import type { Wire } from "../state/selection";
import { Section } from "../ui/Section";
import { DeployedValue } from "./DeployedValue";
import { PanelHeader } from "./PanelHeader";

export function WirePanel({ wire }: { wire: Wire }) {
  const [source, name] = splitWire(wire.from);
  const port = typesByName(useView())
    .get(source)
    ?.outputs.find((output) => output.name === name);
  return (
    <>
      <PanelHeader icon="mdi:connection" hue={hue(port?.entity)} title={wire.from} subtitle={`to ${wire.unit}.${wire.input}`}>
        <CommandButton id="delete" />
      </PanelHeader>
      {port && (
        <div className="intro">
          <code>{describePort(port)}</code>
          <p>{port.description}</p>
        </div>
      )}
      <Section title="Deployed value">
        <DeployedValue from={wire.from} />
      </Section>
    </>
  );
}
