// The cluster that a seed stands for.

import { pick, randomInteger } from "../../src/runtime/random.ts";
import {
  apart,
  clusterLimit,
  daemonSet,
  deployment,
  M5_TYPES,
  node,
  nodeClaim,
  nodeClass,
  nodePool,
  podBudget,
  requirement,
  spread,
  times,
  ZONE,
} from "../support/objects.ts";
import { SECOND } from "../support/world.ts";

/** Its pods are protected by `do-not-disrupt`. */
export const PROTECTED_APP = "batch";
/** Its pod fits on no node. */
export const IMPOSSIBLE_APP = "giant";
export const DAEMON_APP = "agent";

export const isForeign = (name) => name?.startsWith("foreign-") ?? false;
export const foreignNode = (suffix) => node(`foreign-${suffix}`, "m5.large", { pool: null });

/** Another Karpenter provider's, which has the same labels and finalizer as ours. */
function otherProvidersMachine() {
  const options = { pool: "foreign-pool", metadata: { finalizers: ["karpenter.sh/termination"] } };
  const nodeClassRef = { group: "karpenter.azure.com", kind: "AKSNodeClass", name: "default" };
  return [node("foreign-aks", "m5.large", options), nodeClaim("foreign-aks", "m5.large", { ...options, nodeClassRef })];
}

function drawPools({ random, between, maybe }) {
  const pools = times(between(1, 2), (index) =>
    nodePool({
      name: `pool-${index}`,
      weight: index + 1,
      types: M5_TYPES.slice(0, between(2, 4)),
      capacityTypes: pick(random, [["on-demand"], ["spot", "on-demand"]]),
      disruption: {
        consolidateAfter: pick(random, ["0s", "0s", "1m"]),
        budgets: [{ nodes: pick(random, ["1", "1", "2", "3", "10%", "40%"]) }],
      },
      template: {
        ...(maybe(0.12) && { expireAfter: `${between(8, 16)}m` }),
        ...(maybe(0.15) && { terminationGracePeriod: `${between(1, 5)}m` }),
      },
      ...(maybe(0.35) && { limits: pick(random, [{ nodes: `${between(2, 5)}` }, { cpu: `${2 * between(3, 9)}` }]) }),
    }),
  );
  if (maybe(0.1)) {
    const disruption = { budgets: [{ nodes: "1" }] };
    pools.push(nodePool({ name: "static", types: ["m5.large"], replicas: between(1, 2), disruption }));
  }
  // One bad object must not stop the rest.
  if (maybe(0.1)) pools.push(nodePool({ name: "broken", weight: 9, requirements: [requirement(ZONE, "Near", "a")] }));
  return pools;
}

function drawWorkloads({ random, between, maybe }) {
  return times(between(2, 5), (index) => `app${index}`).flatMap((app) => {
    const rule = pick(random, [{}, {}, apart(app), spread(app, ZONE)]);
    const made = deployment(app, between(1, 5), pick(random, ["200m", "500m", "900m", "1500m"]), rule);
    const workload = maybe(0.15) ? { ...made, kind: "StatefulSet" } : made;
    return maybe(0.6) ? [workload, podBudget(app, { maxUnavailable: between(1, 2) })] : [workload];
  });
}

/** Each kind of fault is left out of some runs, so that it cannot hide what the others would find. */
function drawFaults({ random, between, maybe }) {
  const rate = (most) => (maybe(0.6) ? random() * most : 0);
  return {
    errorRate: rate(0.1),
    refusalRate: rate(0.03),
    lostReplyRate: rate(0.1),
    crashRate: rate(0.01),
    stallRate: rate(0.004),
    stallMillis: between(20, 120) * SECOND,
    latencyMillis: rate(300),
    watchLagMillis: rate(15 * SECOND),
    watchBreakRate: rate(0.05),
    listingLagMillis: rate(30 * SECOND),
  };
}

export function drawScenario(random) {
  const between = (least, most) => randomInteger(random, least, most);
  const maybe = (chance) => random() < chance;
  const dice = { random, between, maybe };
  const foreign = [...times(between(0, 2), foreignNode), ...(maybe(0.15) ? otherProvidersMachine() : [])];
  const theirs = foreign.filter(({ kind }) => kind === "Node").length;
  const limit = clusterLimit(theirs + between(3, 8), {
    replacementSlots: between(0, 1),
    ...(maybe(0.15) && { whenFull: "Wait" }),
    ...(maybe(0.2) && { resources: { cpu: `${2 * (theirs + between(4, 12))}` } }),
  });
  const workloads = drawWorkloads(dice);
  const objects = [
    ...[nodeClass(), ...drawPools(dice), ...workloads],
    deployment(PROTECTED_APP, between(0, 1), "200m", { annotations: { "karpenter.sh/do-not-disrupt": "true" } }),
    deployment(IMPOSSIBLE_APP, Number(maybe(0.2)), "64"),
    daemonSet(DAEMON_APP, "100m", maybe(0.7) ? { tolerations: [{ operator: "Exists" }] } : {}),
    ...(maybe(0.6) ? [limit] : []),
  ];
  return {
    objects,
    foreign,
    apps: workloads.filter(({ spec }) => spec.template),
    /** Whether limits and foreign nodes change. The judge must then allow for the time that news takes. */
    restless: maybe(0.3),
    behaviour: {
      bootMillis: between(2, 60) * SECOND,
      terminationMillis: between(1, 60) * SECOND,
      podStartMillis: between(0, 15) * SECOND,
      podStopMillis: between(0, 10) * SECOND,
    },
    faults: drawFaults(dice),
  };
}
