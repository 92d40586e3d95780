import { useState } from "react";
import type { Port } from "../api/catalogue";
import { Field } from "../form/Field";
import { useView } from "../state/draft";
import { openDialog } from "../state/ui";
import { IconButton } from "../ui/Button";
import { DeployedValue } from "./DeployedValue";
import { ExportDialog } from "./dialogs";
import { PortLabel } from "./InputField";

export function OutputField({ unit, port }: { unit: string; port: Port }) {
  const [shown, setShown] = useState(false);
  const from = `${unit}.${port.name}`;
  const exported = Object.entries(useView().outputs).filter(([, wire]) => wire === from);
  const tools = (
    <>
      {exported.length > 0 && <span className="badge neutral">exported as {exported.map(([name]) => name).join(", ")}</span>}
      <IconButton
        icon="mdi:eye-outline"
        label={`Show the deployed ${port.name}`}
        aria-pressed={shown}
        onClick={() => setShown(!shown)}
      />
      <IconButton
        icon="mdi:export"
        label={`Export ${port.name}`}
        onClick={() => openDialog(<ExportDialog from={from} port={port.name} />)}
      />
    </>
  );
  return (
    <Field label={<PortLabel port={port} />} help={port.description} errors={[]} tools={tools}>
      {shown && <DeployedValue from={from} />}
    </Field>
  );
}
