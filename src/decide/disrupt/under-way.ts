import { type MoveRecord, movesUnderWay, placeKey } from "../../model/move-record.ts";
import { LEAVING_TAINT, ZONE_LABEL } from "../../model/names.ts";
import { type Node, nodeWith } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { labelOf } from "../../model/requirements.ts";
import { amountOf, type Resources, subtractResources } from "../../model/resources.ts";
import type { Placement } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { blockingTaint } from "../../model/taints.ts";
import { misfitsOf } from "../fit/misfits.ts";
import { closed, withArrivals, withNodes } from "./fork.ts";
import { grouped, podsToMove, sumOf } from "./pods.ts";
import { movesWithoutDowntime } from "./protection.ts";

/** What the recorded moves have yet to do. */
export interface UnderWay {
  readonly records: readonly MoveRecord[];
  /** The places of the pods that are still on victims, by pod id. */
  readonly places: ReadonlyMap<string, Placement>;
  /** Pending pods that take over the place of an evicted pod. */
  readonly successors: readonly Placement[];
  /** Pending pods without a place, whose rules count pods that have yet to move. */
  readonly stragglers: readonly Pod[];
  /** The cluster with those pods expected at their places, and the victims closed. */
  readonly view: Snapshot;
}

interface OpenPlace {
  readonly key: string;
  readonly name: string;
  /** `undefined` for a replacement that has yet to be launched. */
  readonly node: Node | undefined;
  left: number;
}

const takesPods = (node: Node): boolean => node.phase === "Ready" || node.phase === "Starting";
const zoneOf = (node: Node | undefined): string | undefined => node && labelOf(node.labels, ZONE_LABEL);

function openPlacesOf(record: MoveRecord, nodes: ReadonlyMap<string, Node>): OpenPlace[] {
  // The API server stamps whole seconds.
  const sinceMillis = Math.floor(record.startedAtMillis / 1000) * 1000;
  const open: OpenPlace[] = [];
  for (const [name, places] of grouped(record.places, ({ node }) => node)) {
    const node = nodes.get(name);
    const isReplacement = record.replacements.includes(name);
    if (!node || !takesPods(node)) {
      const awaited = isReplacement && record.order === "DrainFirst" && !node?.claim;
      if (awaited) open.push(...places.map(({ key, count }) => ({ key, name, node: undefined, left: count })));
      continue;
    }
    const bound = node.pods.filter((pod) => !pod.terminating && (isReplacement || pod.createdAtMillis >= sinceMillis));
    const arrived = grouped([...bound, ...node.expectedPods], placeKey);
    for (const { key, count } of places) {
      open.push({ key, name: node.name, node, left: count - (arrived.get(key)?.length ?? 0) });
    }
  }
  return open;
}

/** Hands out places while they last and their nodes have room. */
class PlaceBook {
  readonly #byKey: ReadonlyMap<string, readonly OpenPlace[]>;
  readonly #free: Map<Node, Resources>;

  constructor(places: readonly OpenPlace[], free: Map<Node, Resources>) {
    this.#byKey = grouped(places, ({ key }) => key);
    this.#free = free;
  }

  open(pod: Pod): readonly OpenPlace[] {
    return this.#byKey.get(placeKey(pod))?.filter((place) => place.left > 0 && this.#holds(place, pod)) ?? [];
  }

  take(place: OpenPlace, pod: Pod): Placement {
    place.left--;
    if (place.node) this.#free.set(place.node, subtractResources(this.#freeOn(place.node), pod.shape.requests));
    return { pod, node: place.name };
  }

  #freeOn(node: Node): Resources {
    return this.#free.get(node) ?? subtractResources(node.allocatable, node.requested);
  }

  #holds({ node }: OpenPlace, { shape }: Pod): boolean {
    if (!node) return true;
    const free = this.#freeOn(node);
    const lasting = node.taints.filter(({ key }) => key !== LEAVING_TAINT);
    if (blockingTaint(shape.tolerations, lasting)) return false;
    return Object.entries(shape.requests).every(([name, amount]) => amount <= amountOf(free, name));
  }
}

/** A pod that is still on a node which is to leave. */
interface Resident {
  readonly pod: Pod;
  readonly victim: Node;
}

/**
 * A pod keeps its zone where it can. Then whichever pods are evicted first, the places that are left for their
 * successors keep a spread over zones.
 */
function placeResidents(residents: readonly Resident[], book: PlaceBook, places: Map<string, Placement>): void {
  for (const sameZone of [true, false]) {
    for (const { pod, victim } of residents) {
      if (places.has(pod.id)) continue;
      const place = book.open(pod).find(({ node }) => !sameZone || zoneOf(node) === zoneOf(victim));
      if (place) places.set(pod.id, book.take(place, pod));
    }
  }
}

