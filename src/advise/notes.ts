import type { KubeObject } from "../api/core/meta.ts";
import { NODE_POOL_LABEL } from "../api/names.ts";
import { describeObject } from "../manifests/kinds.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { describeTaint, tolerates } from "../model/taints.ts";
import { listWithin, plural } from "../report/text.ts";
import type { Sizing } from "./estimates.ts";
import { isControlPlane } from "./nodes.ts";
import { describeSubject } from "./subjects.ts";
import { asksForSpot, SPOT_TAINT } from "./trials.ts";
import type { Judged } from "./verdicts.ts";

const LIST_WIDTH = 160;

function present(texts: readonly (string | false | undefined)[]): string[] {
  return texts.filter((text) => typeof text === "string");
}

export interface Outcome {
  readonly subjects: readonly Judged[];
  readonly sizing: Sizing;
  readonly manifests: readonly KubeObject[];
  readonly snapshot: Snapshot;
  /** The class that the new NodePools name, where neither the input nor the manifests have it. */
  readonly missingClass?: string;
}

export function stepsOf({ subjects, sizing, manifests, snapshot, missingClass }: Outcome): string[] {
  if (subjects.every(({ verdict }) => verdict === "Stay")) return [];
  const has = (wanted: string): boolean => subjects.some(({ verdict }) => verdict === wanted);
  const shrinks = sizing.floor.some(({ nodes, nodesToday }) => nodesToday !== undefined && nodes < nodesToday);
  const grows = sizing.floor.some(({ nodes, nodesToday = 0 }) => nodes > nodesToday);
  const addsSpot = JSON.stringify(manifests).includes(JSON.stringify(SPOT_TAINT));
  const needSpot = subjects.filter(
    ({ verdict, sample }) =>
      verdict !== "Stay" && asksForSpot(sample) && !tolerates(sample.shape.tolerations, SPOT_TAINT),
  );
  return present([
    grows && "Give the floor's machine pools the sizes above.",
    has("Stay") &&
      `Keep the workloads that stay off NodePools: give them a required node affinity of ${NODE_POOL_LABEL} DoesNotExist, and a priority above the rest, by which they can claim the floor's room.`,
    missingClass && `Create EC2NodeClass/${missingClass}, or have it written by adding --cluster-name and --node-role.`,
    snapshot.clusterLimits.length === 0 && "Set a ClusterLimit: nothing else caps what NodePools may launch.",
    manifests.length > 0 && `Apply ${manifests.map(describeObject).join(", ")}. --manifests FILE writes them.`,
    addsSpot &&
      needSpot.length > 0 &&
      `Let these tolerate ${describeTaint(SPOT_TAINT)}, since they run only on spot: ${needSpot.map(describeSubject).join(", ")}.`,
    shrinks &&
      "Shrink the machine pools to the floor, a machine at a time. The NodePools take the pods that lose their place.",
    addsSpot &&
      `Let the workloads that move first tolerate ${describeTaint(SPOT_TAINT)}, once each can take the loss of a pod.`,
  ]);
}

export function assumptionsOf({ sizing: { estimates, keptNodes, unpriced }, snapshot }: Outcome): string[] {
  if (estimates.length === 0) return ["The input has no workload, so only its settings are checked."];
  const controlPlane = snapshot.nodes.filter(isControlPlane).length;
  const has = (wanted: string): boolean => estimates.some(({ name }) => name === wanted);
  const usesSpot = estimates.some(({ machines }) => machines.some(({ capacityType }) => capacityType === "spot"));
  const fitsFloor = estimates.at(-1)?.machines.every(({ pool }) => !pool.startsWith("NodePool/"));
  return present([
    "Demand is the input's requests at one moment, all month; a CronJob in a file counts as always running. What scaling with demand saves is not in these figures: `tenon compare` measures that.",
    fitsFloor && "At this size every pod fits on the floor, so NodePools launch nothing until demand grows.",
    has("today") &&
      "Today's nodes may hold room for peaks that this moment does not show. Machine pools sized to fit show how much of the saving needs no NodePool.",
    unpriced > 0 && `Today's cost is left out, since the catalog has no price for ${plural(unpriced, "node")}.`,
    "Machine pools have the input's instance types where it has any, else the few on-demand types that suit their pods best. Pods are packed as tightly on them as on NodePools.",
    "Each estimate has one spare machine in its largest untainted machine pool, so the floor is at least two. Pods that move use the floor's other free room first.",
    keptNodes.length > 0 &&
      `Kept as they are, for pods that can run nowhere else: ${listWithin(
        keptNodes.map(({ name }) => name),
        LIST_WIDTH,
      )}.`,
    controlPlane > 0 && `The control plane's ${plural(controlPlane, "node")} and their pods are left out.`,
    "Prices are list prices of instances, without disks, fees or discounts. Limits on pools and on the cluster are not applied.",
    usesSpot &&
      "What spot saves is not owed to NodePools: machine pools can use spot too. Prices marked ~ are estimates, and interruptions are not counted.",
  ]);
}

export function unplacedWarnings({ subjects, sizing }: Outcome): string[] {
  const ids = new Set(sizing.unplaced.map(({ id }) => id));
  return subjects.flatMap((subject) => {
    const count = subject.pods.filter(({ id }) => ids.has(id)).length;
    if (count === 0) return [];
    return `The estimate has no place for ${plural(count, "pod")} of ${describeSubject(subject)}. \`tenon plan\` says why.`;
  });
}
