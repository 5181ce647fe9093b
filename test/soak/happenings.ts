// What happens to a cluster during a run. Each happening says what it did, if anything.

import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { CONFIG_MAPS, DEPLOYMENTS, LEASES, NODES, PODS, STATEFUL_SETS } from "../../src/api/core/kinds.ts";
import { timestampOf } from "../../src/api/core/meta.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { pick, randomInteger, randomSuffix } from "../../src/runtime/random.ts";
import { LEASE } from "../limit/support.ts";
import { M5_TYPES } from "../support/objects.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import { foreignNode, isForeign, PROTECTED_APP } from "./scenario.ts";

const LEDGER = { namespace: "kube-system", name: "tenon-slots" };

const ours = (world, kind) => world.all(kind).filter(({ metadata }) => !isForeign(metadata.name));
/** Does nothing where there is nothing to pick. */
const withOne = (random, items, act) => (items.length > 0 ? act(pick(random, items)) : undefined);

export function setReady(world, name, status, sinceMillis) {
  const conditions = [{ type: "Ready", status, lastTransitionTime: timestampOf(sinceMillis) }];
  return world.api.patch(NODES, { name }, { status: { conditions } }, "status");
}

function deleteMachine({ world, random }, { force }) {
  const kind = pick(random, [NODES, NODE_CLAIMS]);
  return withOne(random, ours(world, kind), async ({ metadata: { name } }) => {
    const deleted = world.api.delete(kind, { name });
    if (force && world.get(kind, name)) await world.api.patch(kind, { name }, { metadata: { finalizers: null } });
    await deleted;
    return `${force ? "force-deleted" : "deleted"} ${kind.kind} ${name}`;
  });
}

async function scale({ world, random, apps }) {
  const [{ kind, metadata }, replicas] = [pick(random, apps), randomInteger(random, 0, 7)];
  await world.scale(metadata.name, replicas, kind === "Deployment" ? DEPLOYMENTS : STATEFUL_SETS);
  return `scaled ${metadata.name} to ${replicas}`;
}

async function scaleProtected({ world, random }) {
  const replicas = randomInteger(random, 0, 2);
  await world.scale(PROTECTED_APP, replicas);
  return `scaled ${PROTECTED_APP} to ${replicas}`;
}

async function drift({ world, random }) {
  const revision = randomInteger(random, 1, 3);
  if (random() < 0.25) {
    world.cloud.configure({ imageVersion: revision });
    return `released image ${revision}`;
  }
  const { name } = pick(random, world.all(NODE_POOLS)).metadata;
  const labels = { revision: `${revision}` };
  await world.api.patch(NODE_POOLS, { name }, { spec: { template: { metadata: { labels } } } });
  return `set revision ${revision} on NodePool ${name}`;
}

function interrupt({ world, random, judge }) {
  return withOne(random, world.instances(), async ({ providerId }) => {
    const kind = pick(random, ["Spot", "Spot", "Maintenance", "Rebalance", "Impaired", "None"]);
    if (kind === "Impaired" || kind === "None") judge.writeOff(providerId);
    await (kind === "None" ? world.cloud.terminate(providerId) : world.cloud.interrupt(providerId, kind));
    return kind === "None" ? `ended ${providerId} without notice` : `sent a ${kind} notice for ${providerId}`;
  });
}

/** Dated back, so that repair falls due within the run. */
function failKubelet({ world, random, judge }) {
  return withOne(random, ours(world, NODES), async ({ metadata: { name }, spec }) => {
    judge.writeOff(spec.providerID);
    await setReady(world, name, "Unknown", world.clock.nowMillis() - randomInteger(random, 20, 30) * MINUTE);
    return `the kubelet of ${name} fell silent`;
  });
}

async function deleteRecord({ world, random }) {
  const [kind, ref] = pick(random, [
    [LEASES, LEASE],
    [CONFIG_MAPS, LEDGER],
  ]);
  if (!world.api.store.get(kind, ref)) return undefined;
  await world.api.delete(kind, ref);
  return `deleted ${kind.kind} ${ref.name}`;
}

function forceDeletePod({ world, random }) {
  return withOne(random, world.pods(), async ({ metadata }) => {
    await world.api.delete(PODS, metadata, { gracePeriodSeconds: 0 });
    return `force-deleted pod ${metadata.name}`;
  });
}

function spoilAnnotation({ world, random }) {
  return withOne(random, ours(world, NODE_CLAIMS), async ({ metadata: { name } }) => {
    const key = pick(random, ["tenon.sh/move", "tenon.sh/planned-pods"]);
    await world.api.patch(NODE_CLAIMS, { name }, { metadata: { annotations: { [key]: "{spoilt" } } });
    return `spoilt ${key} on NodeClaim ${name}`;
  });
}

function blockJoining({ world, random }) {
  const share = pick(random, [0, 0, 0.3, 1]);
  world.cloud.configure({ neverJoins: () => random() < share });
  return `${share * 100}% of new instances never join`;
}

function sellOut({ world, random }) {
  const soldOut = pick(random, [[], [{ capacityType: "spot" }], [{ instanceType: pick(random, M5_TYPES) }], [{}]]);
  world.cloud.configure({ soldOut });
  return `sold out: ${JSON.stringify(soldOut)}`;
}

function stall({ replicas, random }) {
  const seconds = randomInteger(random, 5, 180);
  pick(random, replicas).stall(seconds * SECOND);
  return `stalled a replica for ${seconds} s`;
}

function kill({ replicas, random }) {
  const { process } = pick(random, replicas);
  if (random() < 0.6) {
    process.kill();
    return "killed a replica";
  }
  process.stop();
  void process.clock.sleepUntil(process.clock.nowMillis() + 10 * SECOND, process.killed).then(() => process.kill());
  return "stopped a replica, with 10 s of grace";
}

function compact({ world }) {
  world.api.compact();
  return "compacted the API server's history";
}

function changeLimit({ world, random }) {
  return withOne(random, world.all(CLUSTER_LIMITS), async ({ metadata, spec }) => {
    const maxNodes = Math.max(2, spec.maxNodes + pick(random, [-3, -1, 1, 2]));
    await world.api.patch(CLUSTER_LIMITS, metadata, { spec: { maxNodes } });
    return `set maxNodes to ${maxNodes}`;
  });
}

async function changeForeignNodes({ world, random }) {
  const plain = world.nodes().filter(({ metadata }) => isForeign(metadata.name) && !metadata.finalizers);
  if (plain.length > 0 && random() < 0.5) {
    const { name } = pick(random, plain).metadata;
    await world.api.delete(NODES, { name });
    return `${name} left`;
  }
  return `${world.api.apply(foreignNode(randomSuffix(random))).metadata.name} joined`;
}

const WEIGHTS = [
  [8, scale],
  [2, scaleProtected],
  [3, drift],
  [2, interrupt],
  [2, (run) => deleteMachine(run, { force: false })],
  [2, (run) => deleteMachine(run, { force: true })],
  [1, failKubelet],
  [1, deleteRecord],
  [1, forceDeletePod],
  [1, spoilAnnotation],
  [2, blockJoining],
  [2, sellOut],
  [2, stall],
  [2, kill],
  [1, compact],
];
const RESTLESS_WEIGHTS = [...WEIGHTS, [2, changeLimit], [2, changeForeignNodes]];

export function drawHappening(random, restless) {
  const lots = (restless ? RESTLESS_WEIGHTS : WEIGHTS).flatMap(([weight, happen]) => Array(weight).fill(happen));
  return pick(random, lots);
}
