import { Icon } from "../ui/Icon";
import type { Mark } from "./paint";

export function MarkBadge({ mark }: { mark: Mark }) {
  return (
    <span className={`badge ${mark.tone}`}>
      <Icon id={mark.icon} className={mark.tone === "running" ? "spin" : ""} />
      {mark.text}
    </span>
  );
}
