import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { runController } from "../../src/control/controller.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { guardWrites } from "../../src/kube/guard-writes.ts";
import { Authority } from "../../src/operate/authority.ts";
import { guardCloud } from "../../src/operate/guard-cloud.ts";
import { pick, randomInteger, randomSuffix, seededRandom } from "../../src/runtime/random.ts";
import { m5Platform } from "../drain/platform.ts";
import { NOW_MILLIS, times } from "../support/objects.ts";
import { createWorld, HOUR, MINUTE, SECOND } from "../support/world.ts";
import { describeCluster, isAtLimit, leftovers, startJudge, stuckMoves, waitingPods } from "./judge.ts";
import { drawScenario, HAPPENINGS, PROTECTED_APP } from "./scenario.ts";

const HAPPENINGS_PER_RUN = 20;
/** Longer than any wait of the controller's own, such as that for a node to join. */
const STILL_MILLIS = 21 * MINUTE;
const CONVERGE_MILLIS = 2 * HOUR;

/** One replica as `tenon run` wires it: it acts only while it holds the Lease. */
function replica({ api, cloud, ...given }) {
  const { clock, log, signal, metrics, random } = given;
  const authority = new Authority();
  const election = { api, lease: { namespace: "kube-system", name: "tenon" }, identity: randomSuffix(random, 10) };
  return authority.run({ clock, log, signal, election, rivals: [] }, (term) => {
    const cluster = connectCluster(guardWrites(api, authority.objection), { clock, log, signal: term });
    return runController({ ...given, cluster, cloud: guardCloud(cloud, metrics, authority.objection), signal: term });
  });
}

/**
 * Runs two replicas through a spell of faults, then without any until the cluster is still. Gives what went wrong, and
 * the story of the run. `sabotage` may wrap what a replica is given, to show that the judge notices.
 */
export async function simulate(seed, { sabotage = (given) => given } = {}) {
  const random = seededRandom(`soak ${seed}`);
  const { objects, apps, behaviour, faults } = drawScenario(random);
  const world = await createWorld(objects, { seed, behaviour, platform: m5Platform });
  const judge = startJudge(world);
  const story = [];
  const tell = (what) => what && story.push({ atMillis: world.clock.nowMillis(), what });
  let lastWrite = { atMillis: 0 };
  const inject = (call) => {
    judge.onCall(call);
    // A refused eviction changes nothing, and one that is granted leads to other writes.
    if (call.writes && !["Lease", "Event"].includes(call.kind) && call.method !== "evict")
      lastWrite = { ...call, atMillis: world.clock.nowMillis() };
  };
  const options = { faults: { ...faults, inject }, restartMillis: 5 * SECOND };
  const replicas = times(2, () => world.start((given) => replica(sabotage(given)), options));
  tell(`faults: ${JSON.stringify(faults)}; cloud: ${JSON.stringify(behaviour)}`);

  for (let count = 0; count < HAPPENINGS_PER_RUN && judge.violations.length === 0; count++) {
    await world.advance(randomInteger(random, 1, 90) * SECOND);
    tell(await pick(random, HAPPENINGS)({ world, random, apps, replicas }));
  }

  async function becomeStill() {
    const start = world.clock.nowMillis();
    for (lastWrite.atMillis = start; world.clock.nowMillis() < lastWrite.atMillis + STILL_MILLIS; ) {
      if (judge.violations.length > 0) return [];
      if (lastWrite.atMillis > start + CONVERGE_MILLIS) {
        return [`the cluster does not go still: ${lastWrite.method} ${lastWrite.kind} ${lastWrite.name}`];
      }
      await world.advance(MINUTE);
    }
    return [];
  }

  tell("the faults stop");
  const calmAtMillis = world.clock.nowMillis();
  for (const each of replicas) each.setFaults({ inject });
  world.cloud.configure({ neverJoins: () => false, soldOut: [] });
  await world.scale(PROTECTED_APP, 0);
  let amiss = await becomeStill();
  if (amiss.length === 0 && waitingPods(world).length > 0 && isAtLimit(world)) {
    judge.violations.push(
      ...stuckMoves(world, calmAtMillis + faults.stallMillis).map((what) => ({
        atMillis: world.clock.nowMillis(),
        what,
      })),
    );
    tell("the limits are lifted");
    for (const { metadata } of world.all(CLUSTER_LIMITS)) await world.api.delete(CLUSTER_LIMITS, metadata);
    for (const { metadata } of world.all(NODE_POOLS))
      await world.api.patch(NODE_POOLS, metadata, { spec: { limits: null } });
    amiss = await becomeStill();
  }
  if (amiss.length === 0 && judge.violations.length === 0) amiss = leftovers(world);

  const atMillis = world.clock.nowMillis();
  const failures = [...judge.violations, ...amiss.map((what) => ({ atMillis, what }))];
  const logs = world.logs.map(({ atMillis, process, level, message, ...fields }) => ({
    atMillis,
    what: `  ${process} ${level}: ${message} ${JSON.stringify(fields)}`,
  }));
  const lines = (entries) =>
    entries
      .toSorted((a, b) => a.atMillis - b.atMillis)
      .map(({ atMillis, what }) => `${(atMillis - NOW_MILLIS) / SECOND}s ${what}`);
  const counts = {
    launches: world.launched.length,
    evictions: world.evictions.length,
    restarts: replicas.reduce((sum, { starts }) => sum + starts - 1, 0),
    moves: world.logs.filter(({ message }) => message === "starting a move").length,
  };
  return { failures: lines(failures), story: [...lines([...story, ...logs]), ...describeCluster(world)], counts };
}
