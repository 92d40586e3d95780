export interface FleetNode {
  id: string;
  state: "new" | "standby" | "up" | "decommissioned";
  health: string;
  roles: string[];
  address: string;
  version: string;
  /** Each as key=value. */
  labels: string[];
}

export interface Fleet {
  nodes: FleetNode[];
  leader: string;
  quorum: { voters: number; healthy: number; needed: number };
}

/** The units of a graph that the fleet view works with. The server knows them; the app does not. */
export interface FleetUnits {
  clusters: {
    /** The output that introduces the cluster. It is empty for the cluster that the environment names. */
    wire: string;
    /** The units that approve this cluster's nodes. */
    approvals: string[];
  }[];
  approval: { type: string; arg: string; input: string };
}
