import type { Problem } from "../api/graph";
import { describeProblem, ownerOf } from "../canvas/model";
import { useDraft } from "../state/draft";
import { select } from "../state/selection";
import { showLine, useUi } from "../state/ui";
import { IconButton } from "../ui/Button";
import { Icon } from "../ui/Icon";

export function ProblemsDrawer() {
  const { path, present } = useDraft();
  const { problems, units } = present.view;
  const goTo = (problem: Problem) => {
    const unit = ownerOf(problem.unit ?? "", new Set(units.map(({ name }) => name)));
    if (unit) select([unit]);
    if (problem.file === path && (!unit || useUi.getState().yaml)) showLine(problem.line ?? 1);
  };
  return (
    <section className="drawer" aria-label="Problems">
      <header className="panel-header">
        <h2 className="grow">Problems</h2>
        <IconButton icon="mdi:close" label="Close" onClick={() => useUi.setState({ drawer: undefined })} />
      </header>
      <ul className="problems">
        {problems.map((problem, index) => (
          <li key={index}>
            <button onClick={() => goTo(problem)}>
              <Icon id="mdi:alert-circle-outline" />
              <span className="grow">
                <strong>{problem.unit}</strong> {describeProblem(problem)}
              </span>
              <code className="muted">
                {problem.file}:{problem.line ?? 1}
              </code>
            </button>
          </li>
        ))}
        {!problems.length && <li className="intro muted">The graph is valid. References get their values in a preview.</li>}
      </ul>
    </section>
  );
}
