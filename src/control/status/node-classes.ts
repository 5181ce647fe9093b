import { conditionOf } from "../../api/core/meta.ts";
import {
  EC2_NODE_CLASSES,
  type Ec2NodeClassObject,
  type Ec2NodeClassStatus,
  ec2NodeClassSchema,
} from "../../api/ec2-node-class.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { CloudError } from "../../cloud/cloud.ts";
import type { MergePatch } from "../../kube/api-server.ts";
import { messageOf } from "../../runtime/log.ts";
import type { Context } from "../context.ts";
import { isLive, isOurs } from "../ownership.ts";
import { nextPollMillis } from "../poll.ts";
import { watch, workQueue } from "../watch.ts";
import { addFinalizer, mapPatch, removeFinalizer, setConditions, update, withConditions } from "../writes.ts";
import { CLASS_STAMP, needsRestamp, restamp } from "./restamp.ts";
import { problemWith, readiness, validation } from "./validate.ts";

export const NODE_CLASS_FINALIZER = "karpenter.k8s.aws/termination";
/** Nothing tells of a new image, subnet or reservation. */
const REFRESH_MILLIS = 60_000;

/** Resolves each EC2NodeClass, keeps its hash, and keeps it from going while NodeClaims use it. */
export function runNodeClassStatus(context: Context): Promise<void> {
  const classes = context.cluster.cache(EC2_NODE_CLASSES);
  const queue = workQueue(context, {
    name: "nodeclass-status",
    concurrency: 4,
    backoff: { firstMillis: 1000, longestMillis: REFRESH_MILLIS },
    async reconcile(name: string): Promise<number | undefined> {
      const nodeClass = classes.get({ name });
      if (!nodeClass) return undefined;
      return nodeClass.metadata.deletionTimestamp ? release(context, nodeClass) : refresh(context, nodeClass);
    },
  });
  watch(context, EC2_NODE_CLASSES, (after, before) => {
    // Our own writes must not bring another round of calls to the cloud.
    const isNews = after?.metadata.generation !== before?.metadata.generation || after?.metadata.deletionTimestamp;
    if (after && (!before || isNews)) queue.add(after.metadata.name);
  });
  watch(context, NODE_CLAIMS, (after, before) => {
    const name = (after ?? before)?.spec.nodeClassRef.name ?? "";
    const isNew = isLive(after) && !before && needsRestamp(after, CLASS_STAMP);
    if (isNew || (!after && classes.get({ name })?.metadata.deletionTimestamp)) queue.add(name);
  });
  return queue.done;
}

function usersOf(nodeClass: Ec2NodeClassObject, claims: Iterable<NodeClaimObject>): NodeClaimObject[] {
  return [...claims].filter(({ spec }) => isOurs(spec) && spec.nodeClassRef.name === nodeClass.metadata.name);
}

async function refresh(context: Context, given: Ec2NodeClassObject): Promise<number | undefined> {
  const { cluster, platform } = context;
  const nodeClass = await addFinalizer(context, EC2_NODE_CLASSES, given, NODE_CLASS_FINALIZER);
  if (!nodeClass || nodeClass.metadata.deletionTimestamp) return undefined;
  const problem = problemWith(ec2NodeClassSchema, nodeClass);
  if (problem) {
    const invalid = validation(problem, "InvalidSpec");
    await setConditions(context, EC2_NODE_CLASSES, nodeClass, [invalid, readiness([invalid])]);
    context.log.warn({ nodeClass: nodeClass.metadata.name, problem }, "a node class is not valid");
    return undefined;
  }
  const claims = usersOf(nodeClass, cluster.cache(NODE_CLAIMS).all()).filter(isLive);
  const hash = platform.nodeClassHash(nodeClass);
  await restamp(context, { kind: EC2_NODE_CLASSES, owner: nodeClass, hash, stamp: CLASS_STAMP }, claims);
  const status = await resolve(context, nodeClass);
  await writeStatus(context, nodeClass, status);
  return nextPollMillis(context, REFRESH_MILLIS);
}

/** While the cloud cannot be reached, what was found last stands. */
async function resolve(context: Context, nodeClass: Ec2NodeClassObject): Promise<Ec2NodeClassStatus> {
  try {
    return await context.cloud.resolveNodeClass(nodeClass);
  } catch (error) {
    const isLasting = error instanceof CloudError && (error.kind === "Unauthorized" || error.kind === "Invalid");
    const ready = conditionOf(nodeClass.status?.conditions, "Ready");
    const reason = isLasting ? error.kind : "ResolutionFailed";
    if (ready?.reason !== reason && (isLasting || ready?.status !== "True")) {
      const failed = { type: "Ready", status: isLasting ? "False" : "Unknown", reason, message: messageOf(error) };
      await setConditions(context, EC2_NODE_CLASSES, nodeClass, [failed]);
    }
    throw error;
  }
}

async function writeStatus(context: Context, resolved: Ec2NodeClassObject, status: Ec2NodeClassStatus): Promise<void> {
  const { name, generation } = resolved.metadata;
  const found = status.conditions ?? [];
  const wasReady = conditionOf(resolved.status?.conditions, "Ready")?.status;
  const change = (current: Ec2NodeClassObject): MergePatch | undefined => {
    if (current.metadata.generation !== generation) return undefined;
    const all = withConditions(current, found, context.clock.nowMillis());
    const conditions = all.filter(({ type }) => conditionOf(found, type));
    // Through JSON, as the server will hold it: a field that is undefined is not there.
    const patch = mapPatch<unknown>(current.status, JSON.parse(JSON.stringify({ ...status, conditions })));
    return patch && { status: patch };
  };
  const latest = context.cluster.cache(EC2_NODE_CLASSES).get({ name }) ?? resolved;
  await update(context, EC2_NODE_CLASSES, latest, change, "status");
  const ready = conditionOf(found, "Ready");
  if (ready?.status === wasReady) return;
  if (ready?.status === "True") context.log.info({ nodeClass: name }, "a node class is ready");
  else
    context.log.warn({ nodeClass: name, reason: ready?.reason, detail: ready?.message }, "a node class is not ready");
}

async function release(context: Context, nodeClass: Ec2NodeClassObject): Promise<undefined> {
  const { cluster, cloud, events, log } = context;
  if (!nodeClass.metadata.finalizers?.includes(NODE_CLASS_FINALIZER)) return;
  const cached = usersOf(nodeClass, cluster.cache(NODE_CLAIMS).all());
  // Releasing takes the instance profile away, so an empty cache is not enough.
  const [user] = cached.length > 0 ? cached : usersOf(nodeClass, await cluster.list(NODE_CLAIMS));
  if (user) {
    const message = `It stays until the NodeClaims that use it are gone, such as ${user.metadata.name}.`;
    events.record(nodeClass, "Normal", "WaitingOnNodeClaimTermination", message);
    return;
  }
  await cloud.releaseNodeClass(nodeClass);
  await removeFinalizer(context, EC2_NODE_CLASSES, nodeClass, NODE_CLASS_FINALIZER);
  log.info({ nodeClass: nodeClass.metadata.name, reason: "Deleted" }, "released a node class");
}
