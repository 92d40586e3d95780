import { create } from "zustand";
import type { Catalogue, Port, UnitType } from "../api/catalogue";
import { call } from "../api/client";
import type { View } from "../api/graph";

export const useCatalogue = create<Catalogue & { libraries?: string }>(() => ({ units: [], entities: [] }));

/** Fetches the catalogue unless it is already the one for a file's libraries. */
export async function loadCatalogue(path: string, text: string, view: View) {
  const libraries = view.libraries.join();
  if (libraries === useCatalogue.getState().libraries) return;
  useCatalogue.setState({ ...(await call<Catalogue>("catalogue", { path, text })), libraries });
}

export const findType = (id: string, view: View): UnitType | undefined =>
  useCatalogue.getState().units.find((type) => type.id === id) ?? view.composites.find((type) => type.id === id);

export const entityColor = (id?: string) =>
  useCatalogue.getState().entities.find((entity) => entity.id === id)?.color ?? "#8b93a7";

/** The style that colours an element by an entity. */
export const hue = (entity?: string) => ({ "--hue": entityColor(entity) }) as React.CSSProperties;

/** A unit takes the colour of what it chiefly gives. */
export const typeHue = (type?: UnitType) => hue(type?.outputs[0]?.entity);

/** Whether to offer a wire between two ports. The server decides whether it is allowed. */
export const fits = (output: Port, input: Port) => output.entity === input.entity && (input.multiple || !output.multiple);

export const describePort = (port: Port) => (port.multiple ? `list of ${port.entity}` : port.entity);

export const byCategory = (types: UnitType[]) => [...Map.groupBy(types, (type) => type.category)];
