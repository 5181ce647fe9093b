import { CLUSTER_LIMITS } from "../../api/cluster-limit.ts";
import { DAEMON_SETS, NODES, PODS } from "../../api/core/kinds.ts";
import { controllerOf, keyOf } from "../../api/core/meta.ts";
import type { NodeObject } from "../../api/core/node.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { amountOf, parseResources, type Resources } from "../../model/resources.ts";
import { HOURS_PER_MONTH } from "../../report/text.ts";
import { isFinished } from "../../snapshot/read-pod.ts";
import { podRequests } from "../../snapshot/requests.ts";
import type { Store } from "../api/store.ts";
import type { FinalNode, LoggedDecision, SimulationResult } from "../result.ts";
import type { Scenario } from "../scenario/scenario.ts";
import type { SimulatedCluster } from "../simulated-cluster.ts";
import { Gauges, type Levels, rounded } from "./gauges.ts";
import { PodTally, workloadOf } from "./pod-tally.ts";

/** Something that costs money, under the name of its Node. */
export interface Machine extends Omit<FinalNode, "allocatable" | "pods"> {
  /** Sends it a spot interruption. */
  interrupt?(): void;
}

export interface Why {
  readonly reason: string;
  readonly message: string;
}

export type Measured = Pick<SimulationResult, "summary" | "series" | "workloads" | "nodes" | "busiest" | "decisions">;

function isDaemon(pod: PodObject): boolean {
  return controllerOf(pod)?.kind === DAEMON_SETS.kind;
}

function stateOf(pod: PodObject | undefined): "Pending" | "Bound" | undefined {
  if (!pod || isFinished(pod)) return undefined;
  return pod.spec.nodeName ? "Bound" : "Pending";
}

/** Watches a run from outside, in the same way for every set-up. */
export class Meter {
  readonly machines = new Map<string, Machine>();
  readonly #store: Store;
  readonly #elapsed: () => number;
  readonly #gauges: Gauges;
  readonly #pods = new PodTally();
  readonly #requests = new WeakMap<object, Resources>();
  readonly #decisions: LoggedDecision[] = [];
  readonly #launchListeners: ((machine: Machine) => void)[] = [];
  #launches = 0;
  #launchesOverLimit = 0;
  #costIsEstimate = false;
  #busiest: SimulationResult["busiest"] = { atSeconds: 0, nodes: [] };
  #mostCpuRequested = -1;

