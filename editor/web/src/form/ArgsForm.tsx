import type { RJSFSchema } from "@rjsf/utils";
import { useRef } from "react";
import type { Unit, Value } from "../api/graph";
import { afterTyping, commit, evaluate } from "../state/draft";
import { changes, prune } from "./changes";
import { SchemaForm } from "./SchemaForm";

const top: string[] = [];

export function ArgsForm({ unit, schema }: { unit: Unit; schema: RJSFSchema }) {
  // Only what the user changes in the form is written, however the rest is spelt in the file.
  const written = useRef(prune(unit.args) ?? {});
  const onChange = (args: Value = {}) => {
    const author = `${unit.name} ${document.activeElement?.id || document.activeElement?.ariaLabel}`;
    afterTyping(author, async ({ path, present }) => {
      const edited = await evaluate(path, present.text, changes(unit.name, [], written.current, args));
      written.current = args;
      commit({ ...present, ...edited }, author);
    });
  };
  return <SchemaForm schema={schema} prefix={top} initial={unit.args} onChange={onChange} />;
}
