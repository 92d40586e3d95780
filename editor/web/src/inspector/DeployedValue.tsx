import { useTrail } from "../state/files";
import { useStateVersion } from "../state/operation";
import { useStacks } from "../state/stacks";
import { count } from "../ui/format";
import { Spinner } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { masked, SecretBadge } from "../ui/SecretBadge";
import { useRemote } from "../ui/useRemote";

type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** What a closed list or object shows of itself. */
const glimpseOf = (value: Json[] | { [key: string]: Json }) =>
  Array.isArray(value)
    ? count(value.length, "item")
    : Object.values(value)
        .filter((item) => item && typeof item !== "object")
        .join(", ");

const mostEntries = 100;

function Entries({ value, depth }: { value: Json; depth: number }) {
  if (value === masked) return <SecretBadge />;
  if (value === null || typeof value !== "object") return <span>{value === "" ? '""' : String(value)}</span>;
  const entries = Object.entries(value);
  if (!entries.length) return <span className="muted">empty</span>;
  return (
    <ul>
      {entries.slice(0, mostEntries).map(([key, item]) => (
        <li key={key}>
          {item && typeof item === "object" && Object.keys(item).length ? (
            <details open={depth === 0 && entries.length < 20 && Object.keys(item).length < 8}>
              <summary className="muted clip">
                {key} <span className="glimpse">{glimpseOf(item)}</span>
              </summary>
              <Entries value={item} depth={depth + 1} />
            </details>
          ) : (
            <>
              <span className="muted">{key}: </span>
              <Entries value={item} depth={depth + 1} />
            </>
          )}
        </li>
      ))}
      {entries.length > mostEntries && <li className="muted">and {(entries.length - mostEntries).toLocaleString("en")} more</li>}
    </ul>
  );
}

function StackValue({ stack, from }: { stack: string; from: string }) {
  const through = useTrail((trail) => trail.parents).map((parent) => parent.instance);
  const { data, error } = useRemote<{ value?: Json; unused?: boolean }>(
    "deployed",
    { stack, through, from },
    { version: useStateVersion() },
  );
  if (error) return <Notice tone="error">{error}</Notice>;
  if (!data) {
    return (
      <p className="row muted">
        <Spinner /> Reading {stack}
      </p>
    );
  }
  if (data.unused)
    return (
      <p className="muted">
        Nothing used this in the last deployment, so {stack} has no value for it. Wire or export it, and deploy.
      </p>
    );
  if (data.value === undefined) return <p className="muted">This has not been deployed to {stack}.</p>;
  return (
    <div className="value">
      <Entries value={data.value} depth={0} />
    </div>
  );
}

export function DeployedValue({ from }: { from: string }) {
  const stack = useStacks((stacks) => stacks.current);
  return stack ? <StackValue stack={stack} from={from} /> : <p className="muted">There is no stack yet.</p>;
}
