import { CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, ZONE_LABEL } from "../../api/names.ts";
import { awaitedDaemons } from "../../decide/fit/daemons.ts";
import { residentsOf } from "../../decide/fit/host.ts";
import { isScalable, replicaOf } from "../../decide/pools/as-node-pool.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { labelOf } from "../../model/requirements.ts";
import type { Launch } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { allPlacements, type Planned, podView } from "../plan-view.ts";
import { groupBy } from "../text.ts";
import { type MappedNode, type MappedPod, NO_POOL } from "./node-map.ts";

type Verdict = Pick<MappedNode, "badge" | "note">;

const NEW = { text: "new", tone: "good" } as const;
const LEAVES = { text: "leaves", tone: "bad" } as const;

function mappedPod(pod: Pod, note?: string): MappedPod {
  const daemon = pod.role !== "Workload";
  return { name: pod.id, workload: podView(pod).workload, requests: pod.shape.requests, daemon, note };
}

function mappedNode({ daemonSets }: Snapshot, node: Node, pods: readonly MappedPod[], verdict?: Verdict): MappedNode {
  const { name, owner, labels, pricePerHour, priceIsEstimate, allocatable } = node;
  return {
    ...{ name, pricePerHour, priceIsEstimate, allocatable, ...verdict },
    pool: owner.kind === "Foreign" ? NO_POOL : `${owner.kind}/${owner.name}`,
    traits: [INSTANCE_TYPE_LABEL, ZONE_LABEL, CAPACITY_TYPE_LABEL].flatMap((key) => labelOf(labels, key) ?? []),
    pods: [...awaitedDaemons(daemonSets, node).map((pod) => mappedPod(pod)), ...pods],
  };
}

function arriving(pod: Pod): MappedPod {
  return mappedPod(pod, pod.nodeName ? `from ${pod.nodeName}` : "was pending");
}

function mappedLaunch({ daemonSets }: Snapshot, launch: Launch): MappedNode {
  const { name, nodePool, instanceType, offering, alternatives } = launch;
  const daemons = daemonSets.filter(({ id }) => launch.daemonSets.includes(id));
  const others = [...new Set(alternatives.map((each) => each.instanceType.name))].filter(
    (other) => other !== instanceType.name,
  );
  const fallback = others.length > 0 && `If it is sold out, next come ${others.slice(0, 5).join(", ")}.`;
  const empty =
    launch.pods.length === 0 && "No pod comes to it in this step: it is for a later wave, or a static NodePool.";
  return {
    name,
    pool: `NodePool/${nodePool}`,
    traits: [instanceType.name, offering.zone, offering.capacityType],
    pricePerHour: offering.pricePerHour,
    priceIsEstimate: offering.priceIsEstimate,
    allocatable: instanceType.allocatable,
    pods: [...daemons.map(({ pod }) => mappedPod(pod)), ...launch.pods.map(arriving)],
    badge: NEW,
    note: [empty, fallback].filter(Boolean).join("\n") || undefined,
  };
}

function verdictsOf({ snapshot, plan }: Planned): Map<string, Verdict> {
  const verdicts = new Map<string, Verdict>();
  for (const { node, reason, message } of plan.kept) verdicts.set(node, { note: `Stays (${reason}): ${message}` });
  for (const { name, phase } of snapshot.nodes) {
    if (phase === "Deleting") verdicts.set(name, { badge: LEAVES, note: "It is being deleted already." });
  }
  for (const { removes, message } of plan.scalings) {
    for (const { node } of removes) verdicts.set(node, { badge: LEAVES, note: message });
  }
  for (const { node, reason, message } of plan.removals) {
    verdicts.set(node, { badge: LEAVES, note: `Leaves (${reason}): ${message}` });
  }
  return verdicts;
}

/** The machines that scalings add, each with the scaling's reason. */
function scaledMachines({ snapshot, plan }: Planned): { node: Node; verdict: Verdict }[] {
  return plan.scalings.flatMap(({ pool: name, adds, message }) => {
    const pool = snapshot.machinePools.find((each) => each.name === name);
    if (!pool || !isScalable(pool)) return [];
    const verdict = { badge: NEW, note: message };
    return adds.map((machine) => ({ node: replicaOf(pool, machine.name, snapshot.nowMillis), verdict }));
  });
}

/** Every node with its pods, as they are and as the plan leaves them. */
export function planNodes(planned: Planned): { before: MappedNode[]; after: MappedNode[] } {
  const { snapshot, plan } = planned;
  const verdicts = verdictsOf(planned);
  const existing = snapshot.nodes.map((node) => ({ node, verdict: verdicts.get(node.name) }));
  const placements = allPlacements(snapshot, plan);
  const arrivals = new Map(groupBy(placements, ({ node }) => node).map((group) => [group[0].node, group]));
  const homes = new Map([
    ...plan.unschedulable.map(({ pod }) => [pod.id, "no place"] as const),
    ...placements.map(({ pod, node }) => [pod.id, node] as const),
    ...plan.launches.flatMap(({ name, pods }) => pods.map(({ id }) => [id, name] as const)),
  ]);
  const before = existing.map(({ node, verdict }) => {
    const pods = residentsOf(node).map((pod) => {
      const home = homes.get(pod.id) ?? node.name;
      return mappedPod(pod, home === node.name ? undefined : `to ${home}`);
    });
    return mappedNode(snapshot, node, pods, verdict);
  });
  const staying = [...existing.filter(({ verdict }) => verdict?.badge !== LEAVES), ...scaledMachines(planned)];
  const after = staying.map(({ node, verdict }) => {
    const unmoved = node.pods.filter(({ id }) => !homes.has(id)).map((pod) => mappedPod(pod));
    const arrived = arrivals.get(node.name)?.map(({ pod }) => arriving(pod)) ?? [];
    return mappedNode(snapshot, node, [...unmoved, ...arrived], verdict);
  });
  return { before, after: [...plan.launches.map((launch) => mappedLaunch(snapshot, launch)), ...after] };
}
