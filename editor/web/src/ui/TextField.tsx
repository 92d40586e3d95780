interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
  type?: "password";
  placeholder?: string;
}

export function TextField({ label, onChange, ...rest }: Props) {
  return (
    <label className="text-field">
      {label}
      <input {...rest} autoComplete="off" spellCheck={false} onChange={(event) => onChange(event.target.value)} />
    </label>
  );
}
