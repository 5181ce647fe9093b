import type { Decision } from "../../model/decision.ts";
import type { Scaling } from "../../model/machine-pool.ts";
import type { Move } from "../../model/move.ts";
import { MOVE_ANNOTATION, movePartOf, movesUnderWay, recordMove } from "../../model/move-record.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import type { Launch } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { daemonSetsOn } from "../fit/daemons.ts";
import { withScalings } from "../pools/apply.ts";
import { scaleIn } from "../pools/scale-in.ts";
import { type Arrivals, requestsOf, withArrivals, withNodes, withoutLeavingTaints } from "./fork.ts";
import { podsToMove, sumOf } from "./pods.ts";
import { underWay } from "./under-way.ts";
import { YOUTH_MILLIS } from "./worthwhile.ts";

/** Why and when a node went. */
export interface Departure {
  readonly move: Pick<Move, "reason" | "message">;
  /** The launches of its move. */
  readonly launches: readonly string[];
  readonly wave: number;
}

function withoutRecord(node: Node): Node {
  const { [MOVE_ANNOTATION]: _, ...annotations } = node.annotations;
  return { ...node, annotations };
}

/** Carries decisions out on a snapshot, as if every node booted and every pod went where it was meant to. */
export class Rehearsal {
  snapshot: Snapshot;
  /** By node name. No name is used twice. */
  readonly launches = new Map<string, Launch>();
  readonly departures = new Map<string, Departure>();
  readonly scalings: Scaling[] = [];
  peakNodes: number;
  evictions = 0;
  waves = 0;
  readonly #usedNames: Set<string>;
  readonly #counters = new Map<string, number>();
  #moves = 0;

  constructor(start: Snapshot) {
    this.snapshot = start;
    this.peakNodes = start.nodes.length;
    this.#usedNames = new Set(start.nodes.map(({ name }) => name));
  }

  /** Gives whether anything changed. */
  play({ provisioning, disruption }: Decision): boolean {
    const before = this.snapshot;
    const { records, places } = underWay(before);
    const { launches, placements, scalings } = provisioning;
    const idle = disruption.moves.length + records.length + launches.length + placements.length + scalings.length === 0;
    const shrinking = idle ? scaleIn(before) : [];
    if (disruption.moves.length + shrinking.length > 0 || records.some(({ victims }) => victims.length > 0))
      this.waves++;
    for (const { victims, reason } of records) {
      for (const { name } of victims) this.#depart(name, { reason, message: "Its removal is under way." });
    }
    this.#scale([...scalings, ...shrinking]);
    const provisioned = { launches: this.#named(launches), placements: [...places.values(), ...placements] };
    const moves = disruption.moves.map((move) => this.#start(move));
    const leaving = before.nodes.filter(({ name, phase }) => phase === "Deleting" || this.departures.has(name));
    const gone = new Set(leaving.map(({ name }) => name));
    this.#arrive([provisioned, ...moves], gone);
    const drainedFirst = moves.filter(({ order }) => order === "DrainFirst");
    const reused = sumOf(drainedFirst, (move) => Math.min(move.launches.length, move.victims.length));
    this.peakNodes = Math.max(this.peakNodes, this.snapshot.nodes.length - reused);
    this.evictions += sumOf(leaving, (node) => (this.departures.has(node.name) ? podsToMove(node).length : 0));
    for (const move of moves) this.#record(move);
    this.#finish(gone);
    return this.snapshot !== before;
  }

  /** Moves that cannot go on are undone, as at their deadline. */
  abandonMoves(): boolean {
    const recorded = this.snapshot.nodes.filter(movePartOf);
    this.snapshot = withNodes(this.snapshot, new Set(recorded.map(({ name }) => name)), withoutRecord);
    return recorded.length > 0;
  }

  /** Lets the youth of the nodes that it launched pass, without moving the clock past anything else. */
  ageLaunches(): boolean {
    const createdAtMillis = this.snapshot.nowMillis - YOUTH_MILLIS;
    const young = this.snapshot.nodes.filter(
      (node) => this.launches.has(node.name) && node.createdAtMillis > createdAtMillis,
    );
    const names = new Set(young.map(({ name }) => name));
    this.snapshot = withNodes(this.snapshot, names, (node) => ({ ...node, createdAtMillis }));
    return names.size > 0;
  }

  #named(launches: readonly Launch[]): Launch[] {
    return launches.map((launch) => {
      let name: string;
      do {
        const number = (this.#counters.get(launch.nodePool) ?? 0) + 1;
        this.#counters.set(launch.nodePool, number);
        name = `${launch.nodePool}-${number}`;
      } while (this.#usedNames.has(name));
      this.#usedNames.add(name);
      const named = { ...launch, name };
      this.launches.set(name, named);
      return named;
    });
  }

  #start(given: Move): Move {
    const move = { ...given, launches: this.#named(given.launches) };
    const launches = move.launches.map(({ name }) => name);
    for (const name of move.victims) this.#depart(name, move, launches);
    return move;
  }

  #depart(name: string, move: Departure["move"], launches: readonly string[] = []): void {
    this.departures.set(name, { move, launches, wave: this.waves });
  }

  #scale(steps: readonly Scaling[]): void {
    this.scalings.push(...steps);
    this.snapshot = withScalings(this.snapshot, steps);
    for (const { removes, message } of steps) {
      for (const { node, failed, placements } of removes) {
        const reason = placements.length > 0 ? "Underutilized" : "Empty";
        this.#depart(node, { reason: failed ? "Unhealthy" : reason, message });
      }
    }
  }

  /** The pods of later waves stay where they are. Where a pod has two places, the later plan knew more. */
  #arrive(plans: readonly Arrivals[], gone: ReadonlySet<string>): void {
    const goesNow = ({ nodeName }: Pod): boolean => nodeName === undefined || gone.has(nodeName);
    const launches = plans
      .flatMap((plan) => plan.launches)
      .map((each) => ({ ...each, pods: each.pods.filter(goesNow) }));
    const names = new Set(this.snapshot.nodes.map(({ name }) => name));
    const due = plans.flatMap((plan) => plan.placements).filter(({ pod, node }) => goesNow(pod) && names.has(node));
    const placements = [...new Map(due.map((each) => [each.pod.id, each])).values()];
    this.snapshot = withArrivals(this.snapshot, { launches, placements });
  }

