import { Handle, type NodeProps, Position } from "@xyflow/react";
import { memo } from "react";
import type { Port } from "../api/catalogue";
import { MarkBadge } from "../operations/MarkBadge";
import { useMark } from "../operations/paint";
import { describePort, hue } from "../state/catalogue";
import { Icon } from "../ui/Icon";
import { TypeTile } from "../ui/TypeTile";
import type { UnitNode } from "./model";
import { accepts, type Side, useLooseWire } from "./wiring";

function PortRow({ unit, port, side, wired }: { unit: string; port: Port; side: Side; wired: boolean }) {
  const light = useLooseWire(({ loose }) => {
    if (!loose || (loose.unit === unit && loose.side === side && loose.port.name === port.name)) return "";
    const full = side === "target" && wired && !port.multiple;
    return loose.side !== side && !full && !loose.barred.has(unit) && accepts(loose, port) ? "fits" : "dimmed";
  });
  return (
    <li
      className={`port ${side} ${light} ${wired ? "wired" : ""} ${port.multiple ? "multiple" : ""}`}
      style={hue(port.entity)}
      title={`${port.name}: ${describePort(port)}\n${port.description}`}
    >
      <div className="clip">{port.name}</div>
      <Handle id={port.name} type={side} position={side === "source" ? Position.Right : Position.Left} />
    </li>
  );
}

export const UnitCard = memo(function UnitCard({ id, data: { type, typeId, problems, wired, ghost } }: NodeProps<UnitNode>) {
  const mark = useMark(id);
  const rows = (ports: Port[] = [], side: Side) =>
    ports.map((port) => (
      <PortRow key={port.name} unit={id} port={port} side={side} wired={wired.includes(`${side} ${port.name}`)} />
    ));
  return (
    <div className={`unit ${problems.length ? "error" : (mark?.tone ?? "")} ${ghost ? "ghost" : ""}`}>
      <header>
        <TypeTile type={type} />
        <div className="grow">
          <strong className="clip">{id}</strong>
          <small className="clip">{type?.title ?? typeId}</small>
        </div>
      </header>
      <div className="ports">
        <ul>{rows(type?.inputs, "target")}</ul>
        <ul>{rows(type?.outputs, "source")}</ul>
      </div>
      <div className="unit-badges">
        {mark && <MarkBadge mark={mark} />}
        {problems.length > 0 && (
          <span className="badge error" title={problems.join("\n")}>
            <Icon id="mdi:alert-circle" />
            {problems.length}
          </span>
        )}
      </div>
    </div>
  );
});
