// Dragging a wire from a port.
import type { Connection, FinalConnectionState, OnConnectStartParams } from "@xyflow/react";
import { create } from "zustand";
import type { Port } from "../api/catalogue";
import { newUnit, type Op, type Point } from "../api/graph";
import { fits } from "../state/catalogue";
import { currentView, edit } from "../state/draft";
import { attempt, openDialog, toast } from "../state/ui";
import { portY, typesByName, unitWidth } from "./geometry";
import { UnitPicker } from "./UnitPicker";
import { reach } from "./wires";

export type Side = "source" | "target";

export interface Loose {
  unit: string;
  port: Port;
  side: Side;
  /** The units that would close a cycle. */
  barred: Set<string>;
}

export const useLooseWire = create<{ loose?: Loose }>(() => ({}));

export const accepts = (loose: Loose, port: Port) => (loose.side === "source" ? fits(loose.port, port) : fits(port, loose.port));

export function pickUp(_: unknown, { nodeId: unit, handleId, handleType: side }: OnConnectStartParams) {
  if (!unit || !side) return;
  const view = currentView();
  const type = typesByName(view).get(unit);
  const port = type?.[side === "source" ? "outputs" : "inputs"].find((port) => port.name === handleId);
  if (port)
    useLooseWire.setState({
      loose: { unit, port, side, barred: reach(view, unit, side === "source" ? "upstream" : "downstream") },
    });
}

export const connect = ({ source, sourceHandle, target, targetHandle }: Connection) =>
  attempt(edit({ op: "connect", wire: `${source}.${sourceHandle}`, unit: target, name: targetHandle ?? "" }));

function wireTo(loose: Loose, unit: string, port: Port): Op {
  return loose.side === "source"
    ? { op: "connect", wire: `${loose.unit}.${loose.port.name}`, unit, name: port.name }
    : { op: "connect", wire: `${unit}.${port.name}`, unit: loose.unit, name: loose.port.name };
}

const farSide = (loose: Loose) => (loose.side === "source" ? "inputs" : "outputs");

/** Ends a drag. On a unit's body the wire takes the first port that fits, and on empty canvas it offers new units. */
export function drop(state: FinalConnectionState, under: Element | null, at: Point) {
  const { loose } = useLooseWire.getState();
  useLooseWire.setState({ loose: undefined });
  if (!loose || state.isValid) return;
  const unit = under?.closest<HTMLElement>(".react-flow__node")?.dataset.id;
  if (unit === loose.unit) return;
  if (unit) {
    const port = typesByName(currentView())
      .get(unit)
      ?.[farSide(loose)].find((port) => accepts(loose, port));
    if (port) attempt(edit(wireTo(loose, unit, port)));
    else
      toast(
        "error",
        `None of the ${farSide(loose)} of ${unit} fits ${loose.unit}.${loose.port.name}, which is ${loose.port.entity}.`,
      );
  } else if (under?.closest(".react-flow__pane")) {
    openDialog(
      <UnitPicker
        prompt={`Add a unit that ${loose.side === "source" ? "takes" : "gives"} ${loose.port.entity}`}
        at={{ x: at.x - (loose.side === "source" ? 0 : unitWidth), y: at.y - portY(0) }}
        portOf={(type) => type[farSide(loose)].find((port) => accepts(loose, port))}
        wire={(port) => wireTo(loose, newUnit, port)}
      />,
    );
  }
}
