import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { isTrue } from "../../src/api/core/meta.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { CloudError } from "../../src/cloud/cloud.ts";
import { ApiError } from "../../src/kube/api-server.ts";
import { pick, randomInteger, seededRandom } from "../../src/runtime/random.ts";
import { m5Platform } from "../drain/platform.ts";
import { elected } from "../limit/support.ts";
import { NOW_MILLIS, times } from "../support/objects.ts";
import { createWorld, HOUR, MINUTE, SECOND } from "../support/world.ts";
import { drawHappening, setReady } from "./happenings.ts";
import { NEWS_MILLIS, startJudge } from "./judge.ts";
import { describeCluster, isHeldByLimits, leftovers, stuckMoves } from "./outcome.ts";
import { drawScenario, PROTECTED_APP } from "./scenario.ts";

const HAPPENINGS_PER_RUN = 20;
/** Longer than the controller waits for a node to join, or for a wave of a move. */
const STILL_MILLIS = 21 * MINUTE;
const CONVERGE_MILLIS = 2 * HOUR;

/** EC2 takes a while to list a new instance. */
function withLaggingListing({ cloud, ...given }, lagMillis) {
  const isListed = ({ launchedAtMillis }) => launchedAtMillis + lagMillis <= given.clock.nowMillis();
  return { ...given, cloud: { ...cloud, list: async () => (await cloud.list()).filter(isListed) } };
}

function refusalOf({ target }, random) {
  if (target === "cloud") return new CloudError("Unauthorized", "injected fault: the cloud refuses");
  return new ApiError(pick(random, [403, 429, 500]), "", "injected fault: the API server refuses");
}

/** Lets time pass until nothing has been written for a long while. Gives what is wrong where that does not come. */
async function becomeStill({ world, judge, lastWrite }) {
  const start = world.clock.nowMillis();
  while (judge.violations.length === 0) {
    const { atMillis = start, method, kind, name } = lastWrite;
    if (world.clock.nowMillis() >= Math.max(atMillis, start) + STILL_MILLIS) break;
    if (atMillis > start + CONVERGE_MILLIS) return [`the cluster does not go still: ${method} ${kind} ${name}`];
    await world.advance(MINUTE);
  }
  return [];
}

/** Takes away all that would keep the cluster from settling. */
async function calmDown({ world }) {
  world.cloud.configure({ neverJoins: () => false, soldOut: [] });
  const alive = new Set(world.instances().map(({ providerId }) => providerId));
  const silent = world
    .nodes()
    .filter(({ spec, status }) => alive.has(spec.providerID) && !isTrue(status.conditions, "Ready"));
  const mortal = world.all(NODE_POOLS).filter(({ spec }) => spec.template.spec.expireAfter);
  await Promise.all([
    ...silent.map(({ metadata }) => setReady(world, metadata.name, "True", world.clock.nowMillis())),
    ...mortal.map(({ metadata }) =>
      world.api.patch(NODE_POOLS, metadata, { spec: { template: { spec: { expireAfter: "Never" } } } }),
    ),
  ]);
  await world.scale(PROTECTED_APP, 0);
}

async function converge(run) {
  const { world, judge, tell } = run;
  const calmAtMillis = world.clock.nowMillis();
  await calmDown(run);
  let amiss = await becomeStill(run);
  if (amiss.length === 0 && isHeldByLimits(world)) {
    amiss = stuckMoves(world, calmAtMillis + NEWS_MILLIS);
    if (amiss.length > 0) return amiss;
    tell("the limits are lifted");
    for (const { metadata } of world.all(CLUSTER_LIMITS)) await world.api.delete(CLUSTER_LIMITS, metadata);
    for (const { metadata } of world.all(NODE_POOLS))
      await world.api.patch(NODE_POOLS, metadata, { spec: { limits: null } });
    amiss = await becomeStill(run);
  }
  return amiss.length > 0 || judge.violations.length > 0 ? amiss : leftovers(world);
}

function countsOf({ world, replicas }) {
  const logged = (text) => world.logs.filter(({ message, error }) => `${message} ${error}`.includes(text)).length;
  return {
    launches: world.launched.length,
    evictions: world.evictions.length,
    moves: logged("starting a move"),
    restarts: replicas.reduce((sum, { starts }) => sum + starts - 1, 0),
    "lost Leases": logged("is no longer the leader"),
    "broken watches": logged("cannot follow the API server"),
  };
}

function linesOf(entries) {
  return entries
    .toSorted((a, b) => a.atMillis - b.atMillis)
    .map(({ atMillis, what }) => `${(atMillis - NOW_MILLIS) / SECOND}s ${what}`);
}

function storyOf(world, told) {
  const logs = world.logs.map(({ atMillis, process, level, message, ...fields }) => ({
    atMillis,
    what: `  ${process} ${level}: ${message} ${JSON.stringify(fields)}`,
  }));
  return [...linesOf([...told, ...logs]), ...describeCluster(world)];
}

/**
 * Runs two replicas through a spell of faults, then without any until the cluster is still. Gives what went wrong, and
 * the story of the run. `sabotage` may wrap what a replica is given, to show that the judge notices.
 */
export async function simulate(seed, { sabotage = (given) => given } = {}) {
  const random = seededRandom(`soak ${seed}`);
  const { objects, foreign, apps, restless, behaviour, faults } = drawScenario(random);
  const world = await createWorld(objects, { seed, behaviour, platform: m5Platform });
  // Past the simulated cloud, which would take another provider's machine for its own.
  for (const object of foreign) world.api.apply(object);
  const judge = startJudge(world);
  const told = [];
  const tell = (what) => what && told.push({ atMillis: world.clock.nowMillis(), what });
  const lastWrite = {};
  const notice = (call) => {
    judge.onCall(call);
    // A refused eviction changes nothing, and one that is granted leads to other writes.
    const counts = call.writes && !["Lease", "Event"].includes(call.kind) && call.method !== "evict";
    if (counts) Object.assign(lastWrite, call, { atMillis: world.clock.nowMillis() });
  };
  const refusals = seededRandom(`refusals ${seed}`);
  const inject = (call) => notice(call) ?? (refusals() < faults.refusalRate ? refusalOf(call, refusals) : undefined);
  const main = (given) => elected(sabotage(withLaggingListing(given, faults.listingLagMillis)));
  const replicas = times(2, () => world.start(main, { faults: { ...faults, inject }, restartMillis: 5 * SECOND }));
  const run = { world, random, apps, replicas, judge, tell, lastWrite };
  const rules = objects.filter(({ kind }) => ["NodePool", "ClusterLimit", "PodDisruptionBudget"].includes(kind));
  for (const { kind, metadata, spec } of rules) tell(`${kind} ${metadata.name}: ${JSON.stringify(spec)}`);
  tell(`faults: ${JSON.stringify(faults)}; cloud: ${JSON.stringify(behaviour)}`);

  for (let count = 0; count < HAPPENINGS_PER_RUN && judge.violations.length === 0; count++) {
    await world.advance(randomInteger(random, 1, 90) * SECOND);
    tell(await drawHappening(random, restless)(run));
  }
  tell("the faults stop");
  for (const each of replicas) each.setFaults({ inject: notice });
  const amiss = await converge(run);

  const atMillis = world.clock.nowMillis();
  const failures = linesOf([...judge.violations, ...amiss.map((what) => ({ atMillis, what }))]);
  return { failures, story: () => storyOf(world, told), counts: countsOf(run) };
}
