import type { Schedule } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { type Demand, isWaiting } from "./demand.ts";
import { problemOf, type ScheduleRequest } from "./problem.ts";
import { resultOf } from "./result.ts";
import { type Problem, Solver } from "./solver.ts";

/** What a caller adds to the plain solve. */
export interface Steps {
  /** Runs on the empty board. */
  readonly before?: (problem: Problem) => void;
  /** Runs once every pod has had its turn. */
  readonly after?: (solver: Solver, problem: Problem) => void;
}

/** More priorities than this are served in bands, the lowest ones together. */
const MOST_BANDS = 16;

function priorityOf(demand: Demand): number {
  return demand.sample.shape.priority;
}

/** Whether a pod waits that a budget holds back, while a pod of lower priority got a new node. */
function invertsPriority({ board, demands }: Problem): boolean {
  let lowest = Number.POSITIVE_INFINITY;
  for (const { takes } of board.launches)
    for (const demand of takes.keys()) lowest = Math.min(lowest, priorityOf(demand));
  return demands.some(
    (demand) =>
      isWaiting(demand) &&
      priorityOf(demand) > lowest &&
      [...board.sitesFor(demand)].some((site) =>
        site.frontier.some(({ choice }) => board.ledger.shortfall(site, choice)),
      ),
  );
}

function bandsOf(demands: readonly Demand[]): Demand[][] {
  const priorities = [...new Set(demands.map(priorityOf))].sort((a, b) => b - a);
  const bandOf = (demand: Demand): number => Math.min(MOST_BANDS - 1, priorities.indexOf(priorityOf(demand)));
  return priorities.slice(0, MOST_BANDS).map((_, band) => demands.filter((demand) => bandOf(demand) === band));
}

export function solve(snapshot: Snapshot, request: ScheduleRequest, steps: Steps = {}): Schedule {
  const attempt = (split: (demands: Demand[]) => Demand[][]): Problem => {
    const problem = problemOf(snapshot, request);
    const solver = new Solver(problem);
    steps.before?.(problem);
    const turns = split([...problem.demands]);
    for (const demands of turns) solver.serve(demands);
    // A pod may have waited for one of lower priority to be beside.
    if (turns.length > 1) solver.serve(problem.demands.filter(isWaiting));
    steps.after?.(solver, problem);
    return problem;
  };
  // Packing all priorities together is cheaper, and does no harm unless a limit is reached.
  const together = attempt((demands) => [demands]);
  return resultOf(invertsPriority(together) ? attempt(bandsOf) : together, request.pods);
}
