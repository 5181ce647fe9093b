import { PODS } from "../../api/core/kinds.ts";
import type { KubeObject } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import { groupOf, kindId } from "../../api/kind.ts";
import {
  CAPI_MACHINE_DEPLOYMENTS,
  CAPI_MACHINE_SETS,
  HOSTED_NODE_POOLS,
  MACHINE_SETS,
} from "../../api/machine-pools.ts";
import { ARCH_LABEL, CAPACITY_TYPE_LABEL, NODE_POOL_LABEL, OS_LABEL } from "../../api/names.ts";
import { NODE_POOLS, type NodePoolObject, nodePoolSchema } from "../../api/node-pool.ts";
import { ofKind } from "../kinds.ts";

const MACHINE_POOLS = new Set(
  [MACHINE_SETS, HOSTED_NODE_POOLS, CAPI_MACHINE_DEPLOYMENTS, CAPI_MACHINE_SETS].map(kindId),
);

function builtInPool(name: string, nodeClass: string, arch: string, weight: number): NodePoolObject {
  const requirements = [
    { key: CAPACITY_TYPE_LABEL, operator: "In", values: ["on-demand"] },
    { key: ARCH_LABEL, operator: "In", values: [arch] },
    { key: OS_LABEL, operator: "In", values: ["linux"] },
    // A burstable type is cheap because it cannot give all its CPU for long.
    { key: "karpenter.k8s.aws/instance-category", operator: "NotIn", values: ["t"] },
    { key: "karpenter.k8s.aws/instance-generation", operator: "Gt", values: ["2"] },
  ];
  const nodeClassRef = { group: groupOf(EC2_NODE_CLASSES.apiVersion), kind: EC2_NODE_CLASSES.kind, name: nodeClass };
  const { apiVersion, kind } = NODE_POOLS;
  const spec = { weight, template: { spec: { nodeClassRef, requirements } } };
  return nodePoolSchema.parse({ apiVersion, kind, metadata: { name }, spec });
}

/** An image may exist only for amd64, so arm64 is there only for the pods that ask for it. */
function builtInPools(objects: readonly KubeObject[], nodeClass: string): NodePoolObject[] {
  // Under the name of a real pool, it would call that pool's nodes drifted.
  const isTaken = objects.some(({ metadata }) => metadata.labels?.[NODE_POOL_LABEL] === "default");
  const name = isTaken ? "built-in" : "default";
  const namesArm = ({ spec }: PodObject): boolean => {
    const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
    return JSON.stringify([spec.nodeSelector, required]).includes('"arm64"');
  };
  const usual = builtInPool(name, nodeClass, "amd64", 2);
  return ofKind(PODS, objects).some(namesArm) ? [usual, builtInPool(`${name}-arm64`, nodeClass, "arm64", 1)] : [usual];
}

/** A NodePool and node classes for input that has none, so that plain workloads can be planned. */
export function standIns(objects: readonly KubeObject[], usual: Ec2NodeClassObject, warnings: string[]): KubeObject[] {
  const pools = ofKind(NODE_POOLS, objects);
  const classes = ofKind(EC2_NODE_CLASSES, objects);
  const added: KubeObject[] = [];
  if (pools.length === 0 && !objects.some((object) => MACHINE_POOLS.has(kindId(object)))) {
    pools.push(...builtInPools(objects, classes[0]?.metadata.name ?? "default"));
    added.push(...pools);
    warnings.push(
      "The input has no NodePool, so a built-in one stands in: on-demand, no burstable types, amd64 unless a pod needs arm64.",
    );
  }
  const refs = pools.map(({ spec }) => spec.template.spec.nodeClassRef).filter(({ kind }) => kind === usual.kind);
  if (classes.length === 0 && refs.length > 0) {
    for (const name of new Set(refs.map((ref) => ref.name))) added.push({ ...usual, metadata: { name } });
    const image = usual.spec.amiFamily === "Custom" ? "the platform's image" : "AL2023";
    warnings.push(`The input has no EC2NodeClass, so a default one stands in: ${image} with its usual disk.`);
  }
  return added;
}
