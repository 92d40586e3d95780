import { useReactFlow, useStoreApi } from "@xyflow/react";
import { useMemo } from "react";
import type { Point } from "../api/graph";
import { unitWidth } from "./geometry";

export const fitOptions = { padding: 0.06, minZoom: 0.4, maxZoom: 1 };

export function useCamera() {
  const flow = useReactFlow();
  const store = useStoreApi();
  return useMemo(
    () => ({
      /** Where a new unit would be in the middle of the view. */
      centre(): Point {
        const { width, height, transform } = store.getState();
        const [x, y, zoom] = transform;
        return { x: (width / 2 - x) / zoom - unitWidth / 2, y: (height / 2 - y) / zoom - 80 };
      },
      fit: () => void flow.fitView({ ...fitOptions, minZoom: 0.1, duration: 200 }),
      /** Fits the graph once the canvas has its new size, unless that would make it illegible. It returns a way to cancel. */
      refit() {
        const timer = setTimeout(() => {
          const { width, height } = store.getState();
          const bounds = flow.getNodesBounds(flow.getNodes());
          const legible = bounds.width > 0 && Math.min(width / bounds.width, height / bounds.height) > fitOptions.minZoom;
          if (legible) void flow.fitView({ ...fitOptions, duration: 200 });
        }, 60);
        return () => clearTimeout(timer);
      },
      zoomIn: () => void flow.zoomIn({ duration: 120 }),
      zoomOut: () => void flow.zoomOut({ duration: 120 }),
      /** Brings a unit into view, if any of it is outside. */
      reveal(name: string) {
        const { width, height, transform, nodeLookup } = store.getState();
        const node = nodeLookup.get(name);
        if (!node || !width) return;
        const [x, y, zoom] = transform;
        const [left, top, size] = [node.position.x * zoom + x, node.position.y * zoom + y, node.height ?? 0];
        if (left >= 0 && top >= 0 && left + unitWidth * zoom <= width && top + size * zoom <= height) return;
        void flow.setCenter(node.position.x + unitWidth / 2, node.position.y + size / 2, {
          zoom,
          duration: 200,
          interpolate: "linear",
        });
      },
    }),
    [flow, store],
  );
}

export type Camera = ReturnType<typeof useCamera>;
