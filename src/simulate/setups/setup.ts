import type { KubeObject } from "../../api/core/meta.ts";
import type { SetupName } from "../result.ts";
import type { MachinePoolShape } from "../scenario/scenario.ts";

export interface SizedPool {
  readonly shape: MachinePoolShape;
  /** Machines at the beginning, by zone. */
  readonly sizes: ReadonlyMap<string, number>;
}

/** One way to give a scenario's pods nodes. */
export interface Setup {
  readonly name: SetupName;
  readonly title: string;
  readonly assumptions: readonly string[];
  /** What the cluster holds at the beginning. */
  readonly objects: readonly KubeObject[];
  readonly machinePools: readonly SizedPool[];
  readonly autoscaler?: "Tenon" | "ClusterAutoscaler";
}

export function evenly(shape: MachinePoolShape, count: number): SizedPool {
  const { zones } = shape;
  return { shape, sizes: new Map(zones.map((zone, index) => [zone, Math.ceil((count - index) / zones.length) + 0])) };
}
