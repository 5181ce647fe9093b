import { DAEMON_SETS } from "../../api/core/kinds.ts";
import { controllerOf, refOf } from "../../api/core/meta.ts";
import type { NodeObject, Taint } from "../../api/core/node.ts";
import type { PodObject } from "../../api/core/pod.ts";
import type { NodeClaimObject } from "../../api/node-claim.ts";
import { daemonSetsOn } from "../../decide/fit/daemons.ts";
import type { DaemonSet } from "../../model/pod.ts";
import { tolerates } from "../../model/taints.ts";
import type { Context } from "../context.ts";
import { steeringTaint } from "./taint.ts";

const NOT_READY: Taint = { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" };
const KUBELET_OWN_RESOURCE = /^(cpu|memory|pods|ephemeral-storage|hugepages-.*)$/;

function daemonsOf({ view }: Context, claim: NodeClaimObject, node: NodeObject): DaemonSet[] {
  const host = {
    name: node.metadata.name,
    labels: { ...node.metadata.labels, ...claim.metadata.labels },
    taints: claim.spec.taints ?? [],
  };
  return daemonSetsOn(view.setup().daemonSets, host);
}

function isKeptOff({ pod }: DaemonSet, claim: NodeClaimObject): boolean {
  return !tolerates(pod.shape.tolerations, steeringTaint(claim.metadata.name));
}

/** The DaemonSets that belong on the node, and that the steering taint keeps off it. */
export function daemonsKeptOff(context: Context, claim: NodeClaimObject, node: NodeObject): DaemonSet[] {
  return daemonsOf(context, claim, node).filter((daemon) => isKeptOff(daemon, claim));
}

/** Whether a DaemonSet that may enter the node has yet to. In a burst, its pod waits behind all others in the queue. */
export function awaitsDaemon(context: Context, claim: NodeClaimObject, node: NodeObject): boolean {
  const bound = new Set<string>();
  for (const pod of context.view.store.podsOn(node.metadata.name)) {
    const owner = controllerOf(pod);
    if (owner?.kind === "DaemonSet") bound.add(`${pod.metadata.namespace}/${owner.name}`);
  }
  return daemonsOf(context, claim, node).some((daemon) => !bound.has(daemon.id) && !isKeptOff(daemon, claim));
}

/** One of those that the node's start-up or its planned pods seem to depend on. */
export function neededDaemon(
  context: Context,
  claim: NodeClaimObject,
  node: NodeObject,
  pods: readonly PodObject[],
): DaemonSet | undefined {
  const startUp = [NOT_READY, ...(claim.spec.startupTaints ?? [])];
  const needsPlugin =
    Object.keys(claim.spec.resources?.requests ?? {}).some((name) => !KUBELET_OWN_RESOURCE.test(name)) ||
    pods.some(({ spec }) => spec.volumes?.some((volume) => volume.persistentVolumeClaim || volume.ephemeral));
  return daemonsKeptOff(context, claim, node).find(
    // Only what helps a node to start has a reason to run on one that has not.
    (daemon) =>
      startUp.some((taint) => tolerates(daemon.pod.shape.tolerations, taint)) ||
      (needsPlugin && isKubeletPlugin(context, daemon)),
  );
}

/** Device and storage plugins reach the kubelet through sockets in its folder. */
function isKubeletPlugin({ cluster }: Context, { id }: DaemonSet): boolean {
  const object = cluster.cache(DAEMON_SETS).get(refOf(id));
  const paths = object?.spec?.template?.spec.volumes?.map(({ hostPath }) => hostPath?.path ?? "") ?? [];
  return paths.some((path) => /\/kubelet\/(device-plugins|plugins)/.test(path));
}
