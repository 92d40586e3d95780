import { useState } from "react";
import type { Fleet, FleetUnits } from "../api/fleet";
import { splitWire } from "../api/graph";
import { useDraft } from "../state/draft";
import { useTrail } from "../state/files";
import { useStacks } from "../state/stacks";
import { Notice } from "../ui/Notice";
import { Placeholder } from "../ui/Placeholder";
import { useRemote } from "../ui/useRemote";
import { Nodes } from "./Nodes";
import { Summary } from "./Summary";

const pollInterval = 2000;

function Cluster({ units, cluster }: { units: FleetUnits; cluster: FleetUnits["clusters"][number] }) {
  const { path, present } = useDraft();
  const through = useTrail((trail) => trail.parents).map((parent) => parent.instance);
  const stack = useStacks((stacks) => stacks.current);
  const { data, error } = useRemote<Fleet>(
    "fleet",
    { path, text: present.text, through, from: cluster.wire, stack },
    { interval: pollInterval },
  );
  if (!data && error) {
    return (
      <Placeholder icon="mdi:server-off" title="The cluster cannot be reached" error={error}>
        <p>The editor keeps trying.</p>
      </Placeholder>
    );
  }
  if (!data) return <Placeholder title="Connecting to the cluster" />;
  return (
    <>
      {error && <Notice tone="warning">This is the last answer that the cluster gave. Now: {error}</Notice>}
      <Summary fleet={data} />
      <Nodes fleet={data} cluster={cluster} approval={units.approval} />
    </>
  );
}

export function FleetPage() {
  const { path, present } = useDraft();
  const { data, error } = useRemote<FleetUnits>("fleet/units", { path, text: present.text });
  const [chosen, setChosen] = useState("");
  if (error) return <Placeholder icon="mdi:server-off" title="The fleet cannot be shown" error={error} />;
  if (!data) return <Placeholder title="Connecting to the cluster" />;
  const cluster = data.clusters.find(({ wire }) => wire === chosen) ?? data.clusters[0];
  if (!cluster) {
    return (
      <Placeholder icon="mdi:server" title="This graph has no cluster yet">
        <p>Add a unit that connects to a Metropolis cluster, and its nodes will be listed here.</p>
      </Placeholder>
    );
  }
  return (
    <main className="page">
      <div className="row">
        <h2 className="page-title grow">Nodes of {splitWire(cluster.wire)[0] || "the cluster in METROPOLIS_ENDPOINTS"}</h2>
        {data.clusters.length > 1 && (
          <select aria-label="Cluster" value={cluster.wire} onChange={(event) => setChosen(event.target.value)}>
            {data.clusters.map(({ wire }) => (
              <option key={wire} value={wire}>
                {splitWire(wire)[0]}
              </option>
            ))}
          </select>
        )}
      </div>
      <Cluster key={cluster.wire} units={data} cluster={cluster} />
    </main>
  );
}
