import { useState } from "react";
import type { Resource } from "../api/operation";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { masked, SecretBadge } from "../ui/SecretBadge";
import { actionMark } from "./paint";

const shownAtFirst = 8;

function Side({ text, old }: { text?: string; old?: boolean }) {
  if (text === undefined) return <em className="muted">none</em>;
  if (text === masked) return <SecretBadge />;
  if (text === "[unknown]") return <em className="muted">known once deployed</em>;
  return old ? <del className="delete">{text}</del> : <ins className="create">{text}</ins>;
}

function Change({ before, after }: { before?: string; after?: string }) {
  // An entry with nothing in it, such as a node of a set, says all by its path.
  if ((before ?? "") + (after ?? "") === "{}") return <Side text={before ? "removed" : "added"} old={!!before} />;
  return (
    <>
      <Side text={before} old /> <span className="muted">→</span> <Side text={after} />
    </>
  );
}

function Differences({ name, values = [], moreValues = 0 }: Resource) {
  const [all, setAll] = useState(values.length <= shownAtFirst);
  return (
    <table className="differences" aria-label={`Changes to ${name}`}>
      <tbody>
        {values.slice(0, all ? undefined : shownAtFirst).map((value, index) => (
          <tr key={index}>
            <th scope="row">{value.path}</th>
            <td>
              <Change before={value.old} after={value.new} />
            </td>
          </tr>
        ))}
        {(!all || moreValues > 0) && (
          <tr>
            <td colSpan={2} className="muted">
              {all ? (
                `and ${moreValues.toLocaleString("en")} more`
              ) : (
                <Button tone="quiet" onClick={() => setAll(true)}>
                  Show {values.length - shownAtFirst} more
                </Button>
              )}
            </td>
          </tr>
        )}
      </tbody>
    </table>
  );
}

/** A resource with its old and new values or, if it has only drifted, the names of what differs. */
export function ResourceChange({ resource }: { resource: Resource }) {
  const { type, name, action, values } = resource;
  const properties = values ? [] : (resource.properties ?? []);
  const { tone, icon } = actionMark(action);
  return (
    <>
      <p className={`resource ${tone}`}>
        <Icon id={icon} />
        <span>
          {action} {type.split(":").at(-1)} <code>{name}</code>
          {properties.length > 0 && `: ${properties.slice(0, shownAtFirst).join(", ")}`}
          {properties.length > shownAtFirst && ` and ${properties.length - shownAtFirst} more`}
        </span>
      </p>
      {values && <Differences {...resource} />}
    </>
  );
}
