import { PODS } from "../../api/core/kinds.ts";
import { keyOf } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { type ApiError, hasStatus } from "../../kube/api-server.ts";
import { tolerates } from "../../model/taints.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../context.ts";
import { isUnbound } from "../pod-state.ts";
import { update } from "../writes.ts";
import { steeringTaint } from "./taint.ts";

const CONCURRENT_PATCHES = 2;

export function isLetIn(pod: PodObject, claimName: string): boolean {
  return tolerates(pod.spec.tolerations ?? [], steeringTaint(claimName));
}

/**
 * Has the pods tolerate a NodeClaim's steering taint. Stops at the first that RBAC, a policy or a webhook refuses, and
 * says why; a webhook that is down shows as a 500. Rejects on a failure that may pass.
 */
export async function letIn(
  context: Context,
  claimName: string,
  pods: readonly PodObject[],
): Promise<string | undefined> {
  const toleration = { ...steeringTaint(claimName), operator: "Equal" };
  let refusal: string | undefined;
  await concurrently(pods, CONCURRENT_PATCHES, async (pod) => {
    if (refusal) return;
    try {
      await update(context, PODS, context.cluster.cache(PODS).get(pod.metadata) ?? pod, (current) =>
        isUnbound(current) && !isLetIn(current, claimName)
          ? { spec: { tolerations: [...(current.spec.tolerations ?? []), toleration] } }
          : undefined,
      );
    } catch (error) {
      if (!isRefusal(error)) throw error;
      refusal = `a toleration could not be added to Pod ${keyOf(pod.metadata)}: ${error.message}`;
    }
  });
  return refusal;
}

function isRefusal(error: unknown): error is ApiError {
  return hasStatus(error, 400, 403, 405, 422) || (hasStatus(error, 500) && /webhook/.test(error.message));
}
