// A slow and simple judge of plans. It shares no search or bookkeeping with the packer: it starts the nodes and binds
// the pods one at a time, as kube-scheduler would.
import { misfitsOn } from "../../src/decide/fit/misfits.ts";
import { allowancesOf } from "../../src/decide/limit/allowances.ts";
import { selects } from "../../src/model/requirements.ts";
import { HOST } from "../support/objects.ts";

const labelsOf = (launch, { instanceType, offering }) => ({
  ...launch.labels,
  ...instanceType.labels,
  ...offering.labels,
  ...launch.chosenLabels,
});

function nodeOf(snapshot, launch, choice) {
  const pool = snapshot.nodePools.find(({ name }) => name === launch.nodePool);
  const { allocatable, attachLimits } = choice.instanceType;
  const labels = { ...labelsOf(launch, choice), [HOST]: launch.name };
  const owner = { kind: "NodePool", name: pool.name };
  // A starting node keeps room for its DaemonSets.
  return {
    name: launch.name,
    owner,
    phase: "Starting",
    labels,
    taints: pool.taints,
    allocatable,
    attachLimits,
    pods: [],
    expectedPods: [],
  };
}

/** Binds each pod to its planned node, retrying until none can. Gives the cluster, and why the rest cannot. */
export function carryOut(snapshot, plan, choose = (launch) => launch) {
  const started = plan.launches.map((launch) => nodeOf(snapshot, launch, choose(launch)));
  const nodes = [...snapshot.nodes.map((node) => ({ ...node, pods: [...node.pods] })), ...started];
  const cluster = { ...snapshot, nodes };
  let waiting = [
    ...plan.placements,
    ...plan.launches.flatMap(({ name, pods }) => pods.map((pod) => ({ pod, node: name }))),
  ];
  const nodeFor = (place) => nodes.find(({ name }) => name === place.node);
  for (let before = -1; waiting.length !== before; ) {
    before = waiting.length;
    waiting = waiting.filter((place) => {
      if (misfitsOn(cluster, place.pod, nodeFor(place)).length > 0) return true;
      nodeFor(place).pods.push(place.pod);
      return false;
    });
  }
  const stuck = waiting.map(
    (place) => `${place.pod.id} on ${place.node}: ${misfitsOn(cluster, place.pod, nodeFor(place))[0].rule}`,
  );
  return { cluster, stuck };
}

const choicesOf = (launch) => [launch, ...launch.alternatives];

function limitFaults(snapshot, { launches }) {
  return allowancesOf(snapshot).flatMap(({ source, selector, remaining }) =>
    Object.entries(remaining).flatMap(([name, left]) => {
      const charge = (launch, choice) =>
        selects(selector, labelsOf(launch, choice))
          ? name === "nodes"
            ? 1
            : (choice.instanceType.capacity[name] ?? 0)
          : 0;
      const worst = launches.reduce((sum, l) => sum + Math.max(...choicesOf(l).map((choice) => charge(l, choice))), 0);
      return worst > Math.max(0, left) ? [`${source} could be passed in ${name}`] : [];
    }),
  );
}

function poolFaults(snapshot, launch) {
  const { requirements } = snapshot.nodePools.find(({ name }) => name === launch.nodePool);
  const labels = choicesOf(launch).map((choice) => labelsOf(launch, choice));
  const faults = labels.every((each) => selects(requirements, each)) ? [] : [`${launch.name} is outside its NodePool`];
  for (const { key, minValues = 0 } of requirements) {
    if (new Set(labels.map((each) => each[key])).size < minValues)
      faults.push(`${launch.name} lacks minValues of ${key}`);
  }
  return faults;
}

export function faultsOf(snapshot, plan) {
  const mentioned = [
    ...plan.launches.flatMap(({ pods }) => pods),
    ...[...plan.placements, ...plan.unschedulable].map(({ pod }) => pod),
  ];
  const ids = (pods) =>
    pods
      .map(({ id }) => id)
      .sort()
      .join();
  return [
    ...(ids(mentioned) === ids(snapshot.pending) ? [] : ["a pod is lost or doubled"]),
    ...plan.launches.flatMap((launch) =>
      launch.pods.length === 0 ? [`${launch.name} is empty`] : poolFaults(snapshot, launch),
    ),
    ...limitFaults(snapshot, plan),
    ...carryOut(snapshot, plan).stuck,
    ...carryOut(snapshot, plan, (launch) => choicesOf(launch).at(-1)).stuck,
  ];
}
