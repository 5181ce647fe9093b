import { Cron } from "croner";
import { DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS } from "../../api/core/kinds.ts";
import { type KubeObject, keyOf } from "../../api/core/meta.ts";
import { isKind, type Kind } from "../../api/kind.ts";
import { closestWord } from "../../api/schema/spelling.ts";
import type { FieldPath } from "../../manifests/input-error.ts";
import { CRON_JOBS, type CronJobObject, describeObject, JOBS, type JobObject, ofKind } from "../../manifests/kinds.ts";
import type { InstanceType } from "../../model/offering.ts";
import { messageOf } from "../../runtime/log.ts";
import { seededRandom } from "../../runtime/random.ts";
import type { Action, Change, Target } from "./scenario.ts";
import { ACTION_NAMES, DAY_MILLIS, type ScenarioSpec } from "./schema.ts";

export interface Setting {
  readonly objects: readonly KubeObject[];
  readonly instanceTypes: readonly InstanceType[];
  readonly startMillis: number;
  readonly durationMillis: number;
  readonly seed: number;
  readonly warnings: string[];
  /** Reports a fault in the scenario, at a path below its `spec`. */
  refuse(path: FieldPath, message: string, fix?: string): undefined;
}

const SCALABLE = [DEPLOYMENTS, STATEFUL_SETS, REPLICA_SETS];
const ASSUMED_RUN_MILLIS = 10 * 60_000;
const MOST_REPEATS = 200_000;
const TOO_OFTEN = `repeats more than ${MOST_REPEATS.toLocaleString("en-US")} times in this scenario`;

/** What curves, jobs and events do, one change at a time. */
export function changesOf(spec: ScenarioSpec, setting: Setting): Change[] {
  return [
    ...spec.curves.flatMap((curve, index) => curveChanges(curve, ["curves", index], setting)),
    ...jobChanges(spec.jobs, setting),
    ...spec.events.flatMap(({ at, ...event }, index): Change[] => {
      const action = actionOf(event, ["events", index], setting);
      if (at >= setting.durationMillis)
        setting.warnings.push(`spec.events[${index}] comes after the end, so it never happens.`);
      return action ? [{ ...action, atMillis: at }] : [];
    }),
  ];
}

/** By `name`, `namespace/name` or `Kind/namespace/name`. */
function findWorkload(name: string, kinds: readonly Kind[], path: FieldPath, setting: Setting): KubeObject | undefined {
  const candidates = kinds.flatMap((kind) => ofKind(kind, setting.objects));
  const namesOf = (object: KubeObject): string[] => [
    object.metadata.name,
    keyOf(object.metadata),
    describeObject(object),
  ];
  const found = candidates.filter((object) => namesOf(object).includes(name));
  if (found.length === 1) return found[0];
  const field = [...path, "workload"];
  if (found.length > 1)
    return setting.refuse(field, `"${name}" is ambiguous`, `Write ${found.map(describeObject).join(" or ")}.`);
  const meant = closestWord(name, candidates.flatMap(namesOf));
  const message = `the manifests have no ${kinds.map(({ kind }) => kind).join(" or ")} "${name}"`;
  return setting.refuse(field, message, meant && `Did you mean ${meant}?`);
}

function findTarget(name: string, path: FieldPath, setting: Setting): Target | undefined {
  const object = findWorkload(name, SCALABLE, path, setting);
  const kind = object && SCALABLE.find((each) => isKind(each, object));
  return kind && { kind, ref: { namespace: object.metadata.namespace, name: object.metadata.name } };
}

function curveChanges(curve: ScenarioSpec["curves"][number], path: FieldPath, setting: Setting): Change[] {
  const { replicas: points, step, noise, weekend } = curve;
  const target = findTarget(curve.workload, path, setting);
  if (!target) return [];
  if (setting.durationMillis / step > MOST_REPEATS) return setting.refuse([...path, "step"], TOO_OFTEN) ?? [];
  const random = seededRandom(`curve ${setting.seed} ${keyOf(target.ref)}`);
  const changes: (Change & { replicas: number })[] = [];
  for (let atMillis = 0; atMillis < setting.durationMillis; atMillis += step) {
    const now = setting.startMillis + atMillis;
    const position = ((now % DAY_MILLIS) / DAY_MILLIS) * points.length;
    const [from = 0, to = points[0] ?? 0] = points.slice(Math.floor(position));
    const level = (from + (to - from) * (position % 1)) * (new Date(now).getUTCDay() % 6 === 0 ? weekend : 1);
    const replicas = Math.round(level * (1 + noise * (2 * random() - 1)));
    if (replicas !== changes.at(-1)?.replicas) changes.push({ kind: "Scale", atMillis, target, replicas });
  }
  return changes;
}

