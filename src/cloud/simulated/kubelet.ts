import { NODES, PODS } from "../../api/core/kinds.ts";
import { conditionOf, isTrue, keyOf, millisOf, refOf, timestampOf } from "../../api/core/meta.ts";
import type { NodeObject } from "../../api/core/node.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { durationMillis } from "../../api/duration.ts";
import { hasStatus } from "../../kube/api-server.ts";
import { createWorkQueue } from "../../runtime/work-queue.ts";
import { RUNS_FOR_ANNOTATION, STARTS_IN_ANNOTATION, STOPS_IN_ANNOTATION } from "./behaviour.ts";
import type { Environment } from "./environment.ts";

const CONCURRENCY = 16;
const READINESS = ["Initialized", "ContainersReady", "Ready"];
const NEVER = Number.POSITIVE_INFINITY;

/** Starts, finishes and ends the pods of simulated nodes. It writes once for each of these, and never polls. */
export async function runKubelet(environment: Environment, signal: AbortSignal): Promise<void> {
  const { cluster, clock, log, inMemory } = environment;
  const pods = cluster.cache(PODS);
  const nodes = cluster.cache(NODES);
  const podsByNode = new Map<string, Set<string>>();

  function isAlive(node: NodeObject | undefined): boolean {
    if (!node || conditionOf(node.status?.conditions, "Ready")?.status === "Unknown") return false;
    return inMemory || (node.spec?.providerID?.startsWith("simulated:") ?? false);
  }

  async function reconcile(key: string): Promise<number | undefined> {
    const pod = pods.get(refOf(key));
    if (!pod || !isAlive(nodes.get({ name: pod.spec.nodeName ?? "" }))) return undefined;
    const { dueMillis, step } = nextStep(environment, pod);
    if (clock.nowMillis() < dueMillis) return dueMillis;
    try {
      await takeStep(environment, pod, step);
    } catch (error) {
      // The pod changed or went meanwhile, and the event for that brings it back here.
      if (!hasStatus(error, 404, 409)) throw error;
    }
    return undefined;
  }

  const queue = createWorkQueue({ name: "simulated-kubelet", clock, log, signal, concurrency: CONCURRENCY, reconcile });
  const stops = [
    pods.listen((after, before) => {
      const { metadata, spec } = (after ?? before) as PodObject;
      if (!spec.nodeName) return;
      const neighbours = podsByNode.get(spec.nodeName) ?? new Set();
      if (after) podsByNode.set(spec.nodeName, neighbours.add(keyOf(metadata)));
      else if (neighbours.delete(keyOf(metadata)) && neighbours.size === 0) podsByNode.delete(spec.nodeName);
      if (after && nextStep(environment, after).dueMillis < NEVER) queue.add(keyOf(metadata));
    }),
    nodes.listen((after, before) => {
      if (!after || !isAlive(after) || isAlive(before)) return;
      for (const key of podsByNode.get(after.metadata.name) ?? []) queue.add(key);
    }),
  ];
  await queue.done;
  for (const stop of stops) stop();
}

type Step = "Start" | "Finish" | "Remove";

function nextStep({ behaviour, inMemory }: Environment, pod: PodObject): { step: Step; dueMillis: number } {
  const { annotations, deletionTimestamp, deletionGracePeriodSeconds: grace = 0 } = pod.metadata;
  const { phase = "Pending", conditions } = pod.status ?? {};
  const asked = (key: string): number | undefined =>
    annotations?.[key] ? durationMillis(annotations[key]) : undefined;
  const after = (type: string, millis: number): number => {
    if (millis === 0 || millis === NEVER) return millis;
    return (
      (millisOf(conditionOf(conditions, type)?.lastTransitionTime ?? pod.metadata.creationTimestamp) ?? 0) + millis
    );
  };
  if (deletionTimestamp) {
    const spare = Math.max(grace * 1000 - (asked(STOPS_IN_ANNOTATION) ?? behaviour.podStopMillis), 0);
    return { step: "Remove", dueMillis: grace > 0 ? (millisOf(deletionTimestamp) ?? 0) - spare : NEVER };
  }
  // A real node controller marks pods unready when their node's heartbeats pause.
  if (phase === "Pending" || (phase === "Running" && !inMemory && !isTrue(conditions, "Ready"))) {
    return { step: "Start", dueMillis: after("PodScheduled", asked(STARTS_IN_ANNOTATION) ?? behaviour.podStartMillis) };
  }
  return {
    step: "Finish",
    dueMillis: phase === "Running" ? after("Ready", asked(RUNS_FOR_ANNOTATION) ?? NEVER) : NEVER,
  };
}

async function takeStep({ cluster, clock }: Environment, { metadata, status }: PodObject, step: Step): Promise<void> {
  if (step === "Remove") {
    await cluster.delete(PODS, metadata, { uid: metadata.uid, gracePeriodSeconds: 0 });
    return;
  }
  const now = timestampOf(clock.nowMillis());
  const starts = step === "Start";
  const conditions = [
    ...(status?.conditions ?? []).filter(({ type }) => !READINESS.includes(type)),
    ...READINESS.map((type) => ({
      type,
      status: starts || type === "Initialized" ? "True" : "False",
      lastTransitionTime: now,
    })),
  ];
  const next = { phase: starts ? "Running" : "Succeeded", conditions, startTime: status?.startTime ?? now };
  await cluster.patch(
    PODS,
    metadata,
    { metadata: { resourceVersion: metadata.resourceVersion }, status: next },
    "status",
  );
}
