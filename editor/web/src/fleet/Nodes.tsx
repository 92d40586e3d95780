import { useDeferredValue, useMemo, useState } from "react";
import type { Fleet, FleetNode, FleetUnits } from "../api/fleet";
import { count, matches } from "../ui/format";
import { Placeholder } from "../ui/Placeholder";
import { Search } from "../ui/Search";
import { ApprovalBar } from "./ApprovalBar";
import { NodeTable, stateNames } from "./NodeTable";

interface Props {
  fleet: Fleet;
  cluster: FleetUnits["clusters"][number];
  approval: FleetUnits["approval"];
}

const searchable = (node: FleetNode, leader: string) =>
  [
    node.id,
    stateNames[node.state],
    node.health,
    node.address,
    node.version,
    node.id === leader ? "leader" : "",
    ...node.roles,
    ...node.labels,
  ].join(" ");

export function Nodes({ fleet, cluster, approval }: Props) {
  const [typed, setTyped] = useState("");
  const [state, setState] = useState("");
  const [ticked, setTicked] = useState(new Set<string>());
  const query = useDeferredValue(typed);
  const shown = useMemo(
    () =>
      fleet.nodes.filter(
        (node) => (!state || node.state === state) && (!query || matches(searchable(node, fleet.leader), query)),
      ),
    [fleet, state, query],
  );
  const ids = fleet.nodes.filter((node) => node.state === "new" && ticked.has(node.id)).map((node) => node.id);
  return (
    <>
      <div className="row filters">
        <Search label="Filter by id, role, label, health or version" value={typed} onChange={setTyped} />
        <div className="chips grow" role="group" aria-label="State">
          {[["", "All"] as const, ...Object.entries(stateNames)].map(([key, name]) => (
            <button key={key} aria-pressed={key === state} onClick={() => setState(key)}>
              {name}
            </button>
          ))}
        </div>
        <span className="muted">{count(shown.length, "node")}</span>
      </div>
      {shown.length ? (
        <NodeTable nodes={shown} leader={fleet.leader} ticked={ticked} onTick={setTicked} />
      ) : (
        <Placeholder icon="mdi:filter-off-outline" title="No node matches" />
      )}
      {ids.length > 0 && <ApprovalBar ids={ids} cluster={cluster} approval={approval} />}
    </>
  );
}
