import type { ReactNode } from "react";

interface Props {
  id?: string;
  label: ReactNode;
  required?: boolean;
  help?: string;
  errors: string[];
  tools?: ReactNode;
  children: ReactNode;
}

/** The frame of an arg, a secret or a port. */
export function Field({ id, label, required, help, errors, tools, children }: Props) {
  return (
    <div className="field">
      <div className="field-head">
        <label htmlFor={id} className="row">
          {label}
        </label>
        <small className="grow">{required && "required"}</small>
        {tools}
      </div>
      {children}
      {errors.map((error) => (
        <p key={error} className="field-error" role="alert">
          {error}
        </p>
      ))}
      {help && <p className="help">{help}</p>}
    </div>
  );
}
