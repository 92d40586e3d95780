import { useState } from "react";
import { freeName, makeComposite, rename } from "../state/actions";
import { currentView, edit } from "../state/draft";
import { FormDialog } from "../ui/Dialog";
import { count } from "../ui/format";
import { TextField } from "../ui/TextField";

export function RenameDialog({ unit }: { unit: string }) {
  const [typed, setTyped] = useState(unit);
  const name = typed.trim();
  return (
    <FormDialog title={`Rename ${unit}`} action="Rename" disabled={!name || name === unit} onSubmit={() => rename(unit, name)}>
      <p>
        Its wires follow it. The old name is kept as <code>renamedFrom</code>, so nothing that is deployed is replaced.
      </p>
      <TextField label="New name" value={typed} onChange={setTyped} />
    </FormDialog>
  );
}

export function CompositeDialog({ units }: { units: string[] }) {
  const [name, setName] = useState(() =>
    freeName(
      "group",
      currentView().units.map((unit) => unit.name),
    ),
  );
  const [typedFile, setFile] = useState("");
  const file = typedFile.trim() || `${name.trim()}.yaml`;
  return (
    <FormDialog
      title={`Make a composite of ${count(units.length, "unit")}`}
      action="Make the composite"
      disabled={!name.trim()}
      onSubmit={() => makeComposite(units, name.trim(), file)}
    >
      <p>
        The selection moves to a new file, which is written now, and one unit takes its place. Nothing that is deployed is
        replaced.
      </p>
      <TextField label="Name" value={name} onChange={setName} />
      <TextField label="File" value={typedFile} placeholder={file} onChange={setFile} />
    </FormDialog>
  );
}

export function ExportDialog({ from, port }: { from: string; port: string }) {
  const taken = Object.keys(currentView().outputs);
  const [typed, setTyped] = useState(freeName(port, taken));
  const name = typed.trim();
  return (
    <FormDialog
      title={`Export ${from}`}
      action={taken.includes(name) ? "Replace the output" : "Export"}
      disabled={!name}
      onSubmit={() => edit({ op: "setOutput", name, wire: from })}
    >
      <p>It becomes an output of the stack or, in a composite, of the composite.</p>
      <TextField label="Name of the output" value={typed} onChange={setTyped} />
    </FormDialog>
  );
}
