import { Command } from "cmdk";
import type { ReactNode } from "react";
import { closeDialog } from "../state/ui";
import { Modal } from "./Dialog";
import { matches } from "./format";

/** A match in the name ranks above one in the keywords. */
const rank = (name: string, query: string, keywords: string[] = []) =>
  matches(name, query) ? 1 : Number(matches([name, ...keywords].join(" "), query)) / 2;

export function Picker({ prompt, children }: { prompt: string; children: ReactNode }) {
  return (
    <Modal label={prompt} className="picker">
      <Command label={prompt} filter={rank} loop>
        <Command.Input placeholder={`${prompt}…`} />
        <Command.List>
          <Command.Empty>Nothing matches.</Command.Empty>
          {children}
        </Command.List>
      </Command>
    </Modal>
  );
}

export function Choice(props: {
  name: string;
  keywords?: string[];
  disabled?: boolean;
  onChoose: () => void;
  children: ReactNode;
}) {
  const choose = () => {
    closeDialog();
    props.onChoose();
  };
  return (
    <Command.Item value={props.name} keywords={props.keywords} disabled={props.disabled} onSelect={choose}>
      {props.children}
    </Command.Item>
  );
}
