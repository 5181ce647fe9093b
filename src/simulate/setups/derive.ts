import { NODES, PODS } from "../../api/core/kinds.ts";
import { controllerOf, type KubeObject } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { groupOf, isKind } from "../../api/kind.ts";
import { NODE_POOLS } from "../../api/node-pool.ts";
import { standIns } from "../../manifests/complete/stand-ins.ts";
import { ofKind } from "../../manifests/kinds.ts";
import { memoLast } from "../../model/memo.ts";
import { blockingTaint, describeTaint } from "../../model/taints.ts";
import { plural, sumOf } from "../../report/text.ts";
import type { Platform } from "../../snapshot/platform.ts";
import { unbound } from "../scenario/objects.ts";
import type { MachinePoolShape, Scenario } from "../scenario/scenario.ts";
import { matchesNodeAffinity } from "../scheduler/filters.ts";
import { CLUSTER_AUTOSCALER_RULES } from "./baseline/cluster-autoscaler.ts";
import type { MachinePools } from "./baseline/machine-pools.ts";
import { type Need, needsOf } from "./demand.ts";
import { nodePoolsLike, poolsInDump, staysInEverySetup } from "./dump.ts";
import { needsWithoutNodePool, poolsForDemand, withoutPoolLabels } from "./pools-for-demand.ts";
import { evenly, type Setup, type SizedPool } from "./setup.ts";

/** How large each pool was under Cluster Autoscaler's rules. */
export type Usage = MachinePools["usage"];

/** Nothing in the simulator would act on these. */
const MACHINE_GROUPS = /^(machine|hypershift|autoscaling)\.openshift\.io$|cluster\.x-k8s\.io$/;

/** Tenon's own replicas need them, and so does ROSA. */
const SMALLEST_FLOOR = 2;

function simulable({ objects }: Scenario): KubeObject[] {
  return objects.filter(({ apiVersion }) => !MACHINE_GROUPS.test(groupOf(apiVersion)));
}

function total({ sizes }: SizedPool): number {
  return [...sizes.values()].reduce((sum, size) => sum + size, 0);
}

function peakOf(shape: MachinePoolShape, usage: Usage): SizedPool {
  return usage.get(shape)?.peak ?? evenly(shape, shape.min);
}

function areAlike(a: MachinePoolShape, b: MachinePoolShape): boolean {
  const sort = ({ instanceType, capacityType, taints }: MachinePoolShape): string =>
    [instanceType, capacityType, ...taints.map(describeTaint)].join();
  return sort(a) === sort(b);
}

function describe({ name, instanceType, capacityType, zones, taints }: MachinePoolShape, size: string): string {
  const tainted = taints.length > 0 ? `, tainted ${taints.map(describeTaint).join(" and ")}` : "";
  return `Pool ${name}: ${size} ${instanceType}, ${capacityType}, in ${plural(zones.length, "zone")}${tainted}.`;
}

function describeFixed(pools: readonly SizedPool[]): string[] {
  return pools.filter((pool) => total(pool) > 0).map((pool) => describe(pool.shape, `${total(pool)} ×`));
}

/** Under Tenon, these labels would make a machine pool's nodes look like a NodePool's. */
function foreign(shape: MachinePoolShape): MachinePoolShape {
  return { ...shape, labels: withoutPoolLabels(shape.labels) };
}

function isRefused({ labels }: MachinePoolShape, platform: Platform): boolean {
  return platform.poolRefusal?.({ labels, requirements: [] }) !== undefined;
}

/** The pools that are set aside for pods which no NodePool could take, such as OpenShift's infrastructure nodes. */
function irreplaceable(
  shapes: readonly MachinePoolShape[],
  objects: readonly KubeObject[],
  needs: readonly Need[],
  platform: Platform,
): MachinePoolShape[] {
  const dedicated = shapes.filter((shape) => shape.taints.length > 0 || isRefused(shape, platform));
  const homeless = dedicated.length > 0 ? needsWithoutNodePool(objects, needs, platform) : [];
  const types = platform.instanceTypes(platform.defaultNodeClass);
  return dedicated.filter(({ instanceType, labels, taints }) => {
    const all = { ...types.find(({ name }) => name === instanceType)?.labels, ...labels };
    return homeless.some(
      ({ shape }) => !blockingTaint(shape.tolerations, taints) && matchesNodeAffinity(shape, "", all),
    );
  });
}

