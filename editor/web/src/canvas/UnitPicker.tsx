import { Command } from "cmdk";
import type { Port, UnitType } from "../api/catalogue";
import type { Op, Point } from "../api/graph";
import { addUnit } from "../state/actions";
import { byCategory } from "../state/catalogue";
import { attempt } from "../state/ui";
import { Choice, Picker } from "../ui/Picker";
import { TypeTile } from "../ui/TypeTile";
import { useOfferedTypes } from "./Palette";

interface Props {
  prompt: string;
  at: Point;
  /** If given, only types with such a port are offered, and the new unit is wired through it. */
  portOf?: (type: UnitType) => Port | undefined;
  wire?: (port: Port) => Op;
}

export function UnitPicker({ prompt, at, portOf, wire }: Props) {
  const types = useOfferedTypes().filter((type) => !portOf || portOf(type));
  const add = (type: UnitType) => {
    const port = portOf?.(type);
    attempt(addUnit(type.id, at, ...(port && wire ? [wire(port)] : [])));
  };
  return (
    <Picker prompt={prompt}>
      {byCategory(types).map(([category, types]) => (
        <Command.Group key={category} heading={category}>
          {types.map((type) => (
            <Choice key={type.id} name={`${type.title} ${type.id}`} keywords={[type.description]} onChoose={() => add(type)}>
              <TypeTile type={type} />
              <div className="grow">
                <div>{type.title}</div>
                <div className="help clip">{type.description}</div>
              </div>
            </Choice>
          ))}
        </Command.Group>
      ))}
    </Picker>
  );
}
