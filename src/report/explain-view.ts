import { CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, ZONE_LABEL } from "../api/names.ts";
import { describeMisfit } from "../decide/fit/misfit.ts";
import { misfitsOf } from "../decide/fit/misfits.ts";
import type { Node } from "../model/node.ts";
import type { Pod } from "../model/pod.ts";
import { labelOf } from "../model/requirements.ts";
import { formatResources } from "../model/resources.ts";
import type { Launch, Refusal } from "../model/schedule.ts";
import { monthlyCostOf } from "./plan-json.ts";
import { allPlacements, type Planned } from "./plan-view.ts";
import { formatHourly } from "./text.ts";

type Quantities = Readonly<Record<string, string>>;

/** Why a pod is where it is, or has no place. It is also the JSON of `tenon explain pod/…`. */
export interface PodExplanation {
  readonly pod: string;
  readonly outcome: "Running" | "Placed" | "Launched" | "Unschedulable" | "NotPlanned";
  /** Where it ends up: a node, or a launch. */
  readonly node?: string;
  readonly reason?: string;
  readonly message: string;
  readonly requests: Quantities;
  readonly droppedPreferences: readonly string[];
  /** Why each NodePool cannot serve it. */
  readonly nodePools: readonly Refusal[];
  /** What keeps it off each existing node, before the plan's other pods are counted. */
  readonly nodes: readonly { node: string; misfits: readonly { rule: string; problem: string }[] }[];
}

/** Why a node stays, leaves or comes. It is also the JSON of `tenon explain node/…`. */
export interface NodeExplanation {
  readonly node: string;
  readonly outcome: "Kept" | "Removed" | "Launched";
  readonly reason: string;
  readonly message: string;
  readonly replacedBy: readonly string[];
  /** Such as `NodePool/default`; left out for a node that is somebody else's. */
  readonly owner?: string;
  readonly instanceType?: string;
  readonly zone?: string;
  readonly capacityType?: string;
  readonly pricePerHour?: number;
  readonly priceIsEstimate: boolean;
  readonly monthlyCost?: number;
  readonly requested: Quantities;
  readonly allocatable: Quantities;
  /** Without DaemonSet pods. `movesTo` is a node or a launch. */
  readonly pods: readonly { pod: string; requests: Quantities; movesTo?: string }[];
}

type Verdict = Pick<PodExplanation, "outcome" | "node" | "reason" | "message">;

function requestsOf({ shape }: Pod): Quantities {
  const { pods: _, ...requests } = shape.requests;
  return formatResources(requests);
}

function destinations({ snapshot, plan }: Planned): Map<string, string> {
  const placed = allPlacements(snapshot, plan).map(({ pod, node }) => [pod.id, node] as const);
  const launched = plan.launches.flatMap(({ name, pods }) => pods.map(({ id }) => [id, name] as const));
  return new Map([...placed, ...launched]);
}

function describeLaunch({ name, nodePool, instanceType, offering }: Launch): string {
  const { zone, capacityType, pricePerHour, priceIsEstimate } = offering;
  const price = formatHourly(pricePerHour, priceIsEstimate);
  return `${name} of NodePool ${nodePool}: ${instanceType.name}, ${capacityType}, in ${zone}, at ${price} an hour`;
}

function verdictOn(pod: Pod, planned: Planned): Verdict {
  const { plan } = planned;
  const refused = plan.unschedulable.find((each) => each.pod.id === pod.id);
  if (refused) return { outcome: "Unschedulable", reason: refused.reason, message: refused.message };
  const node = destinations(planned).get(pod.id);
  const removal = plan.removals.find((each) => each.node === pod.nodeName);
  const leaves = pod.nodeName ? `It leaves ${pod.nodeName}${removal ? ` (${removal.reason})` : ""}. ` : "";
  const launch = plan.launches.find(({ name }) => name === node);
  if (launch) return { outcome: "Launched", node, message: `${leaves}It gets the new node ${describeLaunch(launch)}.` };
  if (node) return { outcome: "Placed", node, message: `${leaves}It fits on ${node}, so it needs no new node.` };
  if (!pod.nodeName) return { outcome: "NotPlanned", message: "It is pending, and this step leaves it to others." };
  const fate = removal ? `, and ends when that node is removed (${removal.reason})` : ", and stays there";
  return { outcome: "Running", node: pod.nodeName, message: `It is bound to ${pod.nodeName}${fate}.` };
}

