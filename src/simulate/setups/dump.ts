import { DAEMON_SETS, NODES } from "../../api/core/kinds.ts";
import type { KubeObject } from "../../api/core/meta.ts";
import type { NodeObject, Taint } from "../../api/core/node.ts";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { groupOf, isKind } from "../../api/kind.ts";
import {
  ARCH_LABEL,
  CAPACITY_TYPE_LABEL,
  HOSTNAME_LABEL,
  INITIALIZED_LABEL,
  INSTANCE_TYPE_LABEL,
  NODE_CLASS_LABEL,
  NODE_POOL_LABEL,
  OS_LABEL,
  REGISTERED_LABEL,
  TERMINATION_FINALIZER,
  ZONE_LABEL,
} from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { NODE_POOLS, type NodePoolObject } from "../../api/node-pool.ts";
import { LABELS } from "../../cloud/aws/names.ts";
import { ofKind } from "../../manifests/kinds.ts";
import type { Labels } from "../../model/requirements.ts";
import type { Choice } from "../../model/schedule.ts";
import { groupBy } from "../../report/text.ts";
import { withStableKeys } from "../../snapshot/node-terms.ts";
import type { Platform } from "../../snapshot/platform.ts";
import type { MachinePoolShape } from "../scenario/scenario.ts";
import { type Need, shapeOf } from "./demand.ts";
import type { SizedPool } from "./setup.ts";

// What the Nodes of a cluster dump say about how it is set up today.

export const CONTROL_PLANE_LABELS = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];
export const PASSING_TAINT =
  /^(node\.kubernetes\.io\/|node\.cloudprovider\.|karpenter\.sh\/|tenon\.sh\/)|ClusterAutoscaler$/;
