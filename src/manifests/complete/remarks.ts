import { type KubeObject, keyOf } from "../../api/core/meta.ts";
import { kindId } from "../../api/kind.ts";
import { CHECKED_KINDS } from "../check/schemas.ts";
import { describeObject } from "../kinds.ts";
import { demandOf } from "./demand.ts";

interface Unchecked extends KubeObject {
  spec?: {
    template?: { spec?: { containers?: unknown } };
    minReplicas?: unknown;
    scaleTargetRef?: { kind?: unknown; name?: unknown };
  };
}

const READ = new Set(CHECKED_KINDS.map(({ kind }) => kindId(kind)));

function autoscalerRemark(autoscaler: Unchecked, objects: readonly KubeObject[]): string | undefined {
  const { minReplicas, scaleTargetRef } = autoscaler.spec ?? {};
  if (typeof minReplicas !== "number" || typeof scaleTargetRef?.name !== "string") return undefined;
  const key = keyOf({ namespace: autoscaler.metadata.namespace ?? "default", name: scaleTargetRef.name });
  const target = objects.find(({ kind, metadata }) => kind === scaleTargetRef.kind && keyOf(metadata) === key);
  const wanted = target && demandOf(target)?.wanted;
  if (!target || !wanted || wanted >= minReplicas) return undefined;
  return `${describeObject(target)} is planned with replicas: ${wanted}, but its HorizontalPodAutoscaler will raise that to at least ${minReplicas}.`;
}

/** Objects of files that are passed over although they will lead to pods. */
export function remarksOn(written: readonly KubeObject[]): string[] {
  const workloads = written.filter(({ kind }) => kind === "Deployment" || kind === "StatefulSet");
  return written.flatMap((object: Unchecked) => {
    if (object.kind === "HorizontalPodAutoscaler") return autoscalerRemark(object, workloads) ?? [];
    // One with a UID comes from a dump, which has its pods too.
    if (!object.spec?.template?.spec?.containers || object.metadata.uid || READ.has(kindId(object))) return [];
    return `${describeObject(object)} has a pod template, but Tenon does not know its kind, so its pods are not planned.`;
  });
}
