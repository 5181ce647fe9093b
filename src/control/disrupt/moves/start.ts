import type { Move } from "../../../model/move.ts";
import { MOVE_ANNOTATION, movesUnderWay, recordMove } from "../../../model/move-record.ts";
import type { Node } from "../../../model/node.ts";
import { randomSuffix } from "../../../runtime/random.ts";
import { concurrently } from "../../concurrently.ts";
import type { Context } from "../../context.ts";
import { launch, newClaimName } from "../../launch.ts";
import { isLive } from "../../ownership.ts";
import { removeClaim } from "../remove.ts";
import { bringDeadlineForward } from "../terminate/deadline.ts";
import { announce, CONCURRENT_WRITES, claimOf, WAVE_MILLIS, writeParts } from "./members.ts";
import { countDecision, metricName } from "./report.ts";

/** Records a move on its nodes and launches its replacements. False where a limit had no slots for them. */
export async function startMove(context: Context, nodes: readonly Node[], move: Move): Promise<boolean> {
  const names = new Set([...move.victims, ...move.laterVictims]);
  const members = nodes.filter(({ name }) => names.has(name));
  if (move.order === "Forced") {
    await concurrently(members, CONCURRENT_WRITES, (node) => force(context, node, move));
    return true;
  }

  const now = context.clock.nowMillis();
  const earlier = movesUnderWay(nodes).find(({ id }) => id === move.continues);
  const claimNames = move.launches.map(({ nodePool }) => newClaimName(context, nodePool));
  const id = earlier?.id ?? randomSuffix(context.random, 10);
  const parts = recordMove(
    { ...move, savingPerHour: earlier?.savingPerHour ?? move.savingPerHour },
    {
      id,
      startedAtMillis: earlier?.startedAtMillis ?? now,
      deadlineMillis: now + WAVE_MILLIS,
      replacements: [...(earlier?.replacements ?? []), ...claimNames],
    },
  );
  // The victims come first: after a crash they name replacements that do not exist, which undoes the move.
  const dropped = earlier?.laterVictims.filter(({ name }) => !names.has(name)) ?? [];
  const record = (): Promise<void> =>
    writeParts(context, [...members, ...dropped], ({ name }) => parts.get(name) ?? null);

  if (move.order === "DrainFirst" || move.launches.length === 0) await record();
  else {
    const created = await launch(context, move.launches, {
      reason: metricName(move.reason),
      replacement: true,
      allOrNothing: true,
      names: claimNames,
      beforeCreate: record,
      annotations: (planned, given) => ({ [MOVE_ANNOTATION]: parts.get(given.get(planned.name) ?? "") ?? "" }),
    });
    if (created.size === 0) return false;
    const message = `Launched to replace ${[...names].join(", ")}: ${move.reason}`;
    for (const claim of created.values()) context.events.record(claim, "Normal", "DisruptionLaunching", message);
  }

  const { reason, order, victims, laterVictims, savingPerHour } = move;
  const fields = { move: id, reason, order, victims, laterVictims, replacements: claimNames, savingPerHour };
  context.log.info({ ...fields, why: move.message }, earlier ? "starting the next wave of a move" : "starting a move");
  if (!earlier) countDecision(context, move);
  for (const node of members)
    if (victims.includes(node.name)) announce(context, node, "DisruptionCandidate", move.message);
  return true;
}

/** Nothing is waited for. The provisioner buys room for the pods as soon as their node is being deleted. */
async function force(context: Context, node: Node, { reason, message }: Move): Promise<void> {
  let claim = claimOf(context, node);
  if (claim && reason === "Unhealthy") claim = await bringDeadlineForward(context, claim, context.clock.nowMillis());
  if (!isLive(claim)) return;
  await removeClaim(context, claim, { reason, metric: metricName(reason), event: "DisruptionTerminating", message });
}
