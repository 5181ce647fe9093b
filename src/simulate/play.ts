import { CLUSTER_LIMITS } from "../api/cluster-limit.ts";
import { keyOf } from "../api/core/meta.ts";
import type { WorkloadObject } from "../api/core/workload.ts";
import type { SoldOut } from "../model/offering.ts";
import { plural } from "../report/text.ts";
import { type Random, seededRandom } from "../runtime/random.ts";
import type { Meter } from "./measure/meter.ts";
import type { Action, Scenario, Target } from "./scenario/scenario.ts";
import type { SimulatedCluster } from "./simulated-cluster.ts";
import { jobRunner, taskRunner } from "./tasks.ts";

const RESTARTED_ANNOTATION = "kubectl.kubernetes.io/restartedAt";

/** Makes a scenario's changes happen, each at its time. */
export class Player {
  readonly #cluster: SimulatedCluster;
  readonly #meter: Meter;
  readonly #random: Random;
  readonly #runTask: ReturnType<typeof taskRunner>;
  readonly #runJob: ReturnType<typeof jobRunner>;
  readonly #onUpgrade: () => void;

  constructor(cluster: SimulatedCluster, meter: Meter, scenario: Scenario, onUpgrade: () => void) {
    this.#cluster = cluster;
    this.#meter = meter;
    this.#random = seededRandom(`interruptions ${scenario.seed}`);
    this.#runTask = taskRunner(cluster);
    this.#runJob = jobRunner(cluster);
    this.#onUpgrade = onUpgrade;
    meter.onLaunch((machine) => {
      if (machine.capacityType !== "spot") return;
      const lifetime = Math.ceil(-Math.log(1 - this.#random()) * scenario.spotLifetimeMillis);
      cluster.clock.at(
        cluster.clock.nowMillis() + lifetime,
        () => meter.machines.has(machine.name) && machine.interrupt?.(),
      );
    });
  }

  /** The replicas of the start hold during the warm-up too. */
  start({ changes, startMillis }: Scenario): void {
    const { clock } = this.#cluster;
    for (const change of changes) if (change.atMillis === 0 && change.kind === "Scale") this.#perform(change);
    let next = 0;
    const playDue = (): void => {
      for (let change = changes[next]; change; change = changes[++next]) {
        if (startMillis + change.atMillis > clock.nowMillis()) {
          clock.at(startMillis + change.atMillis, playDue);
          return;
        }
        const message = this.#perform(change);
        if (message) this.#meter.decided({ action: "Event", reason: change.kind, message });
      }
    };
    clock.at(startMillis, playDue);
  }

  /** Says what happened, unless it was only demand coming and going. */
  #perform(action: Action): string | undefined {
    const { api, cloud } = this.#cluster;
    switch (action.kind) {
      case "Scale":
        this.#edit(action.target, () => ({ replicas: action.replicas }));
        return action.isEvent
          ? `${keyOf(action.target.ref)} is scaled to ${plural(action.replicas, "replica")}.`
          : undefined;
      case "RunTask":
        this.#runTask(action.task);
        return undefined;
      case "RunJob":
        this.#runJob(action.run);
        return undefined;
      case "Rollout":
        this.#edit(action.target, ({ template }) => {
          const annotations = { ...template.metadata?.annotations, [RESTARTED_ANNOTATION]: api.store.timestamp() };
          return { template: { ...template, metadata: { ...template.metadata, annotations } } };
        });
        return `A new revision of ${keyOf(action.target.ref)} rolls out.`;
      case "InterruptSpot":
        return this.#interrupt(action.percent, action.zone);
      case "SellOut":
        return this.#sellOut(action.offerings, action.forMillis);
      case "SetBootTime":
        cloud.configure({ bootMillis: action.millis });
        return `Machines now take ${action.millis / 1000} s to boot.`;
      case "Upgrade":
        cloud.configure({ imageVersion: cloud.behaviour.imageVersion + 1 });
        this.#onUpgrade();
        return "A new machine image is out, so every node has to be replaced.";
      case "SetLimit":
        return this.#setLimit(action.maxNodes);
    }
  }

  #edit({ kind, ref }: Target, change: (spec: WorkloadObject["spec"]) => Partial<WorkloadObject["spec"]>): void {
    const { store } = this.#cluster.api;
    const workload = store.get(kind, ref);
    if (workload) store.update({ ...workload, spec: { ...workload.spec, ...change(workload.spec) } });
  }

  #interrupt(percent: number, zone: string | undefined): string {
    const spot = [...this.#meter.machines.values()].filter(
      (each) => each.capacityType === "spot" && (!zone || each.zone === zone),
    );
    const shuffled = spot.map((machine) => ({ machine, lot: this.#random() })).sort((a, b) => a.lot - b.lot);
    const taken = shuffled.slice(0, Math.ceil((spot.length * percent) / 100));
    for (const { machine } of taken) machine.interrupt?.();
    return `EC2 takes back ${taken.length} of ${plural(spot.length, "spot instance")}${zone ? ` in ${zone}` : ""}.`;
  }

  #sellOut(given: SoldOut, forMillis: number): string {
    const { cloud, clock } = this.#cluster;
    const offerings = { ...given };
    cloud.configure({ soldOut: [...cloud.behaviour.soldOut, offerings] });
    clock.at(clock.nowMillis() + forMillis, () => {
      cloud.configure({ soldOut: cloud.behaviour.soldOut.filter((each) => each !== offerings) });
    });
    const until = Number.isFinite(forMillis)
      ? `for ${plural(Math.round(forMillis / 60_000), "minute")}`
      : "from now on";
    return `Sold out ${until}: ${Object.values(offerings).join(", ") || "everything"}.`;
  }

  #setLimit(maxNodes: number): string {
    const { api } = this.#cluster;
    const { apiVersion, kind } = CLUSTER_LIMITS;
    const limits = api.store.all(CLUSTER_LIMITS);
    if (limits.length === 0) api.apply({ apiVersion, kind, metadata: { name: "default" }, spec: { maxNodes } });
    for (const limit of limits) {
      const replacementSlots = Math.min(limit.spec.replacementSlots ?? 0, maxNodes);
      api.store.update({ ...limit, spec: { ...limit.spec, maxNodes, replacementSlots } });
    }
    return `The limit is now ${plural(maxNodes, "node")}.`;
  }
}