  /** Only a move with waves to come needs its record. */
  #record(move: Move): void {
    if (move.laterVictims.length === 0) return;
    const earlier = movesUnderWay(this.snapshot.nodes).find(({ id }) => id === move.continues);
    const values = recordMove(move, {
      id: move.continues ?? `move-${++this.#moves}`,
      startedAtMillis: Number.MAX_SAFE_INTEGER,
      deadlineMillis: Number.MAX_SAFE_INTEGER,
      replacements: [...(earlier?.replacements ?? []), ...move.launches.map(({ name }) => name)],
    });
    this.snapshot = withNodes(this.snapshot, new Set(values.keys()), (node) => ({
      ...node,
      annotations: { ...node.annotations, [MOVE_ANNOTATION]: values.get(node.name) ?? "" },
    }));
  }

  #finish(gone: ReadonlySet<string>): void {
    const { nodes, pending, nowMillis } = this.snapshot;
    const displaced = nodes
      .filter(({ name }) => gone.has(name))
      .flatMap((node) => [...podsToMove(node), ...node.expectedPods]);
    const staying = nodes.filter(({ name }) => !gone.has(name));
    const unfinished = new Set(
      staying.map(movePartOf).flatMap((part) => (part?.role === "LaterVictim" ? [part.id] : [])),
    );
    const finished = staying.map((node) => {
      const part = movePartOf(node);
      return this.#booted(part && !unfinished.has(part.id) ? withoutRecord(node) : node);
    });
    if (finished.length === nodes.length && finished.every((node, index) => node === nodes[index])) return;
    const homeless = displaced.map((pod) => ({
      ...pod,
      nodeName: undefined,
      ready: false,
      terminating: false,
      createdAtMillis: nowMillis,
    }));
    this.snapshot = withoutLeavingTaints({ ...this.snapshot, nodes: finished, pending: [...pending, ...homeless] });
  }

  #booted(node: Node): Node {
    if (node.phase !== "Starting" && !node.steered && node.expectedPods.length === 0) return node;
    const { nowMillis, daemonSets } = this.snapshot;
    const running = new Set(node.pods.map((pod) => `${pod.namespace}/${pod.owner?.name}`));
    const awaited = node.phase === "Starting" || node.steered ? daemonSetsOn(daemonSets, node) : [];
    const daemons = awaited
      .filter(({ id }) => !running.has(id))
      .map(({ id, pod }) => ({
        ...pod,
        id: `${id}-${node.name}`,
        owner: { kind: "DaemonSet", name: id.slice(id.indexOf("/") + 1) },
      }));
    const arrived = [...node.expectedPods, ...daemons].map((pod) => ({
      ...pod,
      ...{ nodeName: node.name, terminating: false, createdAtMillis: nowMillis, startedAtMillis: nowMillis },
      // A pod that was running and unready is taken to stay so.
      ready: pod.ready || pod.nodeName === undefined,
    }));
    const pods = [...node.pods, ...arrived];
    const launch = this.launches.get(node.name);
    return {
      ...node,
      ...{ pods, expectedPods: [], requested: requestsOf(pods), steered: false, lastPodEventMillis: nowMillis },
      ...(node.phase === "Starting" && { phase: "Ready", registered: true, conditions: new Map() }),
      // What settling launches does not expire, or waiting for one thing could start another for ever.
      ...(launch && {
        capacity: launch.instanceType.capacity,
        claim: { name: node.name, expireAfterMillis: Infinity, conditions: new Map() },
      }),
    };
  }
}
