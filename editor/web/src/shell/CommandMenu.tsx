import { Command } from "cmdk";
import { useCamera } from "../canvas/useCamera";
import { findType } from "../state/catalogue";
import { useView } from "../state/draft";
import { select } from "../state/selection";
import { useUi } from "../state/ui";
import { Icon } from "../ui/Icon";
import { Choice, Picker } from "../ui/Picker";
import { commandIds, commands, isAvailable, runCommand, shortcutOf } from "./commands";

export function CommandMenu() {
  const camera = useCamera();
  const view = useView();
  const goTo = (name: string) => {
    useUi.setState({ page: "graph" });
    select([name]);
  };
  return (
    <Picker prompt="Run a command, or go to a unit">
      <Command.Group heading="Commands">
        {commandIds.slice(1).map((id) => (
          <Choice key={id} name={commands[id].title} disabled={!isAvailable(id)} onChoose={() => runCommand(id, camera)}>
            <Icon id={commands[id].icon} />
            <span className="grow">{commands[id].title}</span>
            {shortcutOf(id) && <kbd>{shortcutOf(id)}</kbd>}
          </Choice>
        ))}
      </Command.Group>
      <Command.Group heading="Units">
        {view.units.map(({ name, type }) => (
          <Choice key={name} name={`${name} ${type}`} onChoose={() => goTo(name)}>
            <Icon id={findType(type, view)?.icon ?? ""} />
            <span className="grow">{name}</span>
            <span className="help">{type}</span>
          </Choice>
        ))}
      </Command.Group>
    </Picker>
  );
}
