import { useState } from "react";
import type { Operation } from "../api/operation";
import { startOperation } from "../state/operation";
import { createStack } from "../state/stacks";
import { attempt } from "../state/ui";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/TextField";
import { Report } from "./Report";

export function NewStackDialog({ then }: { then?: (stack: string) => unknown }) {
  const [typed, setTyped] = useState("");
  const name = typed.trim();
  const create = async () => {
    await createStack(name);
    setTimeout(() => attempt(Promise.resolve(then?.(name)))); // Once this dialog has closed, as another may follow.
  };
  return (
    <FormDialog title="New stack" action="Create" disabled={!name} onSubmit={create}>
      <p>
        A stack is one deployment of the graph, with its own config and state, in the Pulumi backend that you are logged in to.
      </p>
      <TextField label="Name" placeholder="staging" value={typed} onChange={setTyped} />
    </FormDialog>
  );
}

export function ConfirmDialog({ preview }: { preview: Operation }) {
  const { stack, id, report } = preview;
  const deletes = report.units.some((unit) => unit.action === "delete");
  return (
    <FormDialog
      title={`Deploy to ${stack}?`}
      action={`Deploy to ${stack}`}
      danger={deletes}
      onSubmit={() => startOperation({ kind: "up", stack, preview: id })}
    >
      <p>{report.result === "unchanged" ? "The preview found nothing to change." : "The preview found these changes."}</p>
      <Report operation={preview} />
    </FormDialog>
  );
}

export function DestroyDialog({ stack }: { stack: string }) {
  const [typed, setTyped] = useState("");
  const confirm = typed.trim();
  return (
    <FormDialog
      title={`Destroy ${stack}?`}
      action="Destroy"
      danger
      disabled={confirm !== stack}
      onSubmit={() => startOperation({ kind: "destroy", stack, confirm })}
    >
      <p>
        This deletes what the stack has made, such as its DNS records, labels and Kubernetes objects. Nodes stay in the cluster
        and keep their roles.
      </p>
      <TextField label={`Type ${stack} to confirm`} value={typed} onChange={setTyped} />
    </FormDialog>
  );
}
