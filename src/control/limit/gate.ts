import type { NodeClaimObject } from "../../api/node-claim.ts";
import type { Labels } from "../../model/requirements.ts";
import type { Resources } from "../../model/resources.ts";

export interface SlotRequest {
  /** The name that its NodeClaim will have, or the name of the placeholder for a machine pool's next replica. */
  readonly name: string;
  readonly labels: Labels;
  /** The most that any of its choices has, per resource. */
  readonly capacity: Resources;
  /** It replaces a node, so it may use a slot that is kept for that. */
  readonly replacement: boolean;
  /**
   * A NodeClaim whose instance and Node are gone, and whose slot this takes over. Reserve before dropping that
   * claim's finalizer, and create the new claim after, so that nothing else gets the slot in between.
   */
  readonly replaces?: string;
}

/** Every machine that Tenon adds passes through here first. */
export interface Gate {
  /**
   * Takes slots, in order, for as many as every limit allows, and gives their names. With `allOrNothing`, for all or
   * none. A slot counts from now on, shows in snapshots as a node that takes no pods, and passes to the NodeClaim of
   * its name. Rejects where the slots could not be recorded: create nothing then.
   */
  reserve(requests: readonly SlotRequest[], options?: { allOrNothing?: boolean }): Promise<ReadonlySet<string>>;
  /** Gives back slots whose NodeClaims the API server refused for certain. After a lost reply, do not call it. */
  release(names: readonly string[]): Promise<void>;
  /**
   * Asked before each call to `Cloud.launch`. True where the NodeClaim holds a slot or there is one to give it, as for
   * one that a person or a former leader made. Where it is false, launch nothing and delete the NodeClaim.
   * Rejects where it cannot tell yet.
   */
  admit(claim: NodeClaimObject): Promise<boolean>;
  /** Says that a NodeClaim's instance is known to be gone, or never started. Call it before the finalizer goes. */
  ended(claimName: string): void;
}
