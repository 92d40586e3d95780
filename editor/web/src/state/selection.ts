import { create } from "zustand";

export interface Wire {
  from: string;
  unit: string;
  input: string;
}

export const useSelection = create<{ units: string[]; wire?: Wire }>(() => ({ units: [] }));

export const select = (units: string[]) => useSelection.setState({ units, wire: undefined });
export const selectWire = (wire: Wire) => useSelection.setState({ units: [], wire });
