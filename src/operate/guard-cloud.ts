import type { Registry } from "prom-client";
import { type Cloud, CloudError } from "../cloud/cloud.ts";
import { counter, histogram } from "../control/metrics.ts";

/** A cloud whose calls are measured, and whose changes fail, unsent, whenever `objection` gives a reason. */
export function guardCloud(cloud: Cloud, metrics: Registry, objection: () => string | undefined): Cloud {
  const durations = histogram(metrics, "karpenter_cloudprovider_duration_seconds", "Time that cloud calls take.", [
    "method",
  ]);
  const errors = counter(metrics, "karpenter_cloudprovider_errors_total", "Cloud calls that failed.", [
    "method",
    "error",
  ]);
  // From zero, or the first failure would not show as an increase.
  for (const error of ["SoldOut", "Unauthorized", "Invalid", "Transient"]) errors.inc({ method: "Create", error }, 0);

  /** `method` has Karpenter's name for the call, where it has one. */
  async function measured<T>(method: string, call: () => Promise<T>): Promise<T> {
    const stop = durations.startTimer({ method });
    try {
      return await call();
    } catch (error) {
      errors.inc({ method, error: error instanceof CloudError ? error.kind : "Other" });
      throw error;
    } finally {
      stop();
    }
  }

  async function change<T>(method: string, call: () => Promise<T>): Promise<T> {
    const reason = objection();
    if (reason !== undefined) throw new CloudError("Transient", `not sent: ${reason}`);
    return measured(method, call);
  }

  return {
    launch: (request) => change("Create", () => cloud.launch(request)),
    terminate: (providerId) => change("Delete", () => cloud.terminate(providerId)),
    registered: (providerId, claim, node) => change("Tag", () => cloud.registered(providerId, claim, node)),
    releaseNodeClass: (nodeClass) => change("ReleaseNodeClass", () => cloud.releaseNodeClass(nodeClass)),
    // It may create an instance profile.
    resolveNodeClass: (nodeClass) => change("ResolveNodeClass", () => cloud.resolveNodeClass(nodeClass)),
    get: (providerId) => measured("Get", () => cloud.get(providerId)),
    list: () => measured("List", () => cloud.list()),
    drift: (claim, nodeClass) => measured("IsDrifted", () => cloud.drift(claim, nodeClass)),
    instanceTypes: (nodeClass) => cloud.instanceTypes(nodeClass),
    run: (onInterruption, signal) => cloud.run(onInterruption, signal),
  };
}
