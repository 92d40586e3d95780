import type { ReactNode } from "react";
import { Icon } from "./Icon";

const icons = { error: "mdi:alert-circle-outline", warning: "mdi:alert-outline", info: "mdi:information-outline" };
export type Tone = keyof typeof icons;

export function Notice({ tone, children, actions }: { tone: Tone; children: ReactNode; actions?: ReactNode }) {
  return (
    <div className={`notice ${tone}`} role={tone === "info" ? "status" : "alert"}>
      <Icon id={icons[tone]} />
      <div>{children}</div>
      {actions}
    </div>
  );
}
