import { conditionOf, controllerOf, isTrue, millisOf } from "../api/core/meta.ts";
import type { PodObject, PodSpec } from "../api/core/pod.ts";
import { Derived } from "../model/memo.ts";
import type { Obstacle, Pod, PodShape } from "../model/pod.ts";
import type { Labels } from "../model/requirements.ts";
import { interner } from "./intern.ts";
import type { Platform } from "./platform.ts";
import { ownTolerations, readShape } from "./pod-shape.ts";

const NONE: Labels = {};
const NO_VOLUMES: Pod["volumes"] = [];
const MIRROR_ANNOTATION = "kubernetes.io/config.mirror";
const USEFUL_ANNOTATION = /^(karpenter\.sh|tenon\.sh|cluster-autoscaler\.kubernetes\.io|controller\.kubernetes\.io)\//;

const internLabels = interner<Labels>();
const internedLabels = new WeakMap<Labels, Labels>();
/** By a pod's list of containers, which the replicas of a workload share, in a file and in a cache alike. */
const shapes = new Derived<PodShape>();

export function isFinished({ status }: PodObject): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}

/** The pod without its volumes, which only a SnapshotStore can resolve. Never throws for a rule that it cannot read. */
export function readPod(object: PodObject, platform?: Pick<Platform, "podRequirements">): Pod {
  const { metadata, spec, status } = object;
  const namespace = metadata.namespace ?? "default";
  const labels = shared(metadata.labels);
  const owner = controllerOf(object);
  let obstacle = obstacleOf(object);
  let shape: PodShape;
  try {
    shape = shapeOf(object, namespace, labels, platform);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    obstacle = {
      reason: "Unreadable",
      message: `Tenon cannot read its scheduling rules (${error.message}). Correct them.`,
    };
    const { affinity: _, topologySpreadConstraints: __, ...readable } = spec;
    shape = readShape({ spec: readable, status }, { namespace, labels }, []);
  }
  return {
    id: `${namespace}/${metadata.name}`,
    namespace,
    name: metadata.name,
    labels,
    annotations: usefulAnnotations(metadata.annotations),
    shape,
    volumes: NO_VOLUMES,
    obstacle,
    owner: owner && { kind: owner.kind, name: owner.name },
    role: roleOf(object, owner?.kind),
    nodeName: spec.nodeName || undefined,
    ready: isTrue(status?.conditions, "Ready"),
    terminating: metadata.deletionTimestamp !== undefined,
    localStorage: spec.volumes?.some(
      ({ emptyDir, hostPath }) => hostPath || (emptyDir && emptyDir.medium !== "Memory"),
    ),
    priorityClassName: spec.priorityClassName,
    createdAtMillis: millisOf(metadata.creationTimestamp) ?? 0,
    startedAtMillis: millisOf(status?.startTime),
  };
}

export function usefulAnnotations(annotations: Labels | undefined): Labels {
  if (!annotations) return NONE;
  const useful = Object.entries(annotations).filter(([key]) => USEFUL_ANNOTATION.test(key));
  return useful.length === 0 ? NONE : shared(Object.fromEntries(useful));
}

function shared(labels: Labels | undefined): Labels {
  if (!labels) return NONE;
  const interned = internedLabels.get(labels) ?? internLabels(JSON.stringify(labels), () => labels);
  internedLabels.set(labels, interned);
  return interned;
}

function shapeOf(
  object: PodObject,
  namespace: string,
  labels: Labels,
  platform: Pick<Platform, "podRequirements"> | undefined,
): PodShape {
  const { spec, status } = object;
  const resize = conditionOf(status?.conditions, "PodResizePending")?.reason;
  const inputs: unknown[] = [
    namespace,
    labels,
    platform,
    resize,
    status?.containerStatuses,
    status?.initContainerStatuses,
    spec.tolerations ? JSON.stringify(ownTolerations(spec)) : "[]",
  ];
  // Every part of the spec, but for those that are known to differ between replicas and to have no bearing.
  for (const field in spec) {
    if (field !== "nodeName" && field !== "volumes" && field !== "tolerations")
      inputs.push(field, spec[field as keyof PodSpec]);
  }
  return shapes.of(spec.containers, inputs, () =>
    readShape(object, { namespace, labels }, platform?.podRequirements(namespace, labels) ?? []),
  );
}

function roleOf({ metadata }: PodObject, ownerKind: string | undefined): Pod["role"] {
  if (ownerKind === "DaemonSet") return "Daemon";
  return ownerKind === "Node" || metadata.annotations?.[MIRROR_ANNOTATION] ? "Mirror" : "Workload";
}

function obstacleOf({ spec }: PodObject): Obstacle | undefined {
  const names = (list: { name: string }[]): string => list.map(({ name }) => name).join(", ");
  if (spec.schedulingGates?.length) {
    const message = `It has scheduling gates (${names(spec.schedulingGates)}). It gets a node once they are removed.`;
    return { reason: "SchedulingGated", message };
  }
  if (spec.resourceClaims?.length) {
    const message =
      `It has resource claims (${names(spec.resourceClaims)}), and Tenon cannot tell which node would satisfy them. ` +
      "Request the devices as extended resources, or run it on nodes that Tenon does not manage.";
    return { reason: "ResourceClaim", message };
  }
  return undefined;
}
