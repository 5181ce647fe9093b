import type { KubeObject } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import { groupOf, kindId } from "../../api/kind.ts";
import { ARCH_LABEL, CAPACITY_TYPE_LABEL, NODE_POOL_LABEL, OS_LABEL } from "../../api/names.ts";
import { NODE_POOLS, type NodePoolObject, nodePoolSchema } from "../../api/node-pool.ts";
import { ofKind } from "../kinds.ts";

const MACHINE_POOL_KINDS = new Set([
  "MachineSet.machine.openshift.io",
  "NodePool.hypershift.openshift.io",
  "MachineDeployment.cluster.x-k8s.io",
  "MachineSet.cluster.x-k8s.io",
]);

function builtInPool(name: string, nodeClass: string): NodePoolObject {
  const requirements = [
    { key: CAPACITY_TYPE_LABEL, operator: "In", values: ["on-demand"] },
    { key: ARCH_LABEL, operator: "In", values: ["amd64"] },
    { key: OS_LABEL, operator: "In", values: ["linux"] },
    // A burstable type is cheap because it cannot give all its CPU for long.
    { key: "karpenter.k8s.aws/instance-category", operator: "NotIn", values: ["t"] },
    { key: "karpenter.k8s.aws/instance-generation", operator: "Gt", values: ["2"] },
  ];
  const nodeClassRef = { group: groupOf(EC2_NODE_CLASSES.apiVersion), kind: EC2_NODE_CLASSES.kind, name: nodeClass };
  const { apiVersion, kind } = NODE_POOLS;
  const spec = { template: { spec: { nodeClassRef, requirements } } };
  return nodePoolSchema.parse({ apiVersion, kind, metadata: { name }, spec });
}

/** A NodePool and node classes for input that has none, so that plain workloads can be planned. */
export function standIns(objects: readonly KubeObject[], usual: Ec2NodeClassObject, warnings: string[]): KubeObject[] {
  const pools = ofKind(NODE_POOLS, objects);
  const classes = ofKind(EC2_NODE_CLASSES, objects);
  const added: KubeObject[] = [];
  if (pools.length === 0 && !objects.some((object) => MACHINE_POOL_KINDS.has(kindId(object)))) {
    // Under the name of a real pool, it would call that pool's nodes drifted.
    const isTaken = objects.some(({ metadata }) => metadata.labels?.[NODE_POOL_LABEL] === "default");
    const pool = builtInPool(isTaken ? "built-in" : "default", classes[0]?.metadata.name ?? "default");
    pools.push(pool);
    added.push(pool);
    warnings.push("The input has no NodePool, so a built-in one stands in: on-demand, amd64, no burstable types.");
  }
  const refs = pools.map(({ spec }) => spec.template.spec.nodeClassRef).filter(({ kind }) => kind === usual.kind);
  if (classes.length === 0 && refs.length > 0) {
    for (const name of new Set(refs.map((ref) => ref.name))) added.push({ ...usual, metadata: { name } });
    warnings.push("The input has no EC2NodeClass, so a default one stands in: AL2023 with its usual disk.");
  }
  return added;
}
