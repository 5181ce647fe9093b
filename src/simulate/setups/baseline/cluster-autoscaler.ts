import { NODES, PODS } from "../../../api/core/kinds.ts";
import { formatShare, plural } from "../../../report/text.ts";
import type { Random } from "../../../runtime/random.ts";
import type { Meter } from "../../measure/meter.ts";
import type { SimulatedCluster } from "../../simulated-cluster.ts";
import type { Group, MachinePools, Member } from "./machine-pools.ts";
import { findUnneeded } from "./scale-down.ts";
import { planScaleUp } from "./scale-up.ts";

const MINUTE = 60_000;
const SCAN_MILLIS = 10_000;
const UNNEEDED_MILLIS = 10 * MINUTE;
const DELAY_AFTER_ADD_MILLIS = 10 * MINUTE;
const BACKOFF = { firstMillis: 5 * MINUTE, longestMillis: 30 * MINUTE };
const MOST_REMOVALS_AT_ONCE = 10;
/** Catches what changes with time alone, such as the age of a system pod. */
const IDLE_SCAN_MILLIS = 10 * MINUTE;
const CANDIDATE_TAINT = { key: "DeletionCandidateOfClusterAutoscaler", effect: "PreferNoSchedule" };

export const CLUSTER_AUTOSCALER_RULES =
  "Cluster Autoscaler's rules with upstream's defaults, written anew for the simulator: a scan every 10 s; the " +
  "least-waste expander; a node goes after 10 minutes under 50% requested if its pods fit elsewhere, and not within " +
  "10 minutes of a scale-up; one drain at a time. Zones are balanced, and a ClusterLimit is its --max-nodes-total.";

/** A model of Cluster Autoscaler. It skips the scans before which nothing changed. */
export class ClusterAutoscaler {
  readonly #cluster: SimulatedCluster;
  readonly #pools: MachinePools;
  readonly #meter: Meter;
  readonly #random: Random;
  readonly #backoffs = new Map<Group, { untilMillis: number; lengthMillis: number }>();
  #unneededSince = new Map<Member, number>();
  #next = { millis: Number.POSITIVE_INFINITY, cancel: (): void => undefined };
  #lastScaleUpMillis = Number.NEGATIVE_INFINITY;
  #removing = 0;
  #draining = false;

  constructor(cluster: SimulatedCluster, pools: MachinePools, meter: Meter, random: Random) {
    this.#cluster = cluster;
    this.#pools = pools;
    this.#meter = meter;
    this.#random = random;
    pools.replacesLosses = false;
    cluster.api.store.listen(PODS, () => this.#scanAfter(0));
    cluster.api.store.listen(NODES, () => this.#scanAfter(0));
  }

  #scanAfter(millis: number): void {
    const { clock } = this.#cluster;
    const due = (Math.floor((clock.nowMillis() + millis) / SCAN_MILLIS) + 1) * SCAN_MILLIS;
    if (due >= this.#next.millis) return;
    this.#next.cancel();
    this.#next = { millis: due, cancel: clock.at(due, () => this.#scan()) };
  }

  #scan(): void {
    this.#next.millis = Number.POSITIVE_INFINITY;
    this.#scanAfter(IDLE_SCAN_MILLIS);
    this.#pools.noteUsage();
    if (this.#scaleUp()) this.#scanAfter(0);
    else this.#scaleDown();
    this.#pools.noteUsage();
  }

  #scaleUp(): boolean {
    const now = this.#cluster.clock.nowMillis();
    const roomOf = (group: Group): number => {
      const until = this.#backoffs.get(group)?.untilMillis ?? now;
      if (until > now) this.#scanAfter(until - now);
      return until > now ? 0 : Math.min(group.shape.max - this.#pools.sizeOf(group.shape), this.#meter.freeSlots);
    };
    const planned = planScaleUp(this.#cluster, this.#pools, roomOf, this.#random);
    if (!planned) return false;
    const message = `It is one of ${planned.groups.length} for ${plural(planned.pods, "pending pod")}.`;
    const failed = planned.groups.filter((group) => !this.#pools.launch(group, { reason: "PendingPods", message }));
    for (const group of new Set(planned.groups)) {
      const lengthMillis = Math.min(
        2 * (this.#backoffs.get(group)?.lengthMillis ?? 0) || BACKOFF.firstMillis,
        BACKOFF.longestMillis,
      );
      if (failed.includes(group)) this.#backoffs.set(group, { untilMillis: now + lengthMillis, lengthMillis });
      else this.#backoffs.delete(group);
    }
    this.#lastScaleUpMillis = now;
    return true;
  }

  #scaleDown(): void {
    const now = this.#cluster.clock.nowMillis();
    const isAboveMin = ({ group: { shape } }: Member): boolean => this.#pools.sizeOf(shape) > shape.min;
    const members = this.#pools.groups.flatMap((group) => [...group.members]);
    // Those found earlier go first, so that the choice does not flip from scan to scan.
    const ordered = [...new Set([...this.#unneededSince.keys(), ...members])].filter((each) =>
      each.group.members.has(each),
    );
    const unneeded = findUnneeded(this.#cluster, ordered.filter(isAboveMin));
    this.#unneededSince = new Map(unneeded.map(({ member }) => [member, this.#unneededSince.get(member) ?? now]));
    for (const member of members) this.#pools.setTaint(member, CANDIDATE_TAINT, this.#unneededSince.has(member));
    for (const { member, utilisation, isEmpty } of unneeded) {
      const due = Math.max(
        (this.#unneededSince.get(member) ?? now) + UNNEEDED_MILLIS,
        this.#lastScaleUpMillis + DELAY_AFTER_ADD_MILLIS,
      );
      if (due > now) this.#scanAfter(due - now - 1);
      else if (isAboveMin(member) && this.#removing < MOST_REMOVALS_AT_ONCE && (isEmpty || !this.#draining)) {
        void this.#remove(member, isEmpty, utilisation);
      }
    }
  }

  async #remove(member: Member, isEmpty: boolean, utilisation: number): Promise<void> {
    const why = isEmpty
      ? { reason: "Empty", message: "It has been unneeded for 10 minutes, and is empty." }
      : {
          reason: "Underutilized",
          message: `Only ${formatShare(utilisation)} of it is requested, and its pods fit elsewhere.`,
        };
    this.#removing++;
    this.#draining ||= !isEmpty;
    await this.#pools.remove(member, why);
    this.#removing--;
    this.#draining &&= isEmpty;
    this.#scanAfter(0);
  }
}