function nodeMisfits(pod: Pod, { snapshot }: Planned): PodExplanation["nodes"] {
  const misfitsOn = misfitsOf(snapshot, pod);
  return snapshot.nodes.map((node) => {
    const misfits = misfitsOn(node).map((misfit) => ({ rule: `${misfit.rule}`, problem: describeMisfit(misfit) }));
    if (node.phase === "Deleting") misfits.unshift({ rule: node.phase, problem: "the node is being deleted" });
    if (node.phase === "NotReady") misfits.unshift({ rule: node.phase, problem: "the node is not ready" });
    return { node: node.name, misfits };
  });
}

export function allPods({ snapshot }: Planned): Pod[] {
  return [...snapshot.pending, ...snapshot.nodes.flatMap(({ pods, expectedPods }) => [...pods, ...expectedPods])];
}

export function explainPod(planned: Planned, id: string): PodExplanation | undefined {
  const pod = allPods(planned).find((each) => each.id === id);
  if (!pod) return undefined;
  const { unschedulable, relaxations } = planned.plan;
  const verdict = verdictOn(pod, planned);
  const needsNode = !pod.nodeName && !pod.obstacle && verdict.outcome !== "Placed";
  return {
    pod: id,
    ...verdict,
    requests: requestsOf(pod),
    droppedPreferences: relaxations.find((each) => each.pod.id === id)?.dropped ?? [],
    nodePools: unschedulable.find((each) => each.pod.id === id)?.refusals ?? [],
    nodes: needsNode ? nodeMisfits(pod, planned) : [],
  };
}

function fateOf(node: Node, { plan }: Planned): Pick<NodeExplanation, "outcome" | "reason" | "message" | "replacedBy"> {
  const removal = plan.removals.find((each) => each.node === node.name);
  if (removal)
    return { outcome: "Removed", reason: removal.reason, message: removal.message, replacedBy: removal.replacedBy };
  if (node.phase === "Deleting") {
    return { outcome: "Removed", reason: "Deleting", message: "It is being deleted already.", replacedBy: [] };
  }
  const notOurs = {
    reason: "NotManaged",
    message: "It belongs to no NodePool. Tenon uses its room, and never removes it.",
  };
  const waiting = { reason: "NotConsidered", message: "This step does not weigh it; --settle shows the later ones." };
  const kept = plan.kept.find((each) => each.node === node.name);
  const { reason, message } = kept ?? (node.owner.kind === "NodePool" ? waiting : notOurs);
  return { outcome: "Kept", reason, message, replacedBy: [] };
}

function explainLaunch(launch: Launch): NodeExplanation {
  const { zone, capacityType, pricePerHour, priceIsEstimate } = launch.offering;
  return {
    node: launch.name,
    outcome: "Launched",
    reason: "Planned",
    message: `The plan launches ${describeLaunch(launch)}.`,
    replacedBy: [],
    owner: `NodePool/${launch.nodePool}`,
    instanceType: launch.instanceType.name,
    zone,
    capacityType,
    pricePerHour,
    priceIsEstimate,
    monthlyCost: monthlyCostOf(pricePerHour),
    requested: formatResources(launch.requested),
    allocatable: formatResources(launch.instanceType.allocatable),
    pods: launch.pods.map((pod) => ({ pod: pod.id, requests: requestsOf(pod) })),
  };
}

/** `name` is that of a Node, a NodeClaim or a launch. */
export function explainNode(planned: Planned, name: string): NodeExplanation | undefined {
  const { nodes } = planned.snapshot;
  const node = nodes.find((each) => each.name === name) ?? nodes.find(({ claim }) => claim?.name === name);
  if (!node) {
    const launch = planned.plan.launches.find((each) => each.name === name);
    return launch && explainLaunch(launch);
  }
  const { owner, labels, pricePerHour, priceIsEstimate } = node;
  const moves = destinations(planned);
  const pods = [...node.pods, ...node.expectedPods].filter(({ role }) => role === "Workload");
  const movesTo = ({ id }: Pod): string | undefined => (moves.get(id) === node.name ? undefined : moves.get(id));
  return {
    node: node.name,
    ...fateOf(node, planned),
    owner: owner.kind === "Foreign" ? undefined : `${owner.kind}/${owner.name}`,
    instanceType: labelOf(labels, INSTANCE_TYPE_LABEL),
    zone: labelOf(labels, ZONE_LABEL),
    capacityType: labelOf(labels, CAPACITY_TYPE_LABEL),
    pricePerHour,
    priceIsEstimate,
    monthlyCost: monthlyCostOf(pricePerHour),
    requested: formatResources(node.requested),
    allocatable: formatResources(node.allocatable),
    pods: pods.map((pod) => ({ pod: pod.id, requests: requestsOf(pod), movesTo: movesTo(pod) })),
  };
}
