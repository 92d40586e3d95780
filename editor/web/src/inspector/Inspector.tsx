import { CommandButton } from "../shell/CommandButton";
import { useView } from "../state/draft";
import { useSelection } from "../state/selection";
import { useUi } from "../state/ui";
import { Boundary } from "../ui/Boundary";
import { count } from "../ui/format";
import { GraphPanel } from "./GraphPanel";
import { PanelHeader } from "./PanelHeader";
import { UnitPanel } from "./UnitPanel";
import { WirePanel } from "./WirePanel";

function SelectionPanel({ names }: { names: string[] }) {
  return (
    <>
      <PanelHeader icon="mdi:select-group" title={`${count(names.length, "unit")} selected`} subtitle={names.join(", ")} />
      <div className="intro">
        <CommandButton id="composite">Make a composite…</CommandButton>
        <CommandButton id="copy">Copy as YAML</CommandButton>
        <CommandButton id="duplicate">Duplicate</CommandButton>
        <CommandButton id="delete">Delete</CommandButton>
      </div>
    </>
  );
}

export function Inspector() {
  const view = useView();
  const { units: names, wire } = useSelection();
  const crowded = useUi(({ yaml, drawer }) => yaml || drawer === "operation");
  const selected = new Set(names);
  const units = view.units.filter((unit) => selected.has(unit.name));
  const wired = wire && view.units.find((unit) => unit.name === wire.unit)?.inputs[wire.input]?.includes(wire.from);

  let panel = view.readable && !crowded && <GraphPanel />;
  if (units.length > 1) panel = <SelectionPanel names={units.map((unit) => unit.name)} />;
  else if (units[0])
    panel = (
      <Boundary key={units[0].name} title="This unit cannot be shown">
        <UnitPanel unit={units[0]} />
      </Boundary>
    );
  else if (wired) panel = <WirePanel wire={wire} />;
  return (
    panel && (
      <aside className="inspector" aria-label="Inspector">
        {panel}
      </aside>
    )
  );
}