/** Tenon on the cluster as the input has it, nodes and running pods included. */
export function asGiven(scenario: Scenario, platform: Platform): Setup {
  const assumptions: string[] = [];
  const given = simulable(scenario);
  const objects = [...given, ...standIns(given, platform.defaultNodeClass, assumptions)];
  const machinePools = scenario.machinePools.map((shape) =>
    evenly(foreign(shape), shape.floor ?? shape.replicas ?? shape.min),
  );
  assumptions.push(...describeFixed(machinePools));
  return { name: "as-given", title: "Tenon", assumptions, objects, machinePools, autoscaler: "Tenon" };
}

/** The set-ups that `compare` runs. What the input leaves open is filled in from the other side's settings. */
export class Rivals {
  /** Those that hold for all of them. */
  readonly assumptions: string[] = [];
  /** Machine pools that stay beside NodePools. They take their sizes from Cluster Autoscaler's run. */
  readonly kept: readonly MachinePoolShape[];
  readonly #common: KubeObject[];
  readonly #nodePools: KubeObject[];
  readonly #nodePoolNotes: string[] = [];
  readonly #today: SizedPool[];
  /** Slow to choose, and some set-ups have no use for them. */
  readonly #shapes: () => readonly MachinePoolShape[];
  readonly #shapeNote: string;

  constructor(scenario: Scenario, platform: Platform) {
    const given = simulable(scenario);
    const needs = needsOf(scenario);
    this.#today = scenario.machinePools.length > 0 ? [] : poolsInDump(given, needs, platform);
    const known = [...scenario.machinePools, ...this.#today.map(({ shape }) => shape)];
    const hasNodePools = ofKind(NODE_POOLS, given).length > 0;
    const nodeClass = ofKind(EC2_NODE_CLASSES, given)[0]?.metadata.name ?? "default";
    const allowed = known.filter((shape) => !isRefused(shape, platform));
    const derived = hasNodePools ? [] : nodePoolsLike(allowed, nodeClass, platform);
    if (derived.length > 0) {
      this.#nodePoolNotes.push(
        `${plural(derived.length, "NodePool")} with the machine pools' zones, labels, taints, architecture and capacity type, open to c, m and r types of generation 3 and later.`,
      );
    }
    const all = [...given, ...derived];
    all.push(...standIns(all, platform.defaultNodeClass, this.#nodePoolNotes));
    this.#nodePools = ofKind(NODE_POOLS, all);
    this.kept = irreplaceable(known, all, needs, platform);
    this.#common = withoutWorkers(
      all.filter((object) => !isKind(NODE_POOLS, object)),
      platform,
      this.assumptions,
    );

    // In a cluster with both, the nodes outside NodePools are only a floor, and say little of what the rest needs.
    const chooses = scenario.machinePools.length === 0 && (hasNodePools || known.length === 0);
    this.#shapes = memoLast(() => [...known, ...(chooses ? poolsForDemand(all, needs, platform) : [])]);
    const origin =
      scenario.machinePools.length > 0 ? "The pools are the scenario's." : "The pools are those of the dump's nodes.";
    const chosen =
      "Instance types are the few that suit this demand best, of those that the NodePools allow; spot where they allow it.";
    this.#shapeNote = [known.length > 0 && origin, chooses && chosen].filter(Boolean).join(" ");
  }

  /** The others take their sizes from its run. */
  clusterAutoscaler(): Setup {
    const range = ({ min, max }: MachinePoolShape): string =>
      Number.isFinite(max) ? `${min} to ${max}` : `${min} or more`;
    return {
      name: "cluster-autoscaler",
      title: "Machine pools, Cluster Autoscaler",
      assumptions: [
        CLUSTER_AUTOSCALER_RULES,
        this.#shapeNote,
        ...this.#shapes().map((shape) => describe(shape, range(shape))),
      ],
      objects: this.#common,
      machinePools: this.#shapes().map((shape) => evenly(shape, shape.min)),
      autoscaler: "ClusterAutoscaler",
    };
  }

  fixedPools(usage: Usage): Setup {
    const machinePools = this.#shapes().map((shape) => {
      if (shape.replicas !== undefined) return evenly(shape, shape.replicas);
      // Cluster Autoscaler may favour one of several like pools, which is no sign that today's are too small.
      const alike = this.#today.filter((pool) => areAlike(pool.shape, shape));
      const today = alike.find((pool) => pool.shape === shape);
      const suffices = sumOf(alike, total) >= sumOf(alike, (pool) => total(peakOf(pool.shape, usage)));
      return today && (suffices || total(today) >= total(peakOf(shape, usage))) ? today : peakOf(shape, usage);
    });
    const rule =
      this.#today.length > 0
        ? "Each pool keeps its size in the dump, unless Cluster Autoscaler needed more machines of its sort; then it has the most that it was given."
        : "A pool without replicas has the most machines that Cluster Autoscaler gave it at once, and no headroom.";
    const assumptions = [rule, ...describeFixed(machinePools)];
    return { name: "fixed-pools", title: "Fixed machine pools", assumptions, objects: this.#common, machinePools };
  }

