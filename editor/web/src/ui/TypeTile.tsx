import type { UnitType } from "../api/catalogue";
import { typeHue } from "../state/catalogue";
import { Icon } from "./Icon";

export function TypeTile({ type }: { type?: UnitType }) {
  return (
    <span className="tile" style={typeHue(type)}>
      <Icon id={type?.icon ?? "mdi:help"} />
    </span>
  );
}