  constructor({ api, clock }: SimulatedCluster, { startMillis, durationMillis }: Scenario) {
    const { store } = api;
    this.#store = store;
    this.#elapsed = (): number => clock.nowMillis() - startMillis;
    this.#gauges = new Gauges(durationMillis);
    store.listen(NODES, (after, before) => this.#onNode(after, before));
    store.listen(PODS, (after, before) => this.#onPod(after, before));
    store.listen(CLUSTER_LIMITS, () => {
      this.#levels();
      this.#gauges.maxNodes = Math.min(...store.all(CLUSTER_LIMITS).map(({ spec }) => spec.maxNodes));
    });
    api.onEviction((pod) => this.disrupted(pod));
  }

  /** How many more machines the limit allows. */
  get freeSlots(): number {
    return this.#gauges.maxNodes - this.machines.size;
  }

  get isWarmingUp(): boolean {
    return this.#elapsed() < 0;
  }

  onLaunch(listener: (machine: Machine) => void): void {
    this.#launchListeners.push(listener);
  }

  /** Without a reason, the machine was there from the beginning. */
  started(machine: Machine, why?: Why): void {
    const levels = this.#levels();
    this.machines.set(machine.name, machine);
    levels.nodes++;
    levels.hourlyCost += machine.pricePerHour;
    this.#costIsEstimate ||= machine.priceIsEstimate;
    for (const listener of this.#launchListeners) listener(machine);
    if (!why || this.isWarmingUp) return;
    this.#launches++;
    if (this.freeSlots < 0) this.#launchesOverLimit++;
    const { name, instanceType, capacityType, zone, pool } = machine;
    const message = `${instanceType}, ${capacityType}, in ${zone}, for ${pool}. ${why.message}`;
    this.decided({ action: "Launch", node: name, reason: why.reason, message });
  }

  ended(name: string): void {
    const machine = this.machines.get(name);
    if (!machine) return;
    const levels = this.#levels();
    this.machines.delete(name);
    levels.nodes--;
    levels.hourlyCost -= machine.pricePerHour;
  }

  decided(decision: Omit<LoggedDecision, "atSeconds">): void {
    if (!this.isWarmingUp) this.#decisions.push({ atSeconds: this.#elapsed() / 1000, ...decision });
  }

  /** A pod is made to leave its node. */
  disrupted(pod: PodObject): void {
    if (stateOf(pod) !== "Bound" || isDaemon(pod) || pod.metadata.deletionTimestamp) return;
    this.#pods.evicted(workloadOf(this.#store, pod), this.#elapsed());
  }

  /** Keeps the nodes as they are now, if no moment that was looked at before was as busy. */
  look(): void {
    const { cpuRequested } = this.#gauges.levels;
    if (this.isWarmingUp || cpuRequested <= this.#mostCpuRequested) return;
    this.#mostCpuRequested = cpuRequested;
    this.#busiest = { atSeconds: this.#elapsed() / 1000, nodes: this.#nodes() };
  }

  finish(): Measured {
    const levels = this.#levels();
    const gauges = this.#gauges;
    const { summary: pods, workloads } = this.#pods.finish(this.#elapsed());
    const share = (used: keyof Levels, of: keyof Levels): number => rounded(gauges.mean(used) / (gauges.mean(of) || 1));
    const summary = {
      cost: rounded((gauges.mean("hourlyCost") * this.#elapsed()) / 3_600_000),
      monthlyCost: rounded(gauges.mean("hourlyCost") * HOURS_PER_MONTH),
      finalHourlyCost: rounded(levels.hourlyCost),
      costIsEstimate: this.#costIsEstimate,
      cpuUtilisation: share("cpuRequested", "cpuAllocatable"),
      memoryUtilisation: share("memoryRequested", "memoryAllocatable"),
      meanNodes: rounded(gauges.mean("nodes")),
      peakNodes: gauges.peak("nodes"),
      launches: this.#launches,
      launchesOverLimit: this.#launchesOverLimit,
      secondsAtLimit: Math.round((gauges.mean("atLimit") * this.#elapsed()) / 1000),
      ...pods,
    };
    return {
      summary,
      series: gauges.series(),
      workloads,
      nodes: this.#nodes(),
      busiest: this.#busiest,
      decisions: this.#decisions,
    };
  }

  #levels(): Levels {
    this.#gauges.advanceTo(this.#elapsed());
    return this.#gauges.levels;
  }

  #onNode(after: NodeObject | undefined, before: NodeObject | undefined): void {
    if (after && before) return;
    const allocatable = parseResources((after ?? before)?.status?.allocatable);
    const levels = this.#levels();
    levels.cpuAllocatable += (after ? 1 : -1) * amountOf(allocatable, "cpu");
    levels.memoryAllocatable += (after ? 1 : -1) * amountOf(allocatable, "memory");
  }

  #onPod(after: PodObject | undefined, before: PodObject | undefined): void {
    const [was, is] = [stateOf(before), stateOf(after)];
    const pod = (after ?? before) as PodObject;
    if (was === is || isDaemon(pod)) return;
    const levels = this.#levels();
    const bound = Number(is === "Bound") - Number(was === "Bound");
    levels.pendingPods += Number(is === "Pending") - Number(was === "Pending");
    levels.runningPods += bound;
    levels.cpuRequested += bound * amountOf(this.#requestsOf(pod), "cpu");
    levels.memoryRequested += bound * amountOf(this.#requestsOf(pod), "memory");
    if (is === "Pending") this.#pods.created(pod, workloadOf(this.#store, pod), this.#elapsed());
    if (was === "Pending") this.#pods.waitEnded(pod.metadata.uid, this.#elapsed(), is === "Bound");
    if (!after && !this.#store.get(NODES, { name: pod.spec.nodeName ?? "" })) this.disrupted(pod);
  }

  #requestsOf({ spec }: PodObject): Resources {
    const requests = this.#requests.get(spec.containers) ?? podRequests(spec);
    this.#requests.set(spec.containers, requests);
    return requests;
  }

  #nodes(): FinalNode[] {
    const podsByNode = new Map<string | undefined, FinalNode["pods"][number][]>();
    for (const pod of this.#store.all(PODS)) {
      if (stateOf(pod) !== "Bound") continue;
      const neighbours = podsByNode.get(pod.spec.nodeName) ?? [];
      const workload = workloadOf(this.#store, pod);
      neighbours.push({ pod: keyOf(pod.metadata), workload, daemon: isDaemon(pod), requests: this.#requestsOf(pod) });
      podsByNode.set(pod.spec.nodeName, neighbours);
    }
    return [...this.machines.values()].map(({ interrupt: _, ...machine }) => ({
      ...machine,
      allocatable: parseResources(this.#store.get(NODES, machine)?.status?.allocatable),
      pods: podsByNode.get(machine.name) ?? [],
    }));
  }
}
