import type { CapacityQuotaObject } from "../api/capacity-quota.ts";
import { clusterLimitSchema } from "../api/cluster-limit.ts";
import { conditionOf } from "../api/core/meta.ts";
import type { CapacityQuota, ClusterLimit } from "../model/limit.ts";
import { selectorOf } from "../model/requirements.ts";
import { parseResources } from "../model/resources.ts";
import { stableKey } from "./node-terms.ts";

/** Checks it again, since a file, a ConfigMap or an altered CRD lets anything through. */
export function readClusterLimit(object: unknown, source: string): ClusterLimit {
  const parsed = clusterLimitSchema.safeParse(object);
  if (!parsed.success) {
    throw new RangeError(parsed.error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; "));
  }
  const { maxNodes, replacementSlots, whenFull, resources } = parsed.data.spec;
  return { source, maxNodes, replacementSlots, whenFull, resources: parseResources(resources) };
}

/** A source that cannot be read is never taken for "no limit". */
export function closedLimit(source: string, problem: string): ClusterLimit {
  return { source, maxNodes: 0, replacementSlots: 0, whenFull: "Wait", resources: {}, unreadable: problem };
}

export function readCapacityQuota({ metadata, spec, status }: CapacityQuotaObject): CapacityQuota | undefined {
  // Cluster Autoscaler waits for this condition to be true. It may not be running, so only its refusal counts here.
  if (conditionOf(status?.conditions, "cluster-autoscaler.kubernetes.io/valid")?.status === "False") return undefined;
  const selector = (selectorOf(spec.selector) ?? []).map((each) => ({ ...each, key: stableKey(each.key) }));
  return { name: metadata.name, selector, limits: parseResources(spec.limits?.resources) };
}
