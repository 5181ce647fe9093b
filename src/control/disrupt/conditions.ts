import { conditionOf, isTrue } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { driftOf } from "../../decide/disrupt/drift.ts";
import { consolidatableAtMillis } from "../../decide/disrupt/eligibility.ts";
import type { Node } from "../../model/node.ts";
import type { NodePool } from "../../model/node-pool.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../context.ts";
import { isLive } from "../ownership.ts";
import { nextPollMillis } from "../poll.ts";
import { watch, workQueue } from "../watch.ts";
import { type ConditionChange, latest, setConditions } from "../writes.ts";
import { CONCURRENT_WRITES, claimOf } from "./moves/members.ts";

const GATHER_MILLIS = 5000;
/** A change of the node class is acted on at once. This catches what is done to the instance itself. */
const CLOUD_CHECK_MILLIS = 5 * 60_000;
const CONSOLIDATABLE = { reason: "Consolidatable", message: "" };

/** What the cloud last said, by NodeClaim name. */
type CloudDrift = Map<string, string | undefined>;

interface Findings {
  readonly cloudDrift: CloudDrift;
  /** Nodes whose conditions are right, and stay so until the node, its NodePool or the cloud's answer changes. */
  settled: WeakMap<Node, NodePool>;
}

/** Keeps the NodeClaims' `Drifted` and `Consolidatable` conditions true to what the decisions see. */
export async function conditionLoop(context: Context): Promise<void> {
  const { cluster, view, clock } = context;
  const cloudDrift: CloudDrift = new Map();
  const findings: Findings = { cloudDrift, settled: new WeakMap() };
  const writer = workQueue(context, { name: "conditions", reconcile: () => writeAll(context, findings) });
  const writeSoon = (): void => writer.addAt("", clock.nowMillis() + GATHER_MILLIS);
  const claims = cluster.cache(NODE_CLAIMS);

  async function askCloud(): Promise<number> {
    await concurrently(claims.all(), CONCURRENT_WRITES, async (claim) => {
      if (!isLive(claim) || !claim.status?.providerID) return;
      const nodeClass = cluster.cache(EC2_NODE_CLASSES).get(claim.spec.nodeClassRef);
      // A class that could not be resolved selects nothing, and every instance would differ from that.
      if (!nodeClass || !isTrue(nodeClass.status?.conditions, "Ready")) return;
      const { name } = claim.metadata;
      const reason = await context.cloud.drift(claim, nodeClass);
      if (!claims.get({ name }) || (cloudDrift.has(name) && cloudDrift.get(name) === reason)) return;
      cloudDrift.set(name, reason);
      findings.settled = new WeakMap();
      writeSoon();
    });
    return nextPollMillis(context, CLOUD_CHECK_MILLIS);
  }

  const backoff = { firstMillis: 10_000, longestMillis: CLOUD_CHECK_MILLIS };
  const asker = workQueue(context, { name: "drift", backoff, reconcile: askCloud });
  watch(context, EC2_NODE_CLASSES, () => {
    findings.settled = new WeakMap();
    asker.addAt("", clock.nowMillis() + GATHER_MILLIS);
  });
  watch(context, NODE_CLAIMS, (after, before) => {
    if (before && !after) cloudDrift.delete(before.metadata.name);
  });
  view.onChange(writeSoon);
  writeSoon();
  await Promise.all([writer.done, asker.done]);
}

async function writeAll(context: Context, { cloudDrift, settled }: Findings): Promise<number> {
  const snapshot = context.view.snapshot();
  const pools = new Map(snapshot.nodePools.map((pool) => [pool.name, pool]));
  const writes: (() => Promise<unknown>)[] = [];
  let nextMillis = Number.POSITIVE_INFINITY;
  for (const node of snapshot.nodes) {
    const pool = node.owner.kind === "NodePool" ? pools.get(node.owner.name) : undefined;
    if (!pool || settled.get(node) === pool) continue;
    const claim = claimOf(context, node);
    if (!isLive(claim) || !claim.status?.providerID) continue;
    const quietAt = node.phase === "Starting" ? Number.POSITIVE_INFINITY : consolidatableAtMillis(pool, node);
    if (quietAt > snapshot.nowMillis) nextMillis = Math.min(nextMillis, quietAt);
    const drift = driftNow(context, snapshot, node, claim, cloudDrift);
    const quiet = quietAt <= snapshot.nowMillis ? CONSOLIDATABLE : undefined;
    const { conditions } = claim.status;
    const driftIsKnown = drift?.reason === conditionOf(conditions, "Drifted")?.reason;
    if (driftIsKnown && quiet?.reason === conditionOf(conditions, "Consolidatable")?.reason) {
      if (quiet || quietAt === Number.POSITIVE_INFINITY) settled.set(node, pool);
      continue;
    }
    const wanted = new Map(Object.entries({ Drifted: drift, Consolidatable: quiet }));
    const set = [...wanted].flatMap(([type, each]): ConditionChange[] =>
      each ? [{ type, status: "True", ...each }] : [],
    );
    const removed = [...wanted.keys()].filter((type) => !wanted.get(type));
    writes.push(() => setConditions(context, NODE_CLAIMS, latest(context, NODE_CLAIMS, claim), set, removed));
  }
  await concurrently(writes, CONCURRENT_WRITES, (write) => write());
  return nextMillis;
}

/** A snapshot reads the cloud's part from the very condition that is being written, so the fresh answer replaces it. */
function driftNow(
  { cluster, platform }: Context,
  snapshot: Snapshot,
  node: Node,
  claim: NodeClaimObject,
  answers: CloudDrift,
): ReturnType<typeof driftOf> {
  if (!node.claim) return undefined;
  const answer = answers.get(node.claim.name);
  if (!answers.has(node.claim.name) || answer === node.claim.cloudDrift) return driftOf(snapshot, node);
  const nodeClass = cluster.cache(EC2_NODE_CLASSES).get(claim.spec.nodeClassRef);
  const cloudDrift = (nodeClass && platform.drift(claim, nodeClass)) ?? answer;
  return driftOf(snapshot, { ...node, claim: { ...node.claim, cloudDrift } });
}
