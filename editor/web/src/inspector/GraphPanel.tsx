import { commands, shortcutOf } from "../shell/commands";
import { edit, useDraft } from "../state/draft";
import { attempt } from "../state/ui";
import { IconButton } from "../ui/Button";
import { count } from "../ui/format";
import { Section } from "../ui/Section";
import { Declarations } from "./Declarations";
import { PanelHeader } from "./PanelHeader";

const firstCommands = ["add", "next", "settings", "layout", "yaml", "preview", "menu"] as const;

export function GraphPanel() {
  const { path, present } = useDraft();
  const outputs = Object.entries(present.view.outputs);
  return (
    <>
      <PanelHeader icon="mdi:graph-outline" title={path} subtitle={count(present.view.units.length, "unit")} />
      <Declarations />
      <Section title="Outputs">
        <div className="field">
          {outputs.map(([name, from]) => (
            <div key={name} className="row wire-row">
              <code className="grow clip">
                {name} <span className="muted">← {from}</span>
              </code>
              <IconButton
                icon="mdi:close"
                label={`Remove the output ${name}`}
                onClick={() => attempt(edit({ op: "clearOutput", name }))}
              />
            </div>
          ))}
          <p className="help">{!outputs.length && "None yet. "}Select a unit to export one of its outputs.</p>
        </div>
      </Section>
      <Section title="Shortcuts">
        <dl className="shortcuts">
          {firstCommands.map((id) => [
            <dt key={id}>{commands[id].title}</dt>,
            <dd key={`${id} keys`}>
              <kbd>{shortcutOf(id)}</kbd>
            </dd>,
          ])}
          <dt>Pan</dt>
          <dd>Scroll, or Space and drag</dd>
          <dt>Zoom</dt>
          <dd>Pinch, or Ctrl and scroll</dd>
        </dl>
      </Section>
    </>
  );
}
