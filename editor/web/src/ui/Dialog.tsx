import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { messageOf } from "../api/client";
import { closeDialog } from "../state/ui";
import { Button } from "./Button";
import { errorSentence } from "./format";
import { Spinner } from "./Icon";
import { Notice } from "./Notice";

export function Modal({ label, className = "", children }: { label: string; className?: string; children: ReactNode }) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector("input")?.select();
    return () => dialog?.close(); // Closing gives the focus back.
  }, []);
  return (
    <dialog
      ref={ref}
      className={className}
      aria-label={label}
      onCancel={closeDialog}
      onMouseDown={(event) => event.target === ref.current && closeDialog()}
    >
      {children}
    </dialog>
  );
}

interface Props {
  title: string;
  action: string;
  danger?: boolean;
  disabled?: boolean;
  /** The dialog stays open and shows the error if this fails. */
  onSubmit: () => Promise<unknown>;
  children: ReactNode;
}

export function FormDialog({ title, action, danger, disabled, onSubmit, children }: Props) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState("");
  const submit = () => {
    setBusy(true);
    onSubmit()
      .then(closeDialog, (cause) => setError(messageOf(cause)))
      .finally(() => setBusy(false));
  };
  return (
    <Modal label={title}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          submit();
        }}
      >
        <h2>{title}</h2>
        <div className="dialog-body">
          {children}
          {error && <Notice tone="error">{errorSentence(error)}</Notice>}
        </div>
        <footer>
          <Button onClick={closeDialog}>Cancel</Button>
          <Button type="submit" tone={danger ? "danger" : "primary"} disabled={disabled || busy}>
            {busy && <Spinner />}
            {action}
          </Button>
        </footer>
      </form>
    </Modal>
  );
}
