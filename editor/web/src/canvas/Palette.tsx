import { useState } from "react";
import { addUnit } from "../state/actions";
import { byCategory, useCatalogue } from "../state/catalogue";
import { useView } from "../state/draft";
import { attempt } from "../state/ui";
import { matches } from "../ui/format";
import { Search } from "../ui/Search";
import { TypeTile } from "../ui/TypeTile";
import { useCamera } from "./useCamera";

export const draggedType = "application/x-metrostate-unit";

export const useOfferedTypes = () => [...useCatalogue().units, ...useView().composites];

export function Palette() {
  const [query, setQuery] = useState("");
  const { readable } = useView();
  const camera = useCamera();
  const types = useOfferedTypes().filter((type) => matches(`${type.title} ${type.id} ${type.category}`, query));
  return (
    <aside className="palette" aria-label="Palette">
      <Search label="Search units" value={query} onChange={setQuery} />
      <nav>
        {byCategory(types).map(([category, types]) => (
          <details key={category} open>
            <summary>{category}</summary>
            {types.map((type) => (
              <button
                key={type.id}
                title={type.description}
                disabled={!readable}
                draggable
                onDragStart={(event) => event.dataTransfer.setData(draggedType, type.id)}
                onClick={() => attempt(addUnit(type.id, camera.centre()))}
              >
                <TypeTile type={type} />
                <span className="clip">{type.title}</span>
              </button>
            ))}
          </details>
        ))}
        {!types.length && <p className="muted">No unit matches.</p>}
      </nav>
    </aside>
  );
}