/** Every Job and CronJob runs, whether the scenario names it or not. */
function jobChanges(entries: ScenarioSpec["jobs"], setting: Setting): Change[] {
  const named = entries.map((entry, index) => {
    const path = ["jobs", index];
    return { ...entry, path, job: findWorkload(entry.workload, [JOBS, CRON_JOBS], path, setting) };
  });
  const others = [...ofKind(JOBS, setting.objects), ...ofKind(CRON_JOBS, setting.objects)]
    .filter((job) => !named.some((entry) => entry.job === job))
    .map((job) => ({ job, path: undefined, schedule: undefined, runsFor: ASSUMED_RUN_MILLIS }));
  if (others.length > 0) {
    const names =
      others
        .slice(0, 3)
        .map(({ job }) => describeObject(job))
        .join(", ") + (others.length > 3 ? " and others" : "");
    setting.warnings.push(
      `The pods of ${names} are taken to run for 10 minutes. Say how long under spec.jobs in a scenario.`,
    );
  }
  return [...named, ...others].flatMap(({ job, path, schedule, runsFor }): Change[] => {
    if (!job) return [];
    const { spec: own } = job as KubeObject & {
      spec: { schedule?: string; timeZone?: string; concurrencyPolicy?: string; suspend?: boolean };
    };
    if (own.suspend && !schedule) return [];
    const spec = isKind(CRON_JOBS, job) ? (job as CronJobObject).spec.jobTemplate.spec : (job as JobObject).spec;
    const ref = { namespace: job.metadata.namespace, name: job.metadata.name };
    const run = {
      ref,
      spec: { ...spec, suspend: false },
      runsForMillis: runsFor,
      exclusive: (own.concurrencyPolicy ?? "Allow") !== "Allow",
    };
    try {
      return firings(schedule ?? own.schedule, own.timeZone, setting).map((atMillis) => ({
        kind: "RunJob",
        atMillis,
        run,
      }));
    } catch (error) {
      if (path && schedule)
        setting.refuse(
          [...path, "schedule"],
          `"${schedule}" cannot be used: ${messageOf(error)}`,
          'Write five cron fields, such as "0 2 * * *".',
        );
      else
        setting.warnings.push(`${describeObject(job)} never runs: its schedule cannot be used (${messageOf(error)}).`);
      return [];
    }
  });
}

function firings(
  schedule: string | undefined,
  timezone: string | undefined,
  { startMillis, durationMillis }: Setting,
): number[] {
  if (!schedule) return [0];
  const cron = new Cron(schedule, timezone ? { timezone } : { utcOffset: 0 });
  const times: number[] = [];
  for (
    let next = cron.nextRun(new Date(startMillis - 1000));
    next && next.getTime() < startMillis + durationMillis;
    next = cron.nextRun(next)
  ) {
    if (times.push(next.getTime() - startMillis) > MOST_REPEATS) throw new RangeError(`it ${TOO_OFTEN}`);
  }
  return times;
}

/** Refuses a zone or an instance type that the catalog does not have: an event about it would silently do nothing. */
export function checkOffered(given: { zone?: string; instanceType?: string }, path: FieldPath, setting: Setting): void {
  const { zone, instanceType } = given;
  const names = setting.instanceTypes.map(({ name }) => name);
  if (instanceType && !names.includes(instanceType)) {
    const meant = closestWord(instanceType, names);
    setting.refuse(
      [...path, "instanceType"],
      `"${instanceType}" is not in the catalog`,
      meant && `Did you mean ${meant}?`,
    );
  }
  const zones = zonesOf(setting.instanceTypes);
  if (zone && !zones.includes(zone))
    setting.refuse([...path, "zone"], `"${zone}" is not one of ${zones.join(", ")}`, "Add it with --zones.");
}

export function zonesOf(types: readonly InstanceType[]): string[] {
  return [...new Set(types.flatMap(({ offerings }) => offerings.map(({ zone }) => zone)))].sort();
}

function actionOf(
  event: Omit<ScenarioSpec["events"][number], "at">,
  path: FieldPath,
  setting: Setting,
): Action | undefined {
  if (Object.keys(event).length !== 1)
    return setting.refuse(path, `must have exactly one of ${ACTION_NAMES.join(", ")}`);
  const { scale, rollout, interruptSpot, soldOut, bootTime, maxNodes } = event;
  if (scale) {
    const target = findTarget(scale.workload, [...path, "scale"], setting);
    return target && { kind: "Scale", target, replicas: scale.replicas, isEvent: true };
  }
  if (rollout) {
    const target = findTarget(rollout.workload, [...path, "rollout"], setting);
    return target && { kind: "Rollout", target };
  }
  if (interruptSpot) {
    checkOffered(interruptSpot, [...path, "interruptSpot"], setting);
    return { kind: "InterruptSpot", ...interruptSpot };
  }
  if (soldOut) {
    const { for: forMillis = Number.POSITIVE_INFINITY, ...offerings } = soldOut;
    checkOffered(offerings, [...path, "soldOut"], setting);
    return { kind: "SellOut", offerings, forMillis };
  }
  if (bootTime !== undefined) return { kind: "SetBootTime", millis: bootTime };
  return maxNodes === undefined ? { kind: "Upgrade" } : { kind: "SetLimit", maxNodes };
}