  nodePools(usage: Usage): Setup {
    const machinePools = this.kept.map((shape) => ({ ...peakOf(shape, usage), shape: foreign(shape) }));
    const assumptions = [
      "Tenon's own control loops, as `tenon run` runs them.",
      ...this.#nodePoolNotes,
      ...(machinePools.length > 0
        ? ["Machine pools stay, at their peak size, for the pods that no NodePool can take."]
        : []),
      ...describeFixed(machinePools),
    ];
    const objects = [...this.#common, ...this.#nodePools];
    return {
      name: "node-pools",
      title: "NodePools, Tenon",
      assumptions,
      objects,
      machinePools,
      autoscaler: "Tenon",
    };
  }

  floorAndNodePools(usage: Usage): Setup {
    const given = this.#shapes().flatMap((shape) =>
      shape.floor === undefined ? [] : evenly(foreign(shape), shape.floor),
    );
    const above = this.nodePools(usage);
    const floor = given.length > 0 ? given : this.#usualFloor(usage);
    const kept = above.machinePools.filter((pool) => !floor.some(({ shape }) => shape.name === pool.shape.name));
    const machinePools = [...floor, ...kept];
    const rule =
      "The floor is the steadiest untainted pool, on-demand: a machine a zone, or as many as it always needed if that is fewer, but at least two.";
    const assumptions = [
      ...(given.length > 0 ? [] : [rule]),
      ...describeFixed(machinePools),
      "Above it, the same NodePools.",
    ];
    return {
      ...above,
      name: "floor-and-node-pools",
      title: "Floor and NodePools, Tenon",
      assumptions,
      machinePools,
    };
  }

  #usualFloor(usage: Usage): SizedPool[] {
    const fewest = (shape: MachinePoolShape): number => usage.get(shape)?.fewest ?? 0;
    const open = this.#shapes().filter((shape) => shape.taints.length === 0 && !this.kept.includes(shape));
    const [steadiest, ...others] = open.sort((a, b) => fewest(b) - fewest(a));
    if (!steadiest) return [];
    // OpenShift has a pool for each zone.
    const family = [steadiest];
    for (const shape of others) {
      const addsZones = shape.zones.every((zone) => !family.some(({ zones }) => zones.includes(zone)));
      if (addsZones && areAlike(shape, steadiest)) family.push(shape);
    }
    const sizes = family.map((shape) => Math.max(Math.min(shape.zones.length, fewest(shape)), shape.min));
    while (sumOf(sizes, (size) => size) < SMALLEST_FLOOR) {
      const smallest = Math.min(...sizes);
      sizes[sizes.indexOf(smallest)] = smallest + 1;
    }
    return family.map((shape, index) => {
      const name = index === 0 ? "floor" : `floor-${index + 1}`;
      return evenly({ ...foreign(shape), name, capacityType: "on-demand" }, sizes[index] ?? 0);
    });
  }
}

/** Every set-up begins without the dump's worker nodes, so that none inherits another's packing. */
function withoutWorkers(objects: readonly KubeObject[], platform: Platform, assumptions: string[]): KubeObject[] {
  const nodes = ofKind(NODES, objects);
  const kept = new Set(nodes.filter((node) => staysInEverySetup(node, platform)).map(({ metadata }) => metadata.name));
  if (nodes.length > kept.size)
    assumptions.push(
      "Every set-up starts without the dump's worker nodes, and places the pods afresh during the warm-up.",
    );
  if (kept.size > 0)
    assumptions.push(`${plural(kept.size, "node")} of the control plane or of unknown type stay in every set-up.`);
  return objects.flatMap((object) => {
    if (isKind(NODES, object)) return kept.has(object.metadata.name) ? [object] : [];
    if (!isKind(PODS, object) || kept.has(object.spec.nodeName ?? "")) return [object];
    return controllerOf(object) ? [] : [unbound(object)];
  });
}
