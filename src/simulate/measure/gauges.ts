import type { Sample } from "../result.ts";

const GAUGES = [
  "hourlyCost",
  "nodes",
  "atLimit",
  "runningPods",
  "pendingPods",
  "cpuRequested",
  "cpuAllocatable",
  "memoryRequested",
  "memoryAllocatable",
] as const;
const MOST_SAMPLES = 336;
const INTERVALS_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10_080];

export type Levels = Record<(typeof GAUGES)[number], number>;

interface Interval {
  millis: number;
  readonly areas: Levels;
  readonly peaks: Levels;
  maxNodes: number;
}

function zeros(): Levels {
  return Object.fromEntries(GAUGES.map((name) => [name, 0])) as Levels;
}

/** Levels over time, integrated exactly: nothing is sampled, so nothing short is missed. */
export class Gauges {
  /** Change these only straight after `advanceTo`. */
  readonly levels = zeros();
  maxNodes = Number.POSITIVE_INFINITY;
  readonly #intervalMillis: number;
  readonly #intervals: Interval[] = [];
  #counted = 0;

  constructor(durationMillis: number) {
    const minutes = INTERVALS_MINUTES.find((each) => durationMillis / (each * 60_000) <= MOST_SAMPLES);
    this.#intervalMillis = (minutes ?? 10_080) * 60_000;
  }

  /** `millis` is from the start. Time before that is not counted. */
  advanceTo(millis: number): void {
    const { levels } = this;
    levels.atLimit = Number(levels.nodes >= this.maxNodes);
    while (this.#counted < millis) {
      const index = Math.floor(this.#counted / this.#intervalMillis);
      const span = Math.min(millis, (index + 1) * this.#intervalMillis) - this.#counted;
      const interval = this.#intervals[index] ?? { millis: 0, areas: zeros(), peaks: zeros(), maxNodes: 0 };
      this.#intervals[index] = interval;
      interval.millis += span;
      interval.maxNodes = Math.max(interval.maxNodes, this.maxNodes);
      for (const name of GAUGES) {
        interval.areas[name] += levels[name] * span;
        interval.peaks[name] = Math.max(interval.peaks[name], levels[name]);
      }
      this.#counted += span;
    }
  }

  mean(name: keyof Levels): number {
    return this.#intervals.reduce((sum, { areas }) => sum + areas[name], 0) / (this.#counted || 1);
  }

  peak(name: keyof Levels): number {
    return Math.max(0, ...this.#intervals.map(({ peaks }) => peaks[name]));
  }

  series(): Sample[] {
    return this.#intervals.map(({ millis, areas, peaks, maxNodes }, index) => ({
      atSeconds: (index * this.#intervalMillis) / 1000,
      hourlyCost: rounded(areas.hourlyCost / millis),
      nodes: peaks.nodes,
      ...(Number.isFinite(maxNodes) && { maxNodes }),
      runningPods: peaks.runningPods,
      pendingPods: peaks.pendingPods,
      cpuRequested: Math.round(areas.cpuRequested / millis),
      cpuAllocatable: Math.round(areas.cpuAllocatable / millis),
      memoryRequested: Math.round(areas.memoryRequested / millis),
      memoryAllocatable: Math.round(areas.memoryAllocatable / millis),
    }));
  }
}

/** Drops the noise of adding and subtracting floats, a negative zero included. */
export function rounded(value: number): number {
  return Number(value.toFixed(4)) + 0;
}