/** Also no name that is made up here. */
const DNS_LABEL = /^(?!(pool|floor)(-\d+)?$)[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$/;
const SPOT_LABELS = {
  [CAPACITY_TYPE_LABEL]: "spot",
  "eks.amazonaws.com/capacityType": "SPOT",
  "machine.openshift.io/interruptible-instance": "",
};

/** Labels whose value is the name of a machine pool. */
export const POOL_NAME_LABELS = [
  "eks.amazonaws.com/nodegroup",
  "alpha.eksctl.io/nodegroup-name",
  "hypershift.openshift.io/nodePool",
  "machine.openshift.io/cluster-api-machineset",
  "kops.k8s.io/instancegroup",
];

export function isSpot(labels: Labels): boolean {
  return Object.entries(SPOT_LABELS).some(([key, value]) => labels[key] === value);
}

/** The type and offering of a Node, where the catalog has them. */
export function choiceOf({ metadata }: NodeObject, platform: Platform): Choice | undefined {
  const labels = withStableKeys(metadata.labels ?? {});
  const capacityType = isSpot(labels) ? "spot" : "on-demand";
  const instanceType = platform
    .instanceTypes(platform.defaultNodeClass)
    .find(({ name }) => name === labels[INSTANCE_TYPE_LABEL]);
  const offerings = instanceType?.offerings.filter((each) => each.capacityType === capacityType) ?? [];
  const offering = offerings.find(({ zone }) => zone === labels[ZONE_LABEL]) ?? offerings[0];
  return instanceType && offering && { instanceType, offering };
}

/** No set-up would replace a control plane node, and none could replace a machine that is not in the catalog. */
export function staysInEverySetup(node: NodeObject, platform: Platform): boolean {
  return CONTROL_PLANE_LABELS.some((key) => key in (node.metadata.labels ?? {})) || !choiceOf(node, platform);
}

function lastingTaints({ spec }: NodeObject): Taint[] {
  return (spec?.taints ?? [])
    .filter(({ key }) => !PASSING_TAINT.test(key))
    .map(({ key, value, effect }) => ({ key, value, effect }));
}

/** The nodes that no NodePool made, as pools: alike in type, in taints and in the labels that some pod selects by. */
export function poolsInDump(objects: readonly KubeObject[], needs: readonly Need[], platform: Platform): SizedPool[] {
  const daemons = ofKind(DAEMON_SETS, objects).map(({ metadata, spec }) => shapeOf(spec.template, metadata.namespace));
  const selected = [...needs.map(({ shape }) => shape), ...daemons].flatMap(
    ({ nodeSelector, nodeTerms = [], spreads }) => [
      ...[...nodeSelector, ...nodeTerms.flatMap(({ labels }) => labels)].map(({ key }) => key),
      ...spreads.map(({ topologyKey }) => topologyKey),
    ],
  );
  const keys = [...new Set(selected)].filter((key) => key !== HOSTNAME_LABEL && !platform.providerKeys.has(key)).sort();
  const machines = ofKind(NODES, objects).flatMap((node) => {
    const { labels: all = {} } = node.metadata;
    const choice = all[NODE_POOL_LABEL] || staysInEverySetup(node, platform) ? undefined : choiceOf(node, platform);
    if (!choice) return [];
    const labels: Labels = Object.fromEntries(keys.flatMap((key) => (all[key] === undefined ? [] : [[key, all[key]]])));
    const capacityType = choice.offering.capacityType as MachinePoolShape["capacityType"];
    return [
      {
        zone: choice.offering.zone,
        poolName: POOL_NAME_LABELS.map((key) => all[key]).find(Boolean) ?? "",
        like: { instanceType: choice.instanceType.name, capacityType, labels, taints: lastingTaints(node) },
      },
    ];
  });
  const taken = new Set<string>();
  return groupBy(machines, ({ like }) => JSON.stringify(like)).map((group, index) => {
    const sizes = new Map(groupBy(group, ({ zone }) => zone).map((inZone) => [inZone[0].zone, inZone.length]));
    const [{ poolName }] = group;
    const isOwn = DNS_LABEL.test(poolName) && !taken.has(poolName) && group.every((each) => each.poolName === poolName);
    const name = isOwn ? poolName : `pool-${index + 1}`;
    taken.add(name);
    const bounds = { min: 0, max: Number.POSITIVE_INFINITY };
    return {
      sizes,
      shape: { name, ...group[0].like, zones: [...sizes.keys()].sort(), ...bounds },
    };
  });
}

/** NodePools that offer pods what the machine pools do, but leave the instance type open. */
export function nodePoolsLike(
  shapes: readonly MachinePoolShape[],
  nodeClass: string,
  platform: Platform,
): NodePoolObject[] {
  const types = platform.instanceTypes(platform.defaultNodeClass);
  const labelsOf = (shape: MachinePoolShape): Labels =>
    types.find(({ name }) => name === shape.instanceType)?.labels ?? {};
  const alike = groupBy(shapes, (shape) =>
    JSON.stringify([shape.labels, shape.taints, shape.capacityType, labelsOf(shape)[ARCH_LABEL]]),
  );
  return alike.map((group) => {
    const [{ name, labels, taints, capacityType }] = group;
    const anyOf = (key: string, values: (string | undefined)[]): { key: string; operator: "In"; values: string[] } => ({
      key,
      operator: "In",
      values: [...new Set(values.filter((value) => value !== undefined))],
    });
    const requirements = [
      anyOf(CAPACITY_TYPE_LABEL, [capacityType]),
      anyOf(
        ZONE_LABEL,
        group.flatMap(({ zones }) => zones),
      ),
      anyOf(ARCH_LABEL, [labelsOf(group[0])[ARCH_LABEL]]),
      anyOf(OS_LABEL, ["linux"]),
      anyOf(LABELS.category, ["c", "m", "r", ...group.map((shape) => labelsOf(shape)[LABELS.category])]),
      { key: LABELS.generation, operator: "Gt" as const, values: ["2"] },
    ];
    const nodeClassRef = { group: groupOf(EC2_NODE_CLASSES.apiVersion), kind: EC2_NODE_CLASSES.kind, name: nodeClass };
    const template = { metadata: { labels }, spec: { nodeClassRef, requirements, taints: [...taints] } };
    return {
      apiVersion: NODE_POOLS.apiVersion,
      kind: NODE_POOLS.kind,
      metadata: { name },
      spec: { template },
    } as NodePoolObject;
  });
}

/** Makes each Node ready to be simulated. A NodePool's gets a NodeClaim, with an image that an upgrade outdates. */
export function withClaims(
  objects: readonly KubeObject[],
  imageOf: (pool: NodePoolObject, labels: Labels) => string | undefined,
): KubeObject[] {
  const pools = new Map(ofKind(NODE_POOLS, objects).map((pool) => [pool.metadata.name, pool]));
  return objects.flatMap((object): KubeObject[] => {
    if (!isKind(NODES, object)) return [object];
    const { name, creationTimestamp } = object.metadata;
    const { [NODE_POOL_LABEL]: poolName = "", ...others } = withStableKeys(object.metadata.labels ?? {});
    const pool = pools.get(poolName);
    const spec = {
      providerID: `simulated:///given/${name}`,
      taints: lastingTaints(object),
      unschedulable: object.spec?.unschedulable,
    };
    const status = { ...object.status, conditions: [{ type: "Ready", status: "True" }] };
    const node: NodeObject = { ...object, metadata: { ...object.metadata, labels: others }, spec, status };
    if (!pool) return [node];
    const template = pool.spec.template.spec;
    const own = { [NODE_POOL_LABEL]: poolName, [NODE_CLASS_LABEL]: template.nodeClassRef.name };
    const labels = { [CAPACITY_TYPE_LABEL]: "on-demand", ...others, ...own };
    const finalizers = [TERMINATION_FINALIZER];
    const joined = { ...labels, [REGISTERED_LABEL]: "true", [INITIALIZED_LABEL]: "true" };
    const conditions = ["Launched", "Registered", "Initialized", "Ready"].map((type) => ({
      type,
      status: "True",
      reason: type,
      message: "",
      lastTransitionTime: creationTimestamp,
    }));
    const { capacity, allocatable } = status;
    const claim = {
      apiVersion: NODE_CLAIMS.apiVersion,
      kind: NODE_CLAIMS.kind,
      metadata: { name, labels, creationTimestamp, finalizers },
      spec: template,
      status: {
        providerID: spec.providerID,
        nodeName: name,
        imageID: imageOf(pool, labels),
        capacity,
        allocatable,
        conditions,
      },
    } as NodeClaimObject;
    return [{ ...node, metadata: { ...node.metadata, labels: joined, finalizers } }, claim];
  });
}
