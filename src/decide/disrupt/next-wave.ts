import type { MoveRecord } from "../../model/move-record.ts";
import type { Node } from "../../model/node.ts";
import type { Placement } from "../../model/schedule.ts";
import { drainHold, poolOf } from "./eligibility.ts";
import { counted } from "./hold.ts";
import { type Candidate, namesOf, nodesOf, type Pass } from "./pass.ts";
import { podsToMove } from "./pods.ts";
import { homelessHold, isHome, rehome, savingOf } from "./rehome.ts";
import { recoveringIn } from "./under-way.ts";

const ALTHOUGH = "a move that is under way is to remove it";

/** A wave starts once the one before it has begun to drain, and all that replaces them is ready. */
function mayGoOn({ victims, launched, deadlineMillis }: MoveRecord, nowMillis: number): boolean {
  const waitsForDrain = victims.some(({ phase }) => phase !== "Deleting");
  return nowMillis < deadlineMillis && !waitsForDrain && launched.every(({ phase }) => phase !== "Starting");
}

function startWave(
  pass: Pass,
  record: MoveRecord,
  wave: readonly Candidate[],
  places: ReadonlyMap<string, Placement>,
): void {
  const victims = nodesOf(wave);
  const pods = victims.flatMap(podsToMove);
  const own = new Set(record.launched.map(({ name }) => name));
  const canReceive = (node: Node): boolean => (own.has(node.name) ? node.phase === "Ready" : isHome(pass, node));
  // Pods that came after the plan was made, or whose place was taken.
  const rest = rehome(pass, { victims, pods: pods.filter(({ id }) => !places.has(id)), canReceive });
  const [homeless] = rest.unschedulable;
  const loses = rest.launches.length > 0 && savingOf(pass.actual.settings, victims, rest.launches) <= 0;
  if (homeless || loses) {
    const problem = "pods that came after the plan was made would need new nodes that cost as much";
    for (const node of victims)
      pass.keep(node, homeless ? homelessHold(homeless) : { reason: "NoSaving", problem }, ALTHOUGH);
    return;
  }
  const later = record.laterVictims.filter((node) => !victims.includes(node) && node.phase !== "Deleting");
  pass.accept(
    [
      {
        ...{ continues: record.id, reason: record.reason, order: "LaunchFirst", savingPerHour: record.savingPerHour },
        ...{ victims: namesOf(wave), laterVictims: later.map(({ name }) => name), launches: rest.launches },
        placements: [
          ...[...victims, ...later].flatMap(podsToMove).flatMap(({ id }) => places.get(id) ?? []),
          ...rest.placements,
        ],
        message: `The next wave of a move drains ${counted(wave.length, "node")}, and leaves ${later.length} for later.`,
      },
    ],
    [rest],
  );
}

/** Moves that are under way have the first call on the budgets: their replacements are being paid for. */
export function continueMoves(pass: Pass, places: ReadonlyMap<string, Placement>): void {
  const { actual } = pass;
  const recovering = recoveringIn(pass.records);
  for (const record of pass.records) {
    pass.revisitAt(record.deadlineMillis);
    if (!mayGoOn(record, actual.nowMillis)) continue;
    const free = record.laterVictims.flatMap((node) => {
      const pool = poolOf(actual, node);
      if (!pool || node.phase !== "Ready" || pass.isTaken(node.name) || pass.heldBy(node.name)) return [];
      const hold = drainHold(actual, node, record.reason, { recovering }) ?? pass.restHold(node, record.reason);
      if (hold) pass.keep(node, hold, ALTHOUGH);
      return hold ? [] : [{ node, pool }];
    });
    const [wave] = pass.withinBudgets(free, record.reason);
    if (wave.length > 0) startWave(pass, record, wave, places);
  }
}
