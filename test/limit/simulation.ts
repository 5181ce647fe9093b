// One seeded history of a cluster at its limit, under faults, with a judge that sees the truth.
import { NODES } from "../../src/api/core/kinds.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { pick, seededRandom } from "../../src/runtime/random.ts";
import { m5Platform } from "../drain/platform.ts";
import { clusterLimit, nodeClass, nodePool, times } from "../support/objects.ts";
import { createWorld, MINUTE, SECOND } from "../support/world.ts";
import { elected, exclusive, foreignNode, machinesOf } from "./support.ts";

/** Another's node counts from when it can be seen: the longest that a lagging or broken watch hides one here. */
const VISIBLE_AFTER_MILLIS = 30 * SECOND;
const STEPS = 8;

/** Gives what went wrong, if anything, and how many launches were judged. */
export async function simulateLimit(seed) {
  const random = seededRandom(`limit ${seed}`);
  const upTo = (most) => Math.floor(random() * (most + 1));
  const maxNodes = 4 + upTo(4);
  const pool = (name, labels) =>
    nodePool({ name, labels, types: ["m5.large"], disruption: { consolidateAfter: "30s", budgets: [{ nodes: "2" }] } });
  const behaviour = { bootMillis: (2 + upTo(40)) * SECOND, terminationMillis: upTo(90) * SECOND };
  const limit = clusterLimit(maxNodes, { replacementSlots: upTo(1) });
  const world = await createWorld([nodeClass(), pool("a"), pool("b"), limit, exclusive(2 * maxNodes)], {
    seed,
    behaviour,
    platform: m5Platform,
  });
  const judge = judgeOf(world, maxNodes);
  const faults = {
    errorRate: 0.02,
    lostReplyRate: 0.06,
    crashRate: 0.006,
    stallRate: 0.004,
    latencyMillis: 300,
    watchLagMillis: upTo(6) * SECOND,
    watchBreakRate: 0.01,
  };
  const processes = times(2, () =>
    world.start((given) => elected(judge.overhearing(given)), { faults, restartMillis: 2 * SECOND }),
  );

  const foreign = [];
  const happenings = [
    () => world.scale("solo", upTo(2 * maxNodes)),
    () => foreign.length < 3 && world.apply(foreignNode(foreign[foreign.push(`foreign-${random()}`) - 1])),
    () => foreign.length > 0 && world.api.delete(NODES, { name: foreign.shift() }),
    () => world.apply(pool(pick(random, ["a", "b"]), { revision: `r${upTo(9)}` })),
    () =>
      world.instances().length > 0 && world.cloud.interrupt(pick(random, world.instances()).providerId, "Maintenance"),
    () => world.claims().length > 0 && forceDelete(world, pick(random, world.claims())),
    () => pick(random, processes).stall((20 + upTo(60)) * SECOND),
  ];
  for (let step = 0; step < STEPS; step++) {
    await world.advance(upTo(60) * SECOND);
    await pick(random, happenings)();
  }

  for (const each of processes) each.setFaults();
  const room = maxNodes - limit.spec.replacementSlots - foreign.length;
  await world.scale("solo", 2 * maxNodes);
  const served = await world.until(() => world.ready().length >= room, 60 * MINUTE).catch((error) => error);
  for (const each of processes) each.kill();
  const starved = served instanceof Error ? [`there is room for ${room} pods, and ${served.message}`] : [];
  return {
    faults: [...judge.breaches, ...starved].map((fault) => `seed ${seed}: ${fault}`),
    launches: world.launched.length,
  };
}

async function forceDelete(world, { metadata }) {
  await world.api.patch(NODE_CLAIMS, metadata, { metadata: { finalizers: null } });
  await world.api.delete(NODE_CLAIMS, metadata);
}

/** Counts at the moment of each new NodeClaim and each new instance. */
function judgeOf(world, maxNodes) {
  const breaches = [];
  const askedAt = new Map();
  const foreignSince = new Map();
  const check = (method, claimName) => {
    const seenBy = askedAt.get(`${method} ${claimName}`) - VISIBLE_AFTER_MILLIS;
    const count = [...machinesOf(world)].filter((id) => !(foreignSince.get(id) > seenBy)).length;
    if (count > maxNodes) breaches.push(`${method} of ${claimName} made ${count} machines of ${maxNodes}`);
  };
  world.api.store.listen(NODES, (after, before) => {
    if (!before && after.metadata.name.startsWith("foreign-"))
      foreignSince.set(after.spec.providerID, world.clock.nowMillis());
  });
  world.api.store.listen(NODE_CLAIMS, (after, before) => before || check("create", after.metadata.name));
  const started = new Set();
  world.cloud.listen(({ id, instance }) => {
    if (!started.has(id)) check("launch", instance.claimName);
    started.add(id);
  });
  // Timed as the controller calls, not as the call leaves: a process that stalls in between can check nothing more.
  const overhearing = ({ api, cloud, ...given }) => {
    const create = (kind, object) => {
      // A create is repeated on the strength of its first decision; a launch asks the gate each time.
      const key = `create ${object.metadata.name}`;
      if (!askedAt.has(key)) askedAt.set(key, world.clock.nowMillis());
      return api.create(kind, object);
    };
    const launch = (request) => {
      askedAt.set(`launch ${request.claim.metadata.name}`, world.clock.nowMillis());
      return cloud.launch(request);
    };
    return { ...given, api: { ...api, create }, cloud: { ...cloud, launch } };
  };
  return { breaches, overhearing };
}
