import { DEPLOYMENTS } from "../../api/core/kinds.ts";
import type { WorkloadObject } from "../../api/core/workload.ts";
import { durationMillis } from "../../api/duration.ts";
import { CLUSTER_AUTOSCALERS, HOSTED_NODE_POOLS } from "../../api/machine-pools.ts";
import type { ClusterLimit } from "../../model/limit.ts";
import type { ScalingPolicy } from "../../model/machine-pool.ts";
import { idOf, type Objects } from "./declared.ts";

const AUTOSCALER_NAME = /(^|-)cluster-autoscaler(-default)?$/;
const NAME_LABELS = ["app", "k8s-app", "app.kubernetes.io/name"];

/** Cluster Autoscaler's defaults, where no ClusterAutoscaler says otherwise. */
export function policyOf(objects: Objects): ScalingPolicy {
  const spec = objects.get(CLUSTER_AUTOSCALERS, { name: "default" })?.spec;
  const millis = (text: string | undefined, otherwise: number): number =>
    durationMillis(text ?? "") ?? otherwise * 60_000;
  return {
    scaleDown: spec?.scaleDown?.enabled ?? true,
    unneededMillis: millis(spec?.scaleDown?.unneededTime, 10),
    delayAfterAddMillis: millis(spec?.scaleDown?.delayAfterAdd, 10),
    utilizationThreshold: Number(spec?.scaleDown?.utilizationThreshold) || 0.5,
    sparesLocalStorage: spec?.skipNodesWithLocalStorage ?? true,
    lowestPriority: spec?.podPriorityThreshold ?? -10,
    provisionMillis: millis(spec?.maxNodeProvisionTime, 15),
    rival: runningAutoscaler(objects),
  };
}

function runningAutoscaler(objects: Objects): string | undefined {
  const deployment = [...objects.objects(DEPLOYMENTS)].find(isRunningAutoscaler);
  if (deployment) return `Deployment ${idOf(deployment)}`;
  const autoscaled = [...objects.objects(HOSTED_NODE_POOLS)].find(({ spec }) => spec?.autoScaling);
  return autoscaled && `the one that HyperShift runs for spec.autoScaling of NodePool ${idOf(autoscaled)}`;
}

function isRunningAutoscaler({ metadata, spec }: WorkloadObject): boolean {
  const labels = { ...metadata.labels, ...spec.template?.metadata?.labels };
  const names = [metadata.name, ...NAME_LABELS.map((key) => labels[key] ?? "")];
  return spec.replicas !== 0 && names.some((name) => AUTOSCALER_NAME.test(name));
}

/** The totals of a ClusterAutoscaler, which bind Tenon when it scales in that one's place. */
export function autoscalerLimits(objects: Objects): ClusterLimit[] {
  const { maxNodesTotal, cores, memory } =
    objects.get(CLUSTER_AUTOSCALERS, { name: "default" })?.spec?.resourceLimits ?? {};
  if (!maxNodesTotal && !cores && !memory) return [];
  const resources = { ...(cores && { cpu: cores.max * 1000 }), ...(memory && { memory: memory.max * 2 ** 30 }) };
  const maxNodes = maxNodesTotal || 2 ** 31 - 1;
  return [{ source: "ClusterAutoscaler/default", maxNodes, replacementSlots: 0, whenFull: "Wait", resources }];
}
