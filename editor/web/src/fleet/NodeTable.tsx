import { useVirtualizer } from "@tanstack/react-virtual";
import { useRef } from "react";
import type { FleetNode } from "../api/fleet";
import { sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Head } from "../ui/Table";

export const stateNames = { new: "Waiting", standby: "Standby", up: "Up", decommissioned: "Decommissioned" };
const stateTones = { new: "info", standby: "warning", up: "good", decommissioned: "neutral" };
const healthTones: Record<string, string> = { healthy: "good", unknown: "neutral" };
const rowHeight = 40;

function Tags({ texts }: { texts: string[] }) {
  return (
    <span role="cell" title={texts.join("\n")}>
      {texts.map((text) => (
        <span key={text} className="tag">
          {text}
        </span>
      ))}
    </span>
  );
}

function Cells({ node, leader }: { node: FleetNode; leader: boolean }) {
  return (
    <>
      <code role="cell">{node.id}</code>
      <span role="cell">
        <span className={`badge ${stateTones[node.state]}`}>{stateNames[node.state]}</span>
        {leader && (
          <span className="badge warning">
            <Icon id="mdi:crown-outline" />
            Leader
          </span>
        )}
      </span>
      <span role="cell" className={healthTones[node.health] ?? "error"}>
        <span className="dot" />
        {sentence(node.health.replaceAll(/[-_]/g, " "))}
      </span>
      <Tags texts={node.roles.map((role) => role.replace(/^Kubernetes|Member$/, ""))} />
      <code role="cell">{node.address}</code>
      <span role="cell" title={node.version}>
        {node.version}
      </span>
      <Tags texts={node.labels} />
    </>
  );
}

interface Props {
  nodes: FleetNode[];
  leader: string;
  ticked: Set<string>;
  onTick: (ticked: Set<string>) => void;
}

export function NodeTable({ nodes, leader, ticked, onTick }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: nodes.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 8,
  });
  const box = (label: string, ids: string[]) => {
    const checked = ids.every((id) => ticked.has(id));
    const toggle = () => onTick(checked ? ticked.difference(new Set(ids)) : ticked.union(new Set(ids)));
    return ids.length > 0 && <input type="checkbox" aria-label={label} checked={checked} onChange={toggle} />;
  };
  const waiting = nodes.filter((node) => node.state === "new").map((node) => node.id);
  return (
    <div
      ref={scroller}
      className="table fleet-table"
      role="table"
      aria-label="Nodes"
      aria-rowcount={nodes.length + 1}
      tabIndex={0}
    >
      <Head
        columns={[box("Tick all waiting nodes", waiting), "Node", "State", "Health", "Roles", "Address", "Version", "Labels"]}
      />
      <div role="rowgroup" style={{ height: rows.getTotalSize() }}>
        {rows.getVirtualItems().map(({ index, start }) => {
          const node = nodes[index]!;
          return (
            <div key={node.id} role="row" aria-rowindex={index + 2} style={{ top: start }}>
              <span role="cell">{box(`Tick ${node.id}`, node.state === "new" ? [node.id] : [])}</span>
              <Cells node={node} leader={node.id === leader} />
            </div>
          );
        })}
      </div>
    </div>
  );
}
