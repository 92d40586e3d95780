import { lazy, Suspense } from "react";
import { Canvas } from "../canvas/Canvas";
import { Palette } from "../canvas/Palette";
import { Inspector } from "../inspector/Inspector";
import { OperationDrawer } from "../operations/OperationDrawer";
import { useDraft } from "../state/draft";
import { useUi } from "../state/ui";
import { Boundary } from "../ui/Boundary";
import { Placeholder } from "../ui/Placeholder";
import { ProblemsDrawer } from "./ProblemsDrawer";

const YamlView = lazy(() => import("../yaml/YamlView"));

export function GraphPage() {
  const palette = useUi((ui) => ui.palette);
  const yaml = useUi((ui) => ui.yaml);
  const drawer = useUi((ui) => ui.drawer);
  const path = useDraft((draft) => draft.path);
  return (
    <main className="workspace">
      {palette && <Palette />}
      <div className="stage">
        <div className="split" key={path}>
          <Canvas />
          {yaml && (
            <aside className="yaml" aria-label="YAML">
              <Boundary title="The YAML view cannot be shown">
                <Suspense fallback={<Placeholder title="Loading the YAML view" />}>
                  <YamlView />
                </Suspense>
              </Boundary>
            </aside>
          )}
        </div>
        {drawer === "problems" && <ProblemsDrawer />}
        {drawer === "operation" && <OperationDrawer />}
      </div>
      <Inspector />
    </main>
  );
}
