// The cluster that a seed stands for, and the things that happen to it.

import { NODES } from "../../src/api/core/kinds.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { pick, randomInteger } from "../../src/runtime/random.ts";
import {
  apart,
  clusterLimit,
  daemonSet,
  deployment,
  M5_TYPES,
  node,
  nodeClass,
  nodePool,
  podBudget,
  spread,
  times,
  ZONE,
} from "../support/objects.ts";
import { SECOND } from "../support/world.ts";

/** Its pods are protected by `do-not-disrupt`. */
export const PROTECTED_APP = "batch";
/** Its pod fits on no node. */
export const IMPOSSIBLE_APP = "giant";

export function drawScenario(random) {
  const between = (least, most) => randomInteger(random, least, most);
  const maybe = (chance) => random() < chance;
  const foreign = times(between(0, 2), (index) => node(`foreign-${index}`, "m5.large", { pool: null }));
  const limit = maybe(0.6) && clusterLimit(foreign.length + between(3, 8), { replacementSlots: between(0, 1) });
  const pools = times(between(1, 2), (index) =>
    nodePool({
      name: `pool-${index}`,
      weight: index + 1,
      types: M5_TYPES.slice(0, between(2, 4)),
      capacityTypes: pick(random, [["on-demand"], ["spot", "on-demand"]]),
      disruption: { consolidateAfter: pick(random, ["0s", "0s", "1m"]), budgets: [{ nodes: `${between(1, 3)}` }] },
      ...(maybe(0.3) && { limits: { nodes: `${between(2, 5)}` } }),
    }),
  );
  const apps = times(between(2, 5), (index) => `app${index}`);
  const workloads = apps.flatMap((app) => {
    const rule = pick(random, [{}, {}, apart(app), spread(app, ZONE)]);
    const made = deployment(app, between(1, 5), pick(random, ["200m", "500m", "900m", "1500m"]), rule);
    return maybe(0.6) ? [made, podBudget(app, { maxUnavailable: between(1, 2) })] : [made];
  });
  const objects = [
    ...[nodeClass(), ...pools, ...foreign, ...workloads],
    deployment(PROTECTED_APP, between(0, 1), "200m", { annotations: { "karpenter.sh/do-not-disrupt": "true" } }),
    deployment(IMPOSSIBLE_APP, Number(maybe(0.2)), "64"),
    daemonSet("agent", "100m", maybe(0.7) ? { tolerations: [{ operator: "Exists" }] } : {}),
    ...(limit ? [limit] : []),
  ];
  const behaviour = {
    bootMillis: between(2, 60) * SECOND,
    terminationMillis: between(1, 60) * SECOND,
    podStartMillis: between(0, 15) * SECOND,
    podStopMillis: between(0, 10) * SECOND,
  };
  // Each kind of fault is left out of some runs, so that it cannot hide what the others would find.
  const rate = (most) => (maybe(0.6) ? random() * most : 0);
  const faults = {
    errorRate: rate(0.1),
    lostReplyRate: rate(0.1),
    crashRate: rate(0.01),
    stallRate: rate(0.004),
    stallMillis: between(20, 120) * SECOND,
    latencyMillis: rate(300),
    watchLagMillis: rate(15 * SECOND),
    watchBreakRate: rate(0.05),
  };
  return { objects, apps, behaviour, faults };
}

const isManaged = ({ metadata }) => metadata.labels?.["karpenter.sh/nodepool"] !== undefined;

async function deleteOne({ world, random }, kind, { force }) {
  const candidates = world.all(kind).filter(isManaged);
  if (candidates.length === 0) return undefined;
  const { name } = pick(random, candidates).metadata;
  const deleted = world.api.delete(kind, { name });
  if (force && world.get(kind, name)) await world.api.patch(kind, { name }, { metadata: { finalizers: null } });
  await deleted;
  return `${force ? "force-deleted" : "deleted"} ${kind.kind} ${name}`;
}

async function scale({ world, random, apps }) {
  const [app, replicas] = [pick(random, apps), randomInteger(random, 0, 7)];
  await world.scale(app, replicas);
  return `scaled ${app} to ${replicas}`;
}

/** Each says what it did, if anything. */
export const HAPPENINGS = [
  scale,
  scale,
  scale,
  scale,
  async ({ world, random }) => {
    const replicas = randomInteger(random, 0, 2);
    await world.scale(PROTECTED_APP, replicas);
    return `scaled ${PROTECTED_APP} to ${replicas}`;
  },
  async ({ world, random }) => {
    const { name } = pick(random, world.all(NODE_POOLS)).metadata;
    const labels = { revision: `${randomInteger(random, 1, 3)}` };
    await world.api.patch(NODE_POOLS, { name }, { spec: { template: { metadata: { labels } } } });
    return `set revision ${labels.revision} on NodePool ${name}`;
  },
  async ({ world, random }) => {
    if (world.instances().length === 0) return undefined;
    const { providerId } = pick(random, world.instances());
    const kind = pick(random, ["Spot", "Spot", "Maintenance", "Rebalance"]);
    await world.cloud.interrupt(providerId, kind);
    return `sent a ${kind} notice for ${providerId}`;
  },
  (run) => deleteOne(run, pick(run.random, [NODES, NODE_CLAIMS]), { force: false }),
  (run) => deleteOne(run, pick(run.random, [NODES, NODE_CLAIMS]), { force: true }),
  ({ world, random }) => {
    const share = pick(random, [0, 0, 0.3, 1]);
    world.cloud.configure({ neverJoins: () => random() < share });
    return `${share * 100}% of new instances never join`;
  },
  ({ world, random }) => {
    const soldOut = pick(random, [[], [{ capacityType: "spot" }], [{ instanceType: pick(random, M5_TYPES) }], [{}]]);
    world.cloud.configure({ soldOut });
    return `sold out: ${JSON.stringify(soldOut)}`;
  },
  ({ replicas, random }) => {
    const seconds = randomInteger(random, 5, 180);
    pick(random, replicas).stall(seconds * SECOND);
    return `stalled a replica for ${seconds} s`;
  },
  ({ replicas, random }) => {
    pick(random, replicas).kill();
    return "killed a replica";
  },
  ({ world }) => {
    world.api.compact();
    return "compacted the API server's history";
  },
];
