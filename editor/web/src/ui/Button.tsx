import type { ComponentProps } from "react";
import { Icon } from "./Icon";

type Props = ComponentProps<"button"> & { icon?: string; tone?: "primary" | "danger" | "quiet" };

export function Button({ icon, tone, children, ...rest }: Props) {
  return (
    <button type="button" className={`button ${tone ?? ""}`} {...rest}>
      {icon && <Icon id={icon} />}
      {children}
    </button>
  );
}

export function IconButton({ icon, label, ...rest }: ComponentProps<"button"> & { icon: string; label: string }) {
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} {...rest}>
      <Icon id={icon} />
    </button>
  );
}
