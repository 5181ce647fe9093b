import { millisOf } from "../../api/core/meta.ts";
import { BACKED_OFF_ANNOTATION, type MachineObject, REMOVED_MACHINES_ANNOTATION } from "../../api/machine-pools.ts";
import { HOSTNAME_LABEL, NODE_POOL_LABEL } from "../../api/names.ts";
import {
  labelsOfTemplate,
  type MachinePool,
  type MachineTemplate,
  type ScalingPolicy,
} from "../../model/machine-pool.ts";
import type { Node, NodeOwner } from "../../model/node.ts";
import type { InstanceType } from "../../model/offering.ts";
import { compareText } from "../../model/order.ts";
import type { BareNode } from "../join-node.ts";
import type { NodeFacts } from "../read-machines.ts";
import { problemOf } from "../table.ts";
import { boundsOf, type DeclaredPool, declaredPools, idOf, type Objects } from "./declared.ts";
import { policyOf } from "./policy.ts";
import { templateOf } from "./template.ts";

/** What a pool adds to one of its Nodes. */
export interface Membership {
  readonly owner: NodeOwner;
  readonly leaving: boolean;
  /** Set while the Node is still starting: pools add labels and taints only after it has joined. */
  readonly startingAs?: MachineTemplate;
}

export interface PoolView {
  readonly pools: readonly MachinePool[];
  /** By Node name. */
  readonly members: ReadonlyMap<string, Membership>;
  /** Machines without a Node, and replicas without a Machine. */
  readonly unregistered: readonly BareNode[];
  readonly warnings: readonly string[];
  /** When a machine that is starting now would be overdue. */
  readonly validUntilMillis: number;
}

export interface PoolInputs {
  readonly objects: Objects;
  readonly nodes: readonly NodeFacts[];
  readonly catalog: () => readonly InstanceType[];
  readonly fromFiles: boolean;
  readonly ownsAll: boolean;
  readonly nowMillis: number;
}

interface Member {
  readonly machine?: MachineObject;
  readonly node?: NodeFacts;
}

/** More than any control plane holds, so a typing error cannot fill the memory. */
const MOST_REPLICAS = 20_000;

export const NO_POOLS: PoolView = {
  pools: [],
  members: new Map(),
  unregistered: [],
  warnings: [],
  validUntilMillis: Number.POSITIVE_INFINITY,
};

export function readMachinePools(inputs: PoolInputs): PoolView {
  const declared = declaredPools(inputs.objects).sort((a, b) => compareText(idOf(a.object), idOf(b.object)));
  if (declared.length === 0) return NO_POOLS;
  const foreign = inputs.nodes.filter(({ labels }) => labels[NODE_POOL_LABEL] === undefined);
  const find = nodeFinder(foreign);
  const found = declared.map((pool) => ({ pool, members: membersOf(pool, inputs.objects, foreign, find) }));
  const policy = policyOf(inputs.objects);
  const views = found
    .filter(({ pool }) => inputs.ownsAll || isThisCluster(pool, found, foreign.length > 0, inputs.fromFiles))
    .map(({ pool, members }) => readPool(pool, members, policy, inputs));
  return {
    pools: views.flatMap(({ pools }) => pools),
    members: new Map(views.flatMap(({ members }) => [...members])),
    unregistered: views.flatMap(({ unregistered }) => unregistered),
    warnings: views.flatMap(({ warnings }) => warnings),
    validUntilMillis: Math.min(...views.map(({ validUntilMillis }) => validUntilMillis)),
  };
}

function nodeFinder(nodes: readonly NodeFacts[]): (machine: MachineObject) => NodeFacts | undefined {
  const index = new Map<string | undefined, NodeFacts>();
  for (const node of nodes) {
    const { annotations } = node;
    const ofClusterApi = `${annotations["cluster.x-k8s.io/cluster-namespace"]}/${annotations["cluster.x-k8s.io/machine"]}`;
    for (const key of [node.providerId, node.name, annotations["machine.openshift.io/machine"], ofClusterApi]) {
      if (key) index.set(key, node);
    }
  }
  return (machine) =>
    index.get(machine.spec?.providerID) ?? index.get(idOf(machine)) ?? index.get(machine.status?.nodeRef?.name);
}

function membersOf(
  pool: DeclaredPool,
  objects: Objects,
  nodes: readonly NodeFacts[],
  find: ReturnType<typeof nodeFinder>,
): Member[] {
  const machines = [...objects.objects(pool.machineKind)]
    .filter(pool.owns)
    .map((machine) => ({ machine, node: find(machine) }));
  const matched = new Set(machines.map(({ node }) => node));
  const others = nodes.filter((node) => !matched.has(node) && pool.ownsNode(node.labels, node.annotations));
  return [...machines, ...others.map((node) => ({ node }))];
}

/** A cluster that manages others holds their pools too. Those neither count here nor serve our pods. */
function isThisCluster(
  { clusterName }: DeclaredPool,
  all: readonly { pool: DeclaredPool; members: readonly Member[] }[],
  hasForeignNodes: boolean,
  fromFiles: boolean,
): boolean {
  if (clusterName === undefined || !hasForeignNodes) return true;
  const members = all.flatMap((each) => (each.pool.clusterName === clusterName ? each.members : []));
  return members.some(({ node }) => node) || (fromFiles && !members.some(({ machine }) => machine?.status?.nodeRef));
}

