import type { Pod } from "../../model/pod.ts";
import { amountOf, type Resources } from "../../model/resources.ts";
import { attachedVolumes, attachLimitOf } from "../fit/attach-limits.ts";

/** One amount for each of the problem's dimensions. */
export type Vector = Float64Array;

/** What a problem measures: CPU, memory and pods, the other resources that its pods request, then attached volumes. */
export interface Dimensions {
  readonly resources: readonly string[];
  readonly drivers: readonly string[];
}

export const CPU = 0;
export const MEMORY = 1;
export const PODS = 2;
const ALWAYS = ["cpu", "memory", "pods"];
/** Stands for no limit. Infinity would spoil the arithmetic of prices. */
const UNLIMITED_VOLUMES = 1e6;

export function dimensionsOf(pods: readonly Pod[]): Dimensions {
  const resources = new Set<string>();
  const drivers = new Set<string>();
  for (const pod of pods) {
    for (const name in pod.shape.requests) if (!ALWAYS.includes(name)) resources.add(name);
    for (const { driver } of pod.volumes) if (driver !== undefined) drivers.add(driver);
  }
  return { resources: [...ALWAYS, ...[...resources].sort()], drivers: [...drivers].sort() };
}

export function requestVector(dimensions: Dimensions, pod: Pod): Vector {
  const { resources, drivers } = dimensions;
  const vector = zeros(dimensions);
  for (const [at, name] of resources.entries()) vector[at] = amountOf(pod.shape.requests, name);
  if (drivers.length === 0) return vector;
  const attached = attachedVolumes([pod]);
  for (const [at, driver] of drivers.entries()) vector[resources.length + at] = attached.get(driver)?.size ?? 0;
  return vector;
}

/** What a node has left, given its free resources and the pods whose volumes it has attached. */
export function roomVector(
  dimensions: Dimensions,
  free: Resources,
  limits: Resources,
  residents: readonly Pod[],
): Vector {
  const { resources, drivers } = dimensions;
  const vector = zeros(dimensions);
  for (const [at, name] of resources.entries()) vector[at] = Math.max(0, amountOf(free, name));
  if (drivers.length === 0) return vector;
  const attached = attachedVolumes(residents);
  for (const [at, driver] of drivers.entries()) {
    const limit = Math.min(UNLIMITED_VOLUMES, attachLimitOf(limits, driver));
    vector[resources.length + at] = Math.max(0, limit - (attached.get(driver)?.size ?? 0));
  }
  return vector;
}

export function fitsIn(load: Vector, room: Vector): boolean {
  for (let index = 0; index < load.length; index++) if ((load[index] as number) > (room[index] as number)) return false;
  return true;
}

/** How many times `each` fits in `room`, up to `most`. */
export function timesIn(each: Vector, room: Vector, most: number): number {
  let times = most;
  for (let index = 0; index < each.length; index++) {
    const wanted = each[index] as number;
    const free = room[index] as number;
    if (wanted === 0) continue;
    if (wanted > free) return 0;
    if (wanted * times > free) times = Math.floor(free / wanted);
  }
  return times;
}

export function addTo(total: Vector, each: Vector, times: number): void {
  for (let index = 0; index < each.length; index++) (total[index] as number) += (each[index] as number) * times;
}

export function minus(room: Vector, load: Vector): Vector {
  const free = new Float64Array(room.length);
  for (let index = 0; index < room.length; index++) free[index] = (room[index] as number) - (load[index] as number);
  return free;
}

export function dot(a: Vector, b: Vector): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += (a[index] as number) * (b[index] as number);
  return sum;
}

/** Lends one zeroed vector again and again. A long one is allocated outside the heap, which is slow. */
export function scratchVector(): (length: number) => Vector {
  let buffer = new Float64Array(0);
  return (length) => {
    if (buffer.length < length) buffer = new Float64Array(2 * length);
    return buffer.subarray(0, length).fill(0);
  };
}

export function zeros({ resources, drivers }: Dimensions): Vector {
  return new Float64Array(resources.length + drivers.length);
}
