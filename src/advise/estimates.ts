import { INSTANCE_TYPE_LABEL, ZONE_LABEL } from "../api/names.ts";
import { LABELS } from "../cloud/aws/names.ts";
import { requestsOf, withArrivals } from "../decide/disrupt/fork.ts";
import { solve } from "../decide/pack/solve.ts";
import { serveWithoutVacantDomains } from "../decide/pack/vacant-domains.ts";
import type { Node } from "../model/node.ts";
import type { NodePool } from "../model/node-pool.ts";
import type { Pod } from "../model/pod.ts";
import { labelOf } from "../model/requirements.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { groupBy, sumOf } from "../report/text.ts";
import { readPod } from "../snapshot/read-pod.ts";
import { capacityTypeOf, type FixedPool, poolsFor, poolsToday, poolTitleOf } from "./machine-pools.ts";
import { isControlPlane, lastingTaints } from "./nodes.ts";
import { asApplied, withSpot } from "./propose.ts";
import type { Estimate, FloorPool, Machines } from "./result.ts";
import { type Setting, unbound } from "./trials.ts";
import type { Judged } from "./verdicts.ts";

export interface Sizing {
  readonly floor: FloorPool[];
  readonly estimates: Estimate[];
  /** Workers that hold a pod which can run nowhere else. */
  readonly keptNodes: readonly Node[];
  /** Workers of today whose price is unknown. */
  readonly unpriced: number;
  /** The pods that neither the floor nor a NodePool holds. */
  readonly unplaced: readonly Pod[];
}

/** A cluster that is being filled. */
interface Packing {
  readonly snapshot: Snapshot;
  /** Pods that have no place yet. */
  readonly left: readonly Pod[];
  readonly pools: readonly FixedPool[];
}

interface Machine extends Omit<Machines, "nodes" | "zones"> {
  readonly zone: string | undefined;
  readonly isSpare?: boolean;
}

/** Rules whose pods cannot leave the node that they are on. */
const TIED_TO_NODE = ["LocalVolume", "PinnedNode"];

const TWO_CPUS = { matchExpressions: [{ key: LABELS.cpu, operator: "NotIn", values: ["1"] }] };
/** Tenon itself needs machines that it does not manage, so there is a floor even if no workload stays. */
const SEAT = readPod({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "(the autoscaler)", namespace: "kube-system" },
  spec: {
    containers: [],
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [TWO_CPUS] } } },
  },
});

function packed(snapshot: Snapshot, pods: readonly Pod[], nodePools: readonly NodePool[]): Omit<Packing, "pools"> {
  if (pods.length === 0) return { snapshot, left: [] };
  const before = { ...snapshot, nodePools, pending: pods };
  const request = { pods, allowances: [], canReceive: (node: Node): boolean => !isControlPlane(node) };
  const result = solve(before, request, { after: serveWithoutVacantDomains });
  return { snapshot: withArrivals(before, result), left: result.unschedulable.map(({ pod }) => pod) };
}

/** Each source of pools gets the pods that the ones before it could not hold. */
function onMachinePools(
  start: Snapshot,
  pods: readonly Pod[],
  sources: readonly ((left: readonly Pod[]) => readonly FixedPool[])[],
): Packing {
  const { left, ...rest } = sources.reduce<Packing>(
    (packing, source) => {
      const pools = packing.left.length > 0 ? source(packing.left) : [];
      if (pools.length === 0) return packing;
      return { ...packed(packing.snapshot, packing.left, pools), pools: [...packing.pools, ...pools] };
    },
    { snapshot: start, left: [...pods, SEAT], pools: [] },
  );
  return { ...rest, left: left.filter((pod) => pod !== SEAT) };
}

