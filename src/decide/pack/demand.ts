import type { NodeTerm, Pod } from "../../model/pod.ts";
import type { Constraint } from "./checks.ts";
import type { NodeRules } from "./node-rules.ts";
import { cellOf, type Seat, type Tally } from "./tally.ts";
import type { Vector } from "./vector.ts";

/** Something that a pod would like. It binds as a rule until the pod can run in no other way. */
export interface Preference {
  /** For people. Left out where it is another pod's preference that this one gives way to. */
  readonly description?: string;
  readonly nodeTerm?: NodeTerm;
  readonly constraint?: Constraint;
  readonly softTaints?: true;
}

/** A class of pods that schedule alike. The packer works on counts, and pods get their names back at the end. */
export interface Demand {
  readonly pods: Pod[];
  readonly sample: Pod;
  /** How many have no place yet. */
  left: number;
  readonly requests: Vector;
  /** One number for all its requests, to tell larger pods from smaller. */
  readonly size: number;
  readonly rules: NodeRules;
  /** The tallies that count these pods. */
  readonly tallies: readonly Tally[];
  readonly required: readonly Constraint[];
  /** The most important first. */
  readonly preferences: readonly Preference[];
  readonly dropped: readonly Preference[];
  /** The required ones, and those of `preferences`. */
  readonly constraints: readonly Constraint[];
}

/** Records that pods of a class took a seat or, with a negative count, left it. */
export function seatPods(demand: Demand, seat: Seat, count: number): void {
  demand.left -= count;
  for (const tally of demand.tallies) {
    const cell = cellOf(tally, seat);
    if (!cell) continue;
    cell.count += count;
    tally.total += count;
  }
  for (const { check, self } of demand.constraints) {
    if (check.kind !== "Spread" || !self) continue;
    check.waiting -= count;
    const cell = cellOf(check.tally, seat);
    if (cell) cell.planned += count;
  }
}

export function isWaiting(demand: Demand): boolean {
  return demand.left > 0;
}

/** No rule toward other pods bears on it. */
export function isPlain({ constraints, tallies }: Demand): boolean {
  return constraints.length === 0 && tallies.length === 0;
}

export function followsOthers(demand: Demand): boolean {
  return demand.constraints.some(({ check }) => check.kind === "Near");
}
