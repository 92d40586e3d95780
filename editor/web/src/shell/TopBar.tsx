import { Fragment, useEffect } from "react";
import logo from "../logo.svg";
import { StackControls } from "../operations/StackControls";
import { isDirty, useDraft } from "../state/draft";
import { returnTo, useTrail } from "../state/files";
import { useSession } from "../state/session";
import { attempt, type Page, useUi } from "../state/ui";
import { sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import { CommandButton } from "./CommandButton";

const pages: [Page, string][] = [
  ["graph", "mdi:graph-outline"],
  ["fleet", "mdi:server"],
  ["history", "mdi:history"],
];

function Crumbs() {
  const project = useSession((session) => session.project);
  const { parents } = useTrail();
  const path = useDraft((draft) => draft.path);
  const dirty = useDraft(isDirty);
  useEffect(() => {
    document.title = `${dirty ? "• " : ""}${project} – metrostate`;
  }, [project, dirty]);
  return (
    <nav className="row crumbs" aria-label="Files">
      <img src={logo} alt="metrostate" />
      <h1 className="clip">{project}</h1>
      {parents.map((parent, depth) => (
        <Fragment key={parent.path}>
          <Icon id="mdi:chevron-right" />
          <button className="muted clip" onClick={() => attempt(returnTo(depth))}>
            {parent.path}
          </button>
        </Fragment>
      ))}
      <Icon id="mdi:chevron-right" />
      <span className="clip">{path}</span>
      {dirty && <span className="badge warning">Unsaved</span>}
    </nav>
  );
}

export function TopBar() {
  const current = useUi((ui) => ui.page);
  const dirty = useDraft(isDirty);
  return (
    <header className="topbar">
      <Crumbs />
      <nav className="tabs" aria-label="Views">
        {pages.map(([page, icon]) => (
          <button key={page} aria-pressed={page === current} onClick={() => useUi.setState({ page })}>
            <Icon id={icon} />
            {sentence(page)}
          </button>
        ))}
      </nav>
      <div className="row">
        <CommandButton id="save" disabled={!dirty}>
          Save
        </CommandButton>
        <span className="divider" />
        <StackControls />
        <span className="divider" />
        <CommandButton id="theme" />
      </div>
    </header>
  );
}