function machineOf(node: Node, pools: readonly FixedPool[]): Machine {
  const { owner, labels, pricePerHour = 0, priceIsEstimate } = node;
  const fixed = owner.kind === "NodePool" ? pools.find(({ name }) => name === owner.name) : undefined;
  return {
    pool: fixed?.title ?? (owner.kind === "NodePool" ? `NodePool/${owner.name}` : poolTitleOf(node)),
    instanceType: labelOf(labels, INSTANCE_TYPE_LABEL) ?? "unknown",
    capacityType: capacityTypeOf(node),
    zone: labelOf(labels, ZONE_LABEL),
    hourlyCost: pricePerHour,
    costIsEstimate: priceIsEstimate,
  };
}

const workersOf = ({ nodes }: Snapshot): Node[] => nodes.filter((node) => !isControlPlane(node));
const rowOf = ({ pool, instanceType, capacityType }: Omit<Machine, "zone">): string =>
  `${pool} ${instanceType} ${capacityType}`;

/** With one more machine in the largest untainted pool of ordinary machines, in its emptiest zone. */
function withSpare({ snapshot, pools }: Packing): Machine[] {
  const workers = workersOf(snapshot);
  const machines = workers.map((node) => machineOf(node, pools));
  const isSpecial = ({ instanceType }: Machine): boolean =>
    pools.some(({ instanceTypes: [type] }) => type.name === instanceType && type.special);
  const open = machines.filter((_, index) => workers[index] && lastingTaints(workers[index]).length === 0);
  const [largest] = groupBy(open, rowOf).sort(
    (a, b) => Number(isSpecial(a[0])) - Number(isSpecial(b[0])) || b.length - a.length,
  );
  if (!largest) return machines;
  const [model] = largest;
  const use = (zone: string): number => largest.filter((each) => each.zone === zone).length;
  const zones = pools.find(({ title }) => title === model.pool)?.zones ?? [];
  return [...machines, { ...model, zone: zones.toSorted((a, b) => use(a) - use(b))[0] ?? model.zone, isSpare: true }];
}

function summed(group: readonly [Machine, ...Machine[]]): Machines {
  const [{ pool, instanceType, capacityType }] = group;
  return {
    pool,
    instanceType,
    capacityType,
    nodes: group.length,
    zones: [...new Set(group.flatMap(({ zone }) => zone ?? []))].sort(),
    hourlyCost: sumOf(group, ({ hourlyCost }) => hourlyCost),
    costIsEstimate: group.some(({ costIsEstimate }) => costIsEstimate),
  };
}

function rowsOf(machines: readonly Machine[]): [Machine, ...Machine[]][] {
  return groupBy(machines, rowOf).sort((a, b) => (rowOf(a[0]) < rowOf(b[0]) ? -1 : 1));
}

function floorOf(machines: readonly Machine[], today: readonly Machine[]): FloorPool[] {
  const before = new Map(rowsOf(today).map((group) => [rowOf(group[0]), group]));
  const remaining = rowsOf(machines).map((group): FloorPool => {
    const nodesToday = before.get(rowOf(group[0]))?.length;
    before.delete(rowOf(group[0]));
    return { ...summed(group), spareNodes: group.filter(({ isSpare }) => isSpare).length, nodesToday };
  });
  const none = { nodes: 0, zones: [], hourlyCost: 0, costIsEstimate: false, spareNodes: 0 };
  return [
    ...remaining,
    ...[...before.values()].map((group) => ({ ...summed(group), ...none, nodesToday: group.length })),
  ];
}

/** The cluster with only the nodes that have to remain, and on them only the pods that have to. */
function emptied(snapshot: Snapshot, tied: ReadonlySet<string>): Snapshot {
  const nodes = snapshot.nodes.flatMap((node): Node[] => {
    if (isControlPlane(node)) return [node];
    if (!node.pods.some(({ id }) => tied.has(id))) return [];
    const pods = node.pods.filter(({ id, role }) => tied.has(id) || role !== "Workload");
    return [{ ...node, pods, expectedPods: [], requested: requestsOf(pods) }];
  });
  return { ...snapshot, nodes, pending: [], machinePools: [] };
}

