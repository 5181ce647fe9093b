import { amountOf } from "../../../model/resources.ts";
import { pick, type Random } from "../../../runtime/random.ts";
import { nodeNameOf } from "../../controllers/daemon-sets.ts";
import type { NodeInfo, PodInfo } from "../../scheduler/state.ts";
import type { SimulatedCluster } from "../../simulated-cluster.ts";
import type { Group, MachinePools } from "./machine-pools.ts";
import { Trial } from "./trial.ts";

export interface ScaleUp {
  /** One entry for each machine to add. */
  readonly groups: readonly Group[];
  readonly pods: number;
}

interface Option {
  readonly group: Group;
  readonly nodes: number;
  readonly pods: readonly PodInfo[];
}

const EXPENDABLE_BELOW_PRIORITY = -10;

/**
 * One scan's scale-up: packs the pods that no booting machine will take onto each group's template, first fit
 * decreasing, picks the group that wastes least, and splits the increase over its pool's zones.
 */
export function planScaleUp(
  cluster: SimulatedCluster,
  pools: MachinePools,
  roomOf: (group: Group) => number,
  random: Random,
): ScaleUp | undefined {
  const waiting = cluster.scheduler
    .unschedulable()
    .filter(({ object, shape }) => !nodeNameOf(object) && shape.priority >= EXPENDABLE_BELOW_PRIORITY);
  if (waiting.length === 0) return undefined;
  const trial = new Trial(cluster);
  const booting = pools.groups.flatMap((group) => [...group.members].filter(({ booted }) => !booted));
  const upcoming = booting.map(({ group, name }) => trial.addNode(pools.nodeOf(group, name)));
  const pending = waiting.filter((pod) => !trial.place(pod, upcoming));
  const open = pending.length > 0 ? pools.groups.filter((group) => roomOf(group) > 0) : [];
  const options = open
    .map((group) => estimate(trial, pools, group, pending, roomOf(group)))
    .filter(({ nodes }) => nodes > 0);
  trial.undo();
  if (options.length === 0) return undefined;
  const least = Math.min(...options.map(wasteOf));
  const best = pick(
    random,
    options.filter((option) => wasteOf(option) === least),
  );
  return { groups: balanced(best, options), pods: best.pods.length };
}

function estimate(trial: Trial, pools: MachinePools, group: Group, pending: readonly PodInfo[], room: number): Option {
  const { cpu = 1, memory = 1 } = group.instanceType.allocatable;
  const sizeOf = ({ shape: { requests } }: PodInfo): number =>
    amountOf(requests, "cpu") / cpu + amountOf(requests, "memory") / memory;
  const start = trial.mark;
  const nodes: NodeInfo[] = [];
  const refused = new Set<unknown>();
  const pods = pending
    .toSorted((a, b) => sizeOf(b) - sizeOf(a))
    .filter((pod) => {
      if (refused.has(pod.object.spec)) return false;
      if (trial.place(pod, nodes)) return true;
      const before = trial.mark;
      const node = nodes.length < room && trial.addNode(pools.nodeOf(group, `template-${nodes.length}`));
      if (node && trial.place(pod, [node])) return nodes.push(node);
      trial.undo(before);
      refused.add(pod.object.spec);
      return false;
    });
  trial.undo(start);
  return { group, nodes: nodes.length, pods };
}

/** The unused share of CPU plus that of memory. */
function wasteOf({ group, nodes, pods }: Option): number {
  const unused = (name: string): number =>
    1 -
    pods.reduce((sum, { shape }) => sum + amountOf(shape.requests, name), 0) /
      (nodes * amountOf(group.instanceType.capacity, name));
  return unused("cpu") + unused("memory");
}

/** Each machine goes to the smallest of the pool's groups that could take the same pods. */
function balanced(best: Option, options: readonly Option[]): Group[] {
  const takesAll = ({ pods }: Option): boolean => {
    const specs = new Set(pods.map(({ object }) => object.spec));
    return best.pods.every(({ object }) => specs.has(object.spec));
  };
  const similar = [
    best,
    ...options.filter((other) => other !== best && other.group.shape === best.group.shape && takesAll(other)),
  ];
  const sizes = similar.map(({ group }) => ({ group, size: group.members.size }));
  return Array.from({ length: best.nodes }, () => {
    const smallest = sizes.reduce((a, b) => (b.size < a.size ? b : a));
    smallest.size++;
    return smallest.group;
  });
}
