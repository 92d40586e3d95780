import { useLayoutEffect } from "react";
import { ApiError, messageOf } from "../api/client";
import { FleetPage } from "../fleet/FleetPage";
import { HistoryPage } from "../operations/HistoryPage";
import { useSession } from "../state/session";
import { closeToast, useUi } from "../state/ui";
import { Button, IconButton } from "../ui/Button";
import { errorSentence } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Placeholder } from "../ui/Placeholder";
import { Banners } from "./Banners";
import { GraphPage } from "./GraphPage";
import { StatusBar } from "./StatusBar";
import { TopBar } from "./TopBar";
import { useKeyboard } from "./useKeyboard";

function Overlays() {
  const { dialog, toast } = useUi();
  return (
    <>
      {dialog}
      {toast && (
        <div className="toasts">
          <Notice tone={toast.tone} actions={<IconButton icon="mdi:close" label="Dismiss" onClick={closeToast} />}>
            {toast.tone === "error" ? errorSentence(toast.text) : toast.text}
          </Notice>
        </div>
      )}
    </>
  );
}

function Editor() {
  const page = useUi((ui) => ui.page);
  useKeyboard();
  return (
    <>
      <TopBar />
      <Banners />
      {page === "graph" && <GraphPage />}
      {page === "fleet" && <FleetPage />}
      {page === "history" && <HistoryPage />}
      <StatusBar />
      <Overlays />
    </>
  );
}

export function App() {
  const project = useSession((session) => session.project);
  const failure = useSession((session) => session.failure);
  const dark = useUi((ui) => ui.dark);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
  }, [dark]);

  if (failure instanceof ApiError && failure.status === 401) {
    return (
      <Placeholder icon="mdi:lock-outline" title="This page needs the editor's link">
        <p>
          Open the link that <code>metrostate edit</code> printed. It holds a token that is made anew at each start.
        </p>
      </Placeholder>
    );
  }
  if (failure) {
    return (
      <Placeholder icon="mdi:folder-alert-outline" title="The project cannot be opened" error={messageOf(failure)}>
        <Button onClick={() => location.reload()}>Try again</Button>
      </Placeholder>
    );
  }
  return project ? <Editor /> : <Placeholder title="Opening the project" />;
}
