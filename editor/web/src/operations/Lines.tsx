import { useState } from "react";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";

const linesAtFirst = 12;

export function Lines({ icon, lines }: { icon: string; lines: string[] }) {
  const [all, setAll] = useState(false);
  if (!lines.length) return null;
  return (
    <ul className="lines">
      {(all ? lines : lines.slice(0, linesAtFirst)).map((line, index) => (
        <li key={index}>
          <Icon id={icon} />
          {line}
        </li>
      ))}
      {!all && lines.length > linesAtFirst && (
        <li>
          <Button tone="quiet" onClick={() => setAll(true)}>
            Show all {lines.length.toLocaleString("en")}
          </Button>
        </li>
      )}
    </ul>
  );
}