/** Packs the same pods, with the same packer and the same spare, in each way that the advice compares. */
export function size(subjects: readonly Judged[], nodePools: readonly NodePool[], setting: Setting): Sizing {
  if (subjects.length === 0) return { floor: [], estimates: [], keptNodes: [], unpriced: 0, unplaced: [] };
  const { snapshot } = setting;
  const workers = workersOf(snapshot).filter(({ phase }) => phase !== "Deleting");
  const present = new Set(snapshot.nodes.map(({ name }) => name));
  const tiedPods = subjects
    .filter(({ evidence }) => evidence.some(({ rule }) => TIED_TO_NODE.includes(rule)))
    .flatMap(({ pods }) => pods.filter(({ nodeName = "" }) => present.has(nodeName)));
  const tied = new Set(tiedPods.map(({ id }) => id));
  const start = emptied(snapshot, tied);
  const podsOf = (chosen: readonly Judged[], change = (_: Judged, pod: Pod): Pod => pod): Pod[] =>
    chosen.flatMap((subject) =>
      subject.pods.filter(({ id }) => !tied.has(id)).map((pod) => change(subject, unbound(pod))),
    );

  const own = poolsToday(workers, subjects, setting);
  const fresh = (left: readonly Pod[]): FixedPool[] => poolsFor(left, subjects, setting);
  // Beside NodePools, today's machine pools are only a floor, and say little of what the rest needs.
  const usesNodePools = workers.some(({ owner }) => owner.kind === "NodePool");
  const all = onMachinePools(start, podsOf(subjects), usesNodePools ? [fresh, () => own] : [() => own, fresh]);
  const steady = own.filter(({ capacityType }) => capacityType !== "spot");
  const floor = onMachinePools(start, podsOf(subjects.filter(({ verdict }) => verdict === "Stay")), [
    () => steady,
    fresh,
  ]);
  const floorMachines = withSpare(floor);
  const inFloor = new Set(floor.snapshot.nodes.map(({ name }) => name));
  const above = (change: typeof asApplied): { machines: Machine[]; left: Pod[] } => {
    const moving = podsOf(
      subjects.filter(({ verdict }) => verdict !== "Stay"),
      change,
    );
    const result = packed(floor.snapshot, moving, nodePools);
    const added = result.snapshot.nodes.filter(({ name }) => !inFloor.has(name)).map((node) => machineOf(node, []));
    return { machines: [...floorMachines, ...added], left: [...floor.left, ...result.left] };
  };

  const unpriced = workers.filter(({ pricePerHour }) => pricePerHour === undefined).length;
  const waiting = subjects.flatMap(({ pods }) => pods.filter(({ nodeName }) => nodeName === undefined));
  const applied = above(asApplied);
  const ways = [
    workers.length > 0 &&
      unpriced === 0 && {
        name: "today" as const,
        title: "Today's nodes",
        machines: workers.map((node) => machineOf(node, [])),
        left: waiting,
      },
    { name: "machine-pools" as const, title: "Machine pools, sized to fit", machines: withSpare(all), left: all.left },
    { name: "floor-and-node-pools" as const, title: "Floor and NodePools", ...applied },
    subjects.some(({ verdict }) => verdict === "MoveFirst") && {
      name: "floor-and-spot" as const,
      title: "Floor and NodePools, with spot",
      ...above(withSpot),
    },
  ].filter((way) => way !== false);
  const costOf = (machines: readonly Machine[] = []): number => sumOf(machines, ({ hourlyCost }) => hourlyCost);
  const estimates = ways.map(({ name, title, machines, left }) => ({
    name,
    title,
    nodes: machines.length,
    hourlyCost: costOf(machines),
    costIsEstimate: machines.some(({ costIsEstimate }) => costIsEstimate),
    hourlySaving: costOf(ways[0]?.machines) - costOf(machines),
    unplacedPods: left.length,
    machines: rowsOf(machines).map(summed),
  }));
  const fixedToday = workers.filter(({ owner }) => owner.kind !== "NodePool").map((node) => machineOf(node, []));
  return {
    floor: floorOf(floorMachines, fixedToday),
    estimates,
    keptNodes: workersOf(start),
    unpriced,
    unplaced: applied.left,
  };
}
