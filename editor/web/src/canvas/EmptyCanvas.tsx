import { runCommand } from "../shell/commands";
import { useDraft, useView } from "../state/draft";
import { showLine } from "../state/ui";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Placeholder } from "../ui/Placeholder";
import { describeProblem } from "./model";
import { useCamera } from "./useCamera";

export function SyntaxNotice() {
  const { readable, problems } = useView();
  const [problem] = problems;
  if (readable || !problem) return null;
  return (
    <Notice tone="error">
      Line {problem.line ?? 1}: {describeProblem(problem)}
    </Notice>
  );
}

export function EmptyCanvas() {
  const { path, present } = useDraft();
  const camera = useCamera();
  const [problem] = present.view.problems;
  if (!present.view.readable && problem) {
    const line = problem.line ?? 1;
    return (
      <Placeholder
        icon="mdi:file-alert-outline"
        title={`${path} cannot be read`}
        error={`Line ${line}: ${describeProblem(problem)}`}
      >
        <p>Nothing can be saved until this is fixed, here or in your own editor.</p>
        <Button icon="mdi:code-braces" onClick={() => showLine(line)}>
          Go to line {line}
        </Button>
      </Placeholder>
    );
  }
  return (
    <Placeholder icon="mdi:graph-outline" title="Start with a unit">
      <p>Drag one from the palette. Then pull a wire from one of its outputs to see what can follow it.</p>
      <Button tone="primary" icon="mdi:plus" onClick={() => runCommand("add", camera)}>
        Add the first unit
      </Button>
    </Placeholder>
  );
}
