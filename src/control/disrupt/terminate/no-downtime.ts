import { DEPLOYMENTS } from "../../../api/core/kinds.ts";
import { controllerOf, keyOf, millisOf, timestampOf } from "../../../api/core/meta.ts";
import type { PodObject } from "../../../api/core/pod.ts";
import type { WorkloadObject } from "../../../api/core/workload.ts";
import { movesWithoutDowntime, NO_DOWNTIME_ANNOTATION } from "../../../decide/disrupt/protection.ts";
import { hasStatus } from "../../../kube/api-server.ts";
import { readPod } from "../../../snapshot/read-pod.ts";
import type { Context } from "../../context.ts";
import { update } from "../../writes.ts";

/** What `kubectl rollout restart` sets, and so what tools that keep a cluster in step with Git know to overlook. */
const RESTARTED_AT_ANNOTATION = "kubectl.kubernetes.io/restartedAt";
/** A Deployment's own default for giving up on a rollout. */
const ROLLOUT_MILLIS = 10 * 60_000;

/**
 * Has the Deployment of a pod that asked for it start a new pod before it ends this one. Gives the time until which the
 * pod is left to that rollout; afterwards it is evicted like any other.
 */
export async function restartInsteadOfEvicting(context: Context, pod: PodObject): Promise<number> {
  const { view, clock, events, log } = context;
  const deployment = deploymentOf(context, pod);
  // A snapshot for every evicted pod would be dear in a large cluster.
  const optsIn = [pod, deployment].some((each) => each?.metadata.annotations?.[NO_DOWNTIME_ANNOTATION]);
  if (!deployment || !optsIn || deployment.spec.paused) return 0;
  if (!movesWithoutDowntime(view.snapshot(), readPod(pod))) return 0;

  const restartedAt = ({ spec }: WorkloadObject): string | undefined =>
    spec.template.metadata?.annotations?.[RESTARTED_AT_ANNOTATION];
  // A template that differs from the pod's has been restarted already, by this process or by one before it.
  const isCurrent = (each: WorkloadObject): boolean =>
    restartedAt(each) === pod.metadata.annotations?.[RESTARTED_AT_ANNOTATION];
  const annotations = { [RESTARTED_AT_ANNOTATION]: timestampOf(clock.nowMillis()) };
  try {
    const restarted = await update(context, DEPLOYMENTS, deployment, (current) =>
      isCurrent(current) ? { spec: { template: { metadata: { annotations } } } } : undefined,
    );
    if (!restarted) return 0;
    const message = `Restarted, to move pod ${pod.metadata.name} off node ${pod.spec.nodeName} without downtime`;
    events.record(deployment, "Normal", "RestartedForDrain", message);
    if (isCurrent(deployment))
      log.info({ deployment: keyOf(deployment.metadata), why: message }, "restarted a Deployment");
    const startedAt = millisOf(restartedAt(restarted)) ?? 0;
    return startedAt > clock.nowMillis() + ROLLOUT_MILLIS ? 0 : startedAt + ROLLOUT_MILLIS;
  } catch (error) {
    if (!hasStatus(error, 400, 403, 422)) throw error;
    events.record(
      deployment,
      "Warning",
      "FailedRestart",
      `Evicting its pod instead of restarting it: ${error.message}`,
    );
    return 0;
  }
}

/** A Deployment names its ReplicaSets after itself and the hash of their template. */
function deploymentOf({ cluster }: Context, pod: PodObject): WorkloadObject | undefined {
  const owner = controllerOf(pod);
  if (owner?.kind !== "ReplicaSet") return undefined;
  return cluster.cache(DEPLOYMENTS).get({ namespace: pod.metadata.namespace, name: owner.name.replace(/-[^-]+$/, "") });
}
