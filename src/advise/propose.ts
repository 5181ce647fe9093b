import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { isKind } from "../api/kind.ts";
import { NODE_OVERLAYS } from "../api/node-overlay.ts";
import { NODE_POOLS, type NodePoolObject } from "../api/node-pool.ts";
import { ofKind } from "../manifests/kinds.ts";
import type { NodePool } from "../model/node-pool.ts";
import type { Pod } from "../model/pod.ts";
import { createSnapshotStore } from "../snapshot/create-store.ts";
import { type Lane, laneName, lanesOf, nodePoolFor } from "./lanes.ts";
import { acceptingSpot, asksForSpot, offSpot, onSpot, refusedBy, type Setting, SPOT_TAINT } from "./trials.ts";
import type { Judged } from "./verdicts.ts";

export interface Proposal {
  readonly manifests: readonly NodePoolObject[];
  /** The input's and the new ones. */
  readonly nodePools: readonly NodePool[];
}

const MOST_WEIGHT = 100;

/** A pod as it is once the manifests are applied: on spot only where it may be, and where it asks to be. */
export function asApplied({ verdict }: Judged, pod: Pod): Pod {
  if (asksForSpot(pod)) return acceptingSpot(pod);
  return verdict === "MoveFirst" ? pod : offSpot(pod);
}

/** The same, after those that move first have accepted spot. */
export function withSpot(subject: Judged, pod: Pod): Pod {
  return subject.verdict === "MoveFirst" ? acceptingSpot(pod) : asApplied(subject, pod);
}

function resolved(manifests: readonly NodePoolObject[], { objects, platform, snapshot }: Setting): NodePool[] {
  const store = createSnapshotStore({ platform, settings: snapshot.settings, pending: "Unbound" });
  const supply = objects.filter((object) => isKind(EC2_NODE_CLASSES, object) || isKind(NODE_OVERLAYS, object));
  for (const object of [...supply, ...manifests]) store.put(object);
  // A class that is not ready today says nothing of where a workload belongs.
  return store.snapshot(snapshot.nowMillis).nodePools.map((pool) => ({ ...pool, unusable: undefined }));
}

/** NodePools for the workloads that move, where the input's own do not serve them. */
export function propose(subjects: readonly Judged[], setting: Setting): Proposal {
  const { objects, platform, snapshot, nodeClass } = setting;
  const existing = snapshot.nodePools;
  const lanesFor = (candidates: readonly Judged[], podOf: (subject: Judged) => Pod): Lane[] =>
    lanesOf([...refusedBy(existing, candidates, podOf, snapshot).keys()], platform);
  const moving = subjects.filter(({ verdict }) => verdict !== "Stay");
  const onDemand = lanesFor(
    moving.filter(({ sample }) => !asksForSpot(sample)),
    (subject) => asApplied(subject, subject.sample),
  );
  const spot = lanesFor(
    moving.filter(({ verdict, sample }) => verdict === "MoveFirst" || asksForSpot(sample)),
    ({ sample }) => onSpot(acceptingSpot(sample)),
  );

  const taken = new Set(ofKind(NODE_POOLS, objects).map(({ metadata }) => metadata.name));
  const freeName = (lane: Lane, suffix: string): string => {
    const stem = [laneName(lane), suffix].filter(Boolean).join("-");
    let name = stem;
    for (let number = 2; taken.has(name); number++) name = `${stem}-${number}`;
    taken.add(name);
    return name;
  };
  // On-demand pools go below the input's, so that they take no pod from them. Spot pools are tainted, and go on top.
  const lowest = Math.min(onDemand.length + 1, MOST_WEIGHT / 2, ...existing.map(({ weight }) => weight));
  const highest = Math.max(lowest, ...existing.map(({ weight }) => weight));
  const manifests = [
    ...onDemand.map((lane, index) => {
      const weight = Math.max(lowest - 1 - index, 0);
      const name = freeName(lane, "on-demand");
      return nodePoolFor(lane, { name, nodeClass, capacityTypes: ["on-demand"], weight }, platform);
    }),
    ...spot.map((lane, index) => {
      const weight = Math.min(highest + spot.length - index, MOST_WEIGHT);
      const tainted = { ...lane, taints: [...lane.taints.filter(({ key }) => key !== SPOT_TAINT.key), SPOT_TAINT] };
      const name = freeName(lane, "spot");
      return nodePoolFor(tainted, { name, nodeClass, capacityTypes: ["spot", "on-demand"], weight }, platform);
    }),
  ];
  const nodePools = [...existing, ...resolved(manifests, setting)].sort((a, b) => (a.name < b.name ? -1 : 1));
  return { manifests, nodePools };
}
