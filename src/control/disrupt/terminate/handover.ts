import type { NodeClaimObject } from "../../../api/node-claim.ts";
import { heirsOf } from "../../../decide/disrupt/heirs.ts";
import { allowancesOf } from "../../../decide/limit/allowances.ts";
import { schedule } from "../../../decide/schedule.ts";
import type { Allowance } from "../../../model/limit.ts";
import { formatMovePart, MOVE_ANNOTATION, movesUnderWay, placeKey } from "../../../model/move-record.ts";
import type { Context } from "../../context.ts";
import { launch } from "../../launch.ts";
import { WAVE_MILLIS } from "../moves/members.ts";
import { metricName } from "../moves/report.ts";

/** The move has names for only so many nodes, so they must hold all its pods even where more would cost less. */
function atMost(nodes: number): Allowance {
  return { reason: "ClusterLimit", source: "the move", selector: [], limit: { nodes }, remaining: { nodes }, fix: "" };
}

/**
 * Lets go of the NodeClaim of an instance that is gone. Where it was drained first for want of a slot, its replacement
 * takes the slot before that, or any backlog of pending pods would, and the evicted pods would be left without a node.
 */
export async function releaseToReplacement(
  context: Context,
  claim: NodeClaimObject,
  release: () => Promise<void>,
): Promise<void> {
  if (!claim.metadata.annotations?.[MOVE_ANNOTATION]) return release();
  const snapshot = context.view.snapshot();
  const isIts = (node: { claim?: { name: string } }): boolean => node.claim?.name === claim.metadata.name;
  const record = movesUnderWay(snapshot.nodes).find(
    ({ order, victims }) => order === "DrainFirst" && victims.some(isIts),
  );
  const victim = record?.victims.find(isIts);
  const names = record?.replacements.filter((name) => !record.launched.some((node) => node.claim?.name === name)) ?? [];
  if (!record || !victim || names.length === 0) return release();

  // Planned afresh: the drain may have taken hours, and some of the pods may have found other room.
  const without = new Set([victim.name, ...record.laterVictims.map(({ name }) => name)]);
  const limits = allowancesOf(snapshot, { replacement: true, without: new Set([victim.name]) });
  const allowances = [...limits, atMost(names.length)];
  const pods = heirsOf(snapshot, record, names);
  const { launches } = schedule(snapshot, { pods, allowances, without, canReceive: () => false });
  let released = false;
  await launch(context, launches, {
    reason: metricName(record.reason),
    replacement: true,
    replaces: claim.metadata.name,
    names,
    beforeCreate: async () => {
      await release();
      released = true;
    },
    annotations: (planned, given) => {
      const node = given.get(planned.name) ?? planned.name;
      const places = planned.pods.map((pod) => ({ key: placeKey(pod), node, count: 1 }));
      const deadlineMillis = snapshot.nowMillis + WAVE_MILLIS;
      return { [MOVE_ANNOTATION]: formatMovePart({ ...record, role: "Replacement", deadlineMillis, places }) };
    },
  });
  if (!released) await release();
}
