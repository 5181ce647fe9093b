import { NODES, PODS } from "../../api/core/kinds.ts";
import type { KubeObject, ObjectMeta } from "../../api/core/meta.ts";
import type { NodeObject } from "../../api/core/node.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { isKind } from "../../api/kind.ts";
import { NODE_CLAIMS } from "../../api/node-claim.ts";
import { ApiError } from "../../kube/api-server.ts";
import { isSame } from "../../model/equal.ts";
import { extend } from "../../model/extend.ts";

const NAME = /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/;
const LABEL_VALUE = /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/;
const MOST_ANNOTATION_BYTES = 256 * 1024;

/** The refusals of a real API server that a controller's writes could run into. */
export function validate(after: KubeObject, before: KubeObject | undefined): void {
  const problem = metadataProblem(after.metadata, before?.metadata) ?? specProblem(after, before);
  if (problem) throw new ApiError(422, "Invalid", `${after.kind} "${after.metadata.name}" is invalid: ${problem}`);
}

function metadataProblem(after: ObjectMeta, before: ObjectMeta | undefined): string | undefined {
  if (!before && !NAME.test(after.name)) return "metadata.name: must be a lowercase RFC 1123 subdomain";
  if (after.labels !== before?.labels) {
    for (const [key, value] of Object.entries(after.labels ?? {})) {
      if (typeof value !== "string" || !LABEL_VALUE.test(value)) return `metadata.labels: invalid value for ${key}`;
    }
  }
  if (after.annotations !== before?.annotations) {
    let bytes = 0;
    for (const [key, value] of Object.entries(after.annotations ?? {})) bytes += key.length + value.length;
    if (bytes > MOST_ANNOTATION_BYTES)
      return `metadata.annotations: may not be more than ${MOST_ANNOTATION_BYTES} bytes`;
  }
  if (before?.deletionTimestamp && after.finalizers?.some((name) => !before.finalizers?.includes(name))) {
    return "metadata.finalizers: no new finalizers can be added if the object is being deleted";
  }
  return undefined;
}

function specProblem(after: KubeObject, before: KubeObject | undefined): string | undefined {
  if (isKind(NODES, after)) return taintProblem(after);
  if (!before) return undefined;
  if (isKind(PODS, after)) return podUpdateProblem(after, before as PodObject);
  if (isKind(NODE_CLAIMS, after) && isKind(NODE_CLAIMS, before) && !isSame(after.spec, before.spec)) {
    return "spec: is immutable";
  }
  return undefined;
}

function taintProblem(node: NodeObject): string | undefined {
  const taints = node.spec?.taints ?? [];
  if (taints.some(({ value }) => !LABEL_VALUE.test(value ?? ""))) return "spec.taints: invalid value";
  const distinct = new Set(taints.map(({ key, effect }) => `${key}:${effect}`));
  return distinct.size < taints.length ? "spec.taints: must be unique by key and effect pair" : undefined;
}

function podUpdateProblem({ spec: after }: PodObject, { spec: before }: PodObject): string | undefined {
  if (after === before) return undefined;
  if (before.tolerations?.some((old) => !after.tolerations?.some((kept) => isSame(old, kept)))) {
    return "spec.tolerations: existing tolerations cannot be modified";
  }
  const mutable = { tolerations: undefined, schedulingGates: undefined };
  return isSame(extend(after, mutable), extend(before, mutable)) ? undefined : "spec: may not change";
}
