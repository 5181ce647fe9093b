import { conditionOf, timestampOf } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import type { NodeClaimObject } from "../../api/node-claim.ts";
import { NODE_POOLS, type NodePoolObject } from "../../api/node-pool.ts";
import { backoffMillis } from "../../runtime/backoff.ts";
import type { Context } from "../context.ts";
import { poolNameOf } from "../ownership.ts";
import { watch, workQueue } from "../watch.ts";
import type { ConditionChange } from "../writes.ts";

const HEALTH_CONDITION = "NodeRegistrationHealthy";
const REMEMBERED_OUTCOMES = 4;
const FAILURES_WHEN_UNHEALTHY = 2;
const BACKOFF = { firstMillis: 2 * 60_000, longestMillis: 30 * 60_000 };

/** Whether a NodePool's nodes join. While Tenon backs off from a pool, its pods go to other pools, or wait. */
export interface PoolHealth {
  joined(claim: NodeClaimObject): void;
  failed(claim: NodeClaimObject, problem: string): void;
  conditionOf(pool: NodePoolObject): ConditionChange;
  onChange(listener: (poolName: string) => void): void;
}

interface History {
  /** The pool's and its class's generations: an edit to either may be the cure, so it wipes the slate. */
  readonly revision: string;
  /** True for a node that joined; newest last. */
  outcomes: boolean[];
  problem: string;
  backoffs: number;
  untilMillis: number;
}

export function createPoolHealth(context: Context): PoolHealth {
  const { cluster, clock, log, view } = context;
  const pools = cluster.cache(NODE_POOLS);
  const histories = new Map<string, History>();
  const backedOff = new Map<string, string>();
  const listeners: ((poolName: string) => void)[] = [];
  const classGenerationOf = (pool: NodePoolObject): number | undefined =>
    cluster.cache(EC2_NODE_CLASSES).get({ name: pool.spec.template.spec.nodeClassRef.name })?.metadata.generation;

  function historyOf(pool: NodePoolObject): History {
    const { name, uid, generation } = pool.metadata;
    const revision = [uid, generation, classGenerationOf(pool)].join("/");
    const known = histories.get(name);
    if (known?.revision === revision) return known;
    const history: History = { revision, outcomes: [], problem: "", backoffs: 0, untilMillis: 0 };
    // What a former leader found still holds, unless something was edited since.
    const stored = conditionOf(pool.status?.conditions, HEALTH_CONDITION);
    const sameClass = pool.status?.nodeClassObservedGeneration === classGenerationOf(pool);
    if (!known && stored && stored.observedGeneration === generation && sameClass && stored.status !== "Unknown") {
      history.outcomes = stored.status === "True" ? [true] : [false, false];
      history.problem = stored.message ?? "";
    }
    histories.set(name, history);
    return history;
  }

  const queue = workQueue(context, {
    name: "pool-health",
    async reconcile(name: string): Promise<number | undefined> {
      const pool = pools.get({ name });
      if (!pool) histories.delete(name);
      const history = pool && historyOf(pool);
      const untilMillis = history && history.untilMillis > clock.nowMillis() ? history.untilMillis : undefined;
      if (untilMillis === undefined && backedOff.delete(name)) publish();
      return untilMillis;
    },
  });
  const publish = (): void => view.store.observe({ backedOffPools: new Map(backedOff) });
  const review = (): void => {
    for (const name of histories.keys()) queue.add(name);
  };
  watch(context, NODE_POOLS, review);
  watch(context, EC2_NODE_CLASSES, review);

  function record(claim: NodeClaimObject, joined: boolean): History | undefined {
    const pool = pools.get({ name: poolNameOf(claim) });
    if (!pool) return undefined;
    const history = historyOf(pool);
    history.outcomes = [...history.outcomes, joined].slice(-REMEMBERED_OUTCOMES);
    queue.add(pool.metadata.name);
    for (const listener of listeners) listener(pool.metadata.name);
    return history;
  }

  return {
    joined(claim: NodeClaimObject): void {
      const history = record(claim, true);
      if (history) Object.assign(history, { backoffs: 0, untilMillis: 0 });
    },
    /** Call it before deleting the NodeClaim, so that its pods are not planned on the same pool again. */
    failed(claim: NodeClaimObject, problem: string): void {
      const history = record(claim, false);
      if (!history) return;
      history.problem = problem;
      // One failure among successes is bad luck, and the failures of one burst count as one.
      if (statusOf(history) === "True" || history.untilMillis > clock.nowMillis()) return;
      history.untilMillis = clock.nowMillis() + backoffMillis(BACKOFF, ++history.backoffs);
      const [nodePool, until] = [poolNameOf(claim), timestampOf(history.untilMillis)];
      backedOff.set(nodePool, `its nodes fail to start, so it is not tried again before ${until}. ${problem}`);
      publish();
      log.warn({ nodePool, until, reason: problem }, "backing off from a NodePool");
    },
    conditionOf(pool: NodePoolObject): ConditionChange {
      const history = historyOf(pool);
      const status = statusOf(history);
      if (status === "True") return { type: HEALTH_CONDITION, status };
      const reason = status === "False" ? "RegistrationFailed" : "AwaitingReconciliation";
      return { type: HEALTH_CONDITION, status, reason, message: history.problem };
    },
    onChange: (listener) => void listeners.push(listener),
  };
}

function statusOf({ outcomes }: History): "True" | "False" | "Unknown" {
  if (outcomes.filter((joined) => !joined).length >= FAILURES_WHEN_UNHEALTHY) return "False";
  return outcomes.includes(true) ? "True" : "Unknown";
}