function readPool(
  declared: DeclaredPool,
  members: readonly Member[],
  policy: ScalingPolicy,
  inputs: PoolInputs,
): PoolView {
  const { object, kind, machineKind } = declared;
  const { nowMillis } = inputs;
  const name = idOf(object);
  const warnings: string[] = [];
  const attempt = <T>(read: () => T): T | undefined => {
    try {
      return read();
    } catch (error) {
      warnings.push(`${kind.kind} ${name} is not scaled: ${problemOf(error)}.`);
      return undefined;
    }
  };
  const sample = members.find(({ node }) => node && isReady(node) && !node.deleting)?.node;
  const template = attempt(() => templateOf(declared, sample, inputs.catalog()));
  const bounds = attempt(() => boundsOf(declared));
  if (bounds && !template && warnings.length === 0) {
    warnings.push(
      `${kind.kind} ${name} cannot grow from zero: its size is unknown. Add the capacity.cluster-autoscaler.kubernetes.io annotations.`,
    );
  }
  const dueAt = ({ machine, node }: Member): number =>
    (millisOf(machine?.metadata.creationTimestamp) ?? node?.createdAtMillis ?? nowMillis) + policy.provisionMillis;
  const isLeaving = ({ machine }: Member): boolean => machine?.metadata.deletionTimestamp !== undefined;
  const ownerOf = (machine: MachineObject | undefined): NodeOwner => ({
    kind: "MachinePool",
    name,
    machine: machine && idOf(machine),
  });

  const memberships = new Map<string, Membership>();
  const unregistered: BareNode[] = [];
  const failedMachines: MachinePool["failedMachines"][number][] = [];
  for (const member of members) {
    const { machine, node } = member;
    const inTime = nowMillis < dueAt(member);
    if (node) {
      const startingAs = inTime && !isReady(node) ? template : undefined;
      memberships.set(node.name, { owner: ownerOf(machine), leaving: isLeaving(member), startingAs });
    } else if (machine) {
      const problem = isLeaving(member) ? undefined : failureOf(machine, inTime);
      if (problem) failedMachines.push({ machine: idOf(machine), problem });
      const phase = isLeaving(member) ? "Deleting" : problem ? "NotReady" : "Starting";
      unregistered.push(
        comingNode(machine.metadata.name, ownerOf(machine), phase, template, dueAt(member) - policy.provisionMillis),
      );
    }
  }
  const replicas = Number.isInteger(declared.replicas) ? Math.min(Math.max(declared.replicas, 0), MOST_REPLICAS) : 0;
  for (let index = members.filter((member) => !isLeaving(member)).length; index < replicas; index++) {
    unregistered.push(
      comingNode(`${object.metadata.name}-replica-${index + 1}`, ownerOf(undefined), "Starting", template, nowMillis),
    );
  }
  const removedMachines = object.metadata.annotations?.[REMOVED_MACHINES_ANNOTATION]?.split(",") ?? [];
  const backedOffUntilMillis = millisOf(object.metadata.annotations?.[BACKED_OFF_ANNOTATION]) ?? 0;
  return {
    pools: [
      {
        name,
        kind,
        machineKind,
        replicas,
        bounds,
        template,
        failedMachines,
        removedMachines,
        backedOffUntilMillis,
        policy,
      },
    ],
    members: memberships,
    unregistered,
    warnings,
    validUntilMillis: Math.min(
      ...members
        .filter(({ node }) => !node || !isReady(node))
        .map(dueAt)
        .filter((due) => due > nowMillis),
    ),
  };
}

function isReady({ conditions }: NodeFacts): boolean {
  return conditions.size === 0 || conditions.get("Ready")?.status === "True";
}

function failureOf({ status }: MachineObject, inTime: boolean): string | undefined {
  const text = status?.errorMessage ?? status?.failureMessage ?? status?.deprecated?.v1beta1?.failureMessage;
  if (status?.phase === "Failed") return text ?? "it failed";
  return inTime ? undefined : (text ?? "it has no Node in time");
}

function comingNode(
  name: string,
  owner: NodeOwner,
  phase: Node["phase"],
  template: MachineTemplate | undefined,
  createdAtMillis: number,
): BareNode {
  const type = template?.instanceType;
  return {
    name,
    owner,
    registered: false,
    phase,
    labels: { ...(template && labelsOfTemplate(template)), [HOSTNAME_LABEL]: name },
    annotations: {},
    taints: template?.taints ?? [],
    steered: false,
    capacity: type?.capacity ?? {},
    allocatable: type?.allocatable ?? {},
    attachLimits: type?.attachLimits ?? {},
    pricePerHour: type?.offerings[0]?.pricePerHour,
    priceIsEstimate: type?.offerings[0]?.priceIsEstimate ?? false,
    diskCostPerHour: type?.diskCostPerHour ?? 0,
    createdAtMillis,
    lastPodEventMillis: createdAtMillis,
    conditions: new Map(),
  };
}

export function asMember(bare: BareNode, { owner, leaving, startingAs }: Membership): BareNode {
  if (leaving || bare.phase === "Deleting") return { ...bare, owner, phase: "Deleting" };
  if (!startingAs) return { ...bare, owner };
  return {
    ...bare,
    owner,
    phase: "Starting",
    labels: { ...labelsOfTemplate(startingAs), ...bare.labels },
    taints: startingAs.taints,
  };
}
