import type { Fleet } from "../api/fleet";
import { count } from "../ui/format";

function Card({ title, value, detail, tone = "" }: { title: string; value: string; detail: string; tone?: string }) {
  return (
    <div className={`card ${tone}`}>
      <dt>{title}</dt>
      <dd>
        <strong className="clip">{value}</strong>
        <small className="clip">{detail}</small>
      </dd>
    </div>
  );
}

export function Summary({ fleet: { nodes, quorum } }: { fleet: Fleet }) {
  const up = nodes.filter((node) => node.state === "up");
  const healthy = up.filter((node) => node.health === "healthy").length;
  const waiting = nodes.filter((node) => node.state === "new").length;
  const versions = [...Map.groupBy(up, (node) => node.version || "unknown")].sort((a, b) => b[1].length - a[1].length);
  const spare = quorum.healthy - quorum.needed;
  const figure = (n: number) => n.toLocaleString("en");
  return (
    <dl className="cards">
      <Card
        title="Healthy"
        value={`${figure(healthy)} of ${figure(up.length)}`}
        detail={`${count(nodes.length, "node")} in all`}
        tone={healthy < up.length ? "warning" : ""}
      />
      <Card
        title="Waiting"
        value={figure(waiting)}
        detail={waiting ? "Tick them to approve them" : "No node waits for approval"}
        tone={waiting ? "info" : ""}
      />
      <Card
        title="Quorum"
        value={`${quorum.healthy} of ${quorum.voters} healthy`}
        detail={`Needs ${quorum.needed}; can lose ${spare > 0 ? spare : "none"}`}
        tone={spare > 0 ? "" : "warning"}
      />
      <Card
        title="Version"
        value={versions[0]?.[0] ?? "None"}
        detail={versions.length > 1 ? `and ${count(versions.length - 1, "other")}` : "on every node that is up"}
      />
    </dl>
  );
}
