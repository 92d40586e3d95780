import { headline } from "../operations/paint";
import { useView } from "../state/draft";
import { useOperation } from "../state/operation";
import { useUi } from "../state/ui";
import { useCamera } from "../canvas/useCamera";
import { count } from "../ui/format";
import { Icon } from "../ui/Icon";
import { runCommand, shortcutOf } from "./commands";

function OperationStatus() {
  const operation = useOperation((state) => state.operation);
  if (!operation) return null;
  const { text, tone } = headline(operation);
  const show = () => {
    useOperation.setState({ dismissed: undefined });
    useUi.setState({ page: "graph", drawer: "operation" });
  };
  return (
    <button className={`row ${tone}`} onClick={show}>
      <span className="dot" />
      {operation.stack}: {text}
    </button>
  );
}

export function StatusBar() {
  const { problems, units } = useView();
  const camera = useCamera();
  const toggle = () =>
    useUi.setState(({ drawer }) => ({ page: "graph", drawer: drawer === "problems" ? undefined : "problems" }));
  return (
    <footer className="statusbar">
      <button className={`row ${problems.length ? "error" : "good"}`} onClick={toggle}>
        <Icon id={problems.length ? "mdi:alert-circle" : "mdi:check-circle-outline"} />
        {problems.length ? count(problems.length, "problem") : "No problems"}
      </button>
      <span>{count(units.length, "unit")}</span>
      <OperationStatus />
      <span className="grow" />
      <button className="row" onClick={() => runCommand("menu", camera)}>
        Commands <kbd>{shortcutOf("menu")}</kbd>
      </button>
    </footer>
  );
}