function dependsOnOthers({ shape }: Pod): boolean {
  return shape.spreads.some(({ required }) => required) || shape.affinity.length + shape.antiAffinity.length > 0;
}

/**
 * Pending pods of one owner and shape choose before the residents, since kube-scheduler judges them by where their
 * fellows run now. They take only as many places as the residents can spare.
 */
function placeSuccessors(snapshot: Snapshot, pods: readonly Pod[], residents: number, book: PlaceBook): Placement[] {
  const placements: Placement[] = [];
  let misfits: ReturnType<typeof misfitsOf> | undefined;
  for (const pod of pods) {
    const open = book.open(pod);
    if (sumOf(open, ({ left }) => left) <= residents) break;
    if (!misfits || dependsOnOthers(pod))
      misfits = misfitsOf(withArrivals(snapshot, { launches: [], placements }), pod);
    const fits = misfits;
    const place = open.find(({ node }) => node && fits(node).length === 0);
    if (!place) break;
    placements.push(book.take(place, pod));
  }
  return placements;
}

/** Its Deployment has made the new pod already, and ends this one once that is ready. */
function isSuperseded(snapshot: Snapshot, { pod, victim }: Resident): boolean {
  return victim.phase === "Deleting" && movesWithoutDowntime(snapshot, pod)?.rollingOut === true;
}

function work(snapshot: Snapshot, records: readonly MoveRecord[]): UnderWay {
  const leaving = new Set(records.flatMap((each) => [...each.victims, ...each.laterVictims]).map(({ name }) => name));
  const nodes = new Map<string, Node>();
  for (const node of snapshot.nodes) {
    if (!leaving.has(node.name)) nodes.set(node.name, node).set(node.claim?.name ?? node.name, node);
  }
  const moves = records.map((record) => {
    const all = [...record.victims, ...record.laterVictims].flatMap((victim) =>
      podsToMove(victim).map((pod) => ({ pod, victim })),
    );
    const split = grouped(all, (each) => isSuperseded(snapshot, each));
    return { open: openPlacesOf(record, nodes), residents: split.get(false) ?? [], superseded: split.get(true) ?? [] };
  });
  const free = new Map<Node, Resources>();
  const book = new PlaceBook(
    moves.flatMap(({ open }) => open),
    free,
  );
  const fellows = grouped(
    moves.flatMap(({ residents }) => residents),
    ({ pod }) => placeKey(pod),
  );
  const successors = [...grouped(snapshot.pending, placeKey)].flatMap(([key, pods]) =>
    placeSuccessors(snapshot, pods, fellows.get(key)?.length ?? 0, book),
  );
  const places = new Map<string, Placement>();
  for (const { open, residents } of moves) placeResidents(residents, new PlaceBook(open, free), places);
  const dropped = moves.flatMap(({ superseded }) => superseded.map(({ pod }) => ({ pod, node: "" })));
  const placed = withArrivals(snapshot, { launches: [], placements: [...places.values(), ...successors, ...dropped] });
  const view = withNodes(placed, leaving, closed);
  const stragglers = view.pending.filter((pod) => dependsOnOthers(pod) && fellows.has(placeKey(pod)));
  return { records, places, successors, stragglers, view };
}

const known = new WeakMap<Snapshot, UnderWay>();

export function underWay(snapshot: Snapshot): UnderWay {
  const records = movesUnderWay(snapshot.nodes);
  if (records.length === 0) return { records, places: new Map(), successors: [], stragglers: [], view: snapshot };
  const result = known.get(snapshot) ?? work(snapshot, records);
  known.set(snapshot, result);
  return result;
}

/** Pending pods, each with the place that a move keeps for it. Packs nothing, so it is cheap. */
export function successorPlacements(snapshot: Snapshot): readonly Placement[] {
  return underWay(snapshot).successors;
}

/** As `view`, with the same room kept, but every pod counted where it runs now, as kube-scheduler counts it. */
export function asSchedulerSees(snapshot: Snapshot): Snapshot {
  const { view, successors } = underWay(snapshot);
  const now = withArrivals(snapshot, { launches: [], placements: successors });
  const nodes = now.nodes.map((node, index) => {
    const { allocatable, requested } = view.nodes[index] ?? node;
    return allocatable === node.allocatable && requested === node.requested
      ? node
      : nodeWith(node, { allocatable, requested });
  });
  return { ...now, nodes };
}

/** Whether a pod's PodDisruptionBudget may be spent only because a drain of ours is moving its fellows. */
export function recoveringIn(records: readonly MoveRecord[]): (pod: Pod) => boolean {
  const draining = records.filter(({ victims }) => victims.some(({ phase }) => phase === "Deleting"));
  const keys = new Set(draining.flatMap(({ places }) => places.map(({ key }) => key)));
  return (pod) => keys.has(placeKey(pod));
}
