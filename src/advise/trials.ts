import type { KubeObject } from "../api/core/meta.ts";
import { CAPACITY_TYPE_LABEL } from "../api/names.ts";
import { schedule } from "../decide/schedule.ts";
import type { NodePool } from "../model/node-pool.ts";
import type { Pod, PodShape } from "../model/pod.ts";
import { allows } from "../model/requirements.ts";
import type { Unschedulable } from "../model/schedule.ts";
import type { Snapshot } from "../model/snapshot.ts";
import type { Taint } from "../model/taints.ts";
import type { Platform } from "../snapshot/platform.ts";
import { insistsOn } from "./nodes.ts";
import type { Subject } from "./subjects.ts";

// Asking the packer what it would do with pods as the advice would change them.

/** The cluster that advice is for. */
export interface Setting {
  readonly objects: readonly KubeObject[];
  readonly platform: Platform;
  readonly snapshot: Snapshot;
  /** The name of the EC2NodeClass for new pools. */
  readonly nodeClass: string;
}

/** Keeps spot nodes for the pods that accept them. */
export const SPOT_TAINT = { key: "spot", value: "true", effect: "NoSchedule" } as const satisfies Taint;

function reshaping(mark: string, change: (shape: PodShape) => Partial<PodShape>): (pod: Pod) => Pod {
  // The packer groups pods by the identity of their shapes.
  const shapes = new WeakMap<PodShape, PodShape>();
  return (pod) => {
    const shape = shapes.get(pod.shape) ?? { ...pod.shape, ...change(pod.shape), key: `${pod.shape.key} ${mark}` };
    shapes.set(pod.shape, shape);
    return { ...pod, shape };
  };
}

function buying(operator: "In" | "NotIn"): (pod: Pod) => Pod {
  return reshaping(`${operator} spot`, ({ platformRequirements }) => ({
    platformRequirements: [...platformRequirements, { key: CAPACITY_TYPE_LABEL, operator, values: ["spot"] }],
  }));
}

export const onSpot = buying("In");
export const offSpot = buying("NotIn");
export const acceptingSpot = reshaping("accepts spot", ({ tolerations }) => ({
  tolerations: [...tolerations, SPOT_TAINT],
}));

const alone = reshaping("alone", () => ({
  spreads: [],
  affinity: [],
  antiAffinity: [],
  preferredAffinity: [],
  preferredAntiAffinity: [],
  preferredNodeTerms: [],
}));

export function asksForSpot(pod: Pod): boolean {
  return (
    insistsOn(pod, (each) => each.key === CAPACITY_TYPE_LABEL && !allows(each, "on-demand") && allows(each, "spot")) !==
    undefined
  );
}

export const unbound = (pod: Pod): Pod => ({ ...pod, nodeName: undefined });

/** The workloads of which these pools could not hold even one pod, whatever other pods there are. */
export function refusedBy<S extends Subject>(
  nodePools: readonly NodePool[],
  subjects: readonly S[],
  podOf: (subject: S) => Pod,
  snapshot: Snapshot,
): Map<S, Unschedulable> {
  const pods = subjects.map((subject, index) => ({ ...alone(unbound(podOf(subject))), id: String(index) }));
  const empty = { ...snapshot, nodePools, nodes: [], pending: pods };
  const { unschedulable } = schedule(empty, { pods, allowances: [], effort: "Quick" });
  const byId = new Map(unschedulable.map((each) => [each.pod.id, each]));
  return new Map(
    subjects.flatMap((subject, index) => {
      const refusal = byId.get(String(index));
      return refusal ? [[subject, refusal] as const] : [];
    }),
  );
}
