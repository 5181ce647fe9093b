/** A call from a process to the API server or the cloud. */
export interface Call {
  /** From 1, within its process. */
  readonly index: number;
  readonly target: "api" | "cloud";
  /** Such as `patch` or `launch`. */
  readonly method: string;
  /** Such as `NodeClaim`; empty for the cloud. */
  readonly kind: string;
  /** The object's or the NodeClaim's name, or a provider ID. */
  readonly name: string;
  readonly writes: boolean;
  readonly args: readonly unknown[];
}

/**
 * `Error`: refused without effect. `LostReply`: takes effect, then fails. `CrashBefore` and `CrashAfter`: the process
 * is killed around the effect. `Stall`: the whole process stops for `stallMillis`, and the call goes out afterwards.
 * An Error object is thrown as it is, without effect.
 */
export type Fault = "Error" | "LostReply" | "CrashBefore" | "CrashAfter" | "Stall" | Error;

/** Rates are chances per call, drawn from the process's seed. */
export interface Faults {
  readonly errorRate?: number;
  readonly lostReplyRate?: number;
  readonly crashRate?: number;
  readonly stallRate?: number;
  /** Default 60 s. */
  readonly stallMillis?: number;
  /** A call takes up to this long to arrive, and its reply again, so that calls overtake each other. */
  readonly latencyMillis?: number;
  /** Each watch event is late by up to this. One watch keeps its order. */
  readonly watchLagMillis?: number;
  /** The chance per event that its watch breaks instead. Half of those have expired, which forces a new list. */
  readonly watchBreakRate?: number;
  /** Picks the fault of a call, ahead of the rates. */
  readonly inject?: (call: Call) => Fault | undefined;
}

export function drawFault(faults: Faults, call: Call, random: () => number): Fault | undefined {
  const injected = faults.inject?.(call);
  if (injected) return injected;
  const happens = (rate: number | undefined): boolean => rate !== undefined && random() < rate;
  if (happens(faults.crashRate)) return random() < 0.5 ? "CrashBefore" : "CrashAfter";
  if (happens(faults.stallRate)) return "Stall";
  if (happens(faults.errorRate)) return "Error";
  return happens(faults.lostReplyRate) ? "LostReply" : undefined;
}
