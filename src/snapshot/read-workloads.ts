import { conditionOf, keyOf } from "../api/core/meta.ts";
import type { Toleration } from "../api/core/pod.ts";
import type { PodDisruptionBudgetObject, WorkloadObject } from "../api/core/workload.ts";
import type { DaemonSet, Pod } from "../model/pod.ts";
import { selectorOf } from "../model/requirements.ts";
import { maxResources } from "../model/resources.ts";
import type { PodBudget, Workload } from "../model/workload.ts";
import { sharedShape } from "./pod-shape.ts";
import { readPod, usefulAnnotations } from "./read-pod.ts";

const tolerating = (effect: string, ...names: string[]): Toleration[] =>
  names.map((name) => ({ key: `node.kubernetes.io/${name}`, operator: "Exists", effect }));

const DAEMON_TOLERATIONS = [
  ...tolerating("NoExecute", "not-ready", "unreachable"),
  ...tolerating("NoSchedule", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"),
];
const HOST_NETWORK_TOLERATIONS = tolerating("NoSchedule", "network-unavailable");

export function readDaemonSet({ metadata, spec: { template } }: WorkloadObject): DaemonSet | undefined {
  if (metadata.deletionTimestamp) return undefined;
  const { name, namespace = "default" } = metadata;
  const { tolerations, hostNetwork } = template.spec;
  const all = [...(tolerations ?? []), ...DAEMON_TOLERATIONS, ...(hostNetwork ? HOST_NETWORK_TOLERATIONS : [])];
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "DaemonSet", name, uid: "", controller: true }];
  const pod = readPod({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { ...template.metadata, name, namespace, ownerReferences },
    spec: { ...template.spec, tolerations: all },
  });
  return { id: keyOf({ name, namespace }), pod };
}

/** Admission adds sidecars, defaults and a priority that a template does not show. Its newest pod does. */
export function asAdmitted(daemonSet: DaemonSet, running: readonly Pod[]): DaemonSet {
  const newest = running.reduce<Pod | undefined>(
    (a, b) => (a && a.createdAtMillis >= b.createdAtMillis ? a : b),
    undefined,
  );
  if (!newest) return daemonSet;
  const { pod } = daemonSet;
  const requests = maxResources(pod.shape.requests, newest.shape.requests);
  const shape = sharedShape({ ...pod.shape, requests, priority: newest.shape.priority });
  return shape === pod.shape ? daemonSet : { ...daemonSet, pod: { ...pod, shape } };
}

export function readWorkload(object: WorkloadObject): Workload {
  const { kind, metadata, spec } = object;
  const maxSurge = spec.strategy?.rollingUpdate?.maxSurge ?? "25%";
  return {
    kind,
    namespace: metadata.namespace ?? "default",
    name: metadata.name,
    annotations: usefulAnnotations(metadata.annotations),
    selector: selectorOf(spec.selector),
    replicas: spec.replicas ?? 1,
    rollingOut: isRollingOut(object),
    surges:
      kind === "Deployment" &&
      !spec.paused &&
      spec.strategy?.type !== "Recreate" &&
      Number.parseInt(`${maxSurge}`, 10) > 0,
  };
}

function isRollingOut({ metadata, spec, status }: WorkloadObject): boolean {
  if (status?.observedGeneration === undefined || spec.paused || spec.updateStrategy?.type === "OnDelete") return false;
  if (conditionOf(status.conditions, "Progressing")?.reason === "ProgressDeadlineExceeded") return false;
  if (status.observedGeneration < (metadata.generation ?? 0)) return true;
  const heldBack = spec.updateStrategy?.rollingUpdate?.partition ?? 0;
  return (status.replicas ?? 0) - (status.updatedReplicas ?? 0) > heldBack;
}

export function readPodBudget({ metadata, spec = {}, status }: PodDisruptionBudgetObject): PodBudget {
  // The Eviction API refuses everything while a budget's status is behind its spec.
  const behind = (status?.observedGeneration ?? 0) < (metadata.generation ?? 0);
  // `kubectl create --dry-run` writes a status of zeros that no controller has seen.
  const reported = status && (status.observedGeneration || status.expectedPods || status.disruptionsAllowed);
  return {
    namespace: metadata.namespace ?? "default",
    name: metadata.name,
    selector: selectorOf(spec.selector),
    minAvailable: spec.minAvailable,
    maxUnavailable: spec.maxUnavailable,
    alwaysAllowsUnready: spec.unhealthyPodEvictionPolicy === "AlwaysAllow",
    status: reported
      ? {
          disruptionsAllowed: behind ? 0 : (status.disruptionsAllowed ?? 0),
          currentHealthy: status.currentHealthy ?? 0,
          desiredHealthy: status.desiredHealthy ?? 0,
          expectedPods: status.expectedPods ?? 0,
        }
      : undefined,
  };
}

/** A budget that cannot be read may protect any pod of its namespace. */
export function strictestPodBudget({ metadata }: PodDisruptionBudgetObject): PodBudget {
  const namespace = metadata.namespace ?? "default";
  return { namespace, name: metadata.name, selector: [], maxUnavailable: 0, alwaysAllowsUnready: false };
}
