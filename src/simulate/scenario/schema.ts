import * as z from "zod";
import { durationMillis } from "../../api/duration.ts";
import { labelKey, labelValue, nonEmptyString } from "../../api/schema/fields.ts";
import { TAINT_EFFECTS } from "../../manifests/check/common.ts";
import { podSpec, podTemplate } from "../../manifests/check/pod.ts";
import { CellError, readDate } from "./cells.ts";

export const SCENARIO_API_VERSION = "tenon.sh/v1alpha1";
export const SCENARIO_KIND = "Scenario";
export const DAY_MILLIS = 86_400_000;
const MOST_REPLICAS = 100_000;

/** A Go duration, with `d` for days too. */
export function spanMillis(text: string): number | undefined {
  const [, days = "0", rest = ""] = /^(?:(\d+(?:\.\d+)?)d)?(.*)$/.exec(text) ?? [];
  const millis = rest === "" && text !== "" ? 0 : durationMillis(rest);
  return millis === undefined || !Number.isFinite(millis) ? undefined : Math.round(Number(days) * DAY_MILLIS + millis);
}

const NOT_A_SPAN = "is not a duration, such as 90s, 1h30m or 7d";
const span = z
  .union([z.string(), z.number()], NOT_A_SPAN)
  .refine((text) => spanMillis(String(text)) !== undefined, NOT_A_SPAN)
  .transform((text) => spanMillis(String(text)) ?? 0);
const longSpan = span.refine((millis) => millis >= 1000, "must be at least 1s");
/** In milliseconds. A time without an offset is in UTC, so that a scenario means the same on every machine. */
const instant = z.string().transform((text, context) => {
  try {
    return readDate(text.trim(), undefined);
  } catch (error) {
    if (!(error instanceof CellError)) throw error;
    context.issues.push({ code: "custom", input: text, message: "is not a time such as 2026-01-02T15:04:05Z" });
    return z.NEVER;
  }
});
const count = z.int().min(0).max(MOST_REPLICAS);
const dnsLabel = z
  .string()
  .regex(/^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$/, "is not a name of up to 40 small letters, digits and -");

const curve = z.strictObject({
  workload: nonEmptyString,
  /** Evenly spaced over a day, from midnight. */
  replicas: z.array(count).min(1).max(1440),
  step: longSpan.prefault("15m"),
  noise: z.number().min(0).max(1).default(0),
  weekend: z.number().min(0).max(100).default(1),
});

const job = z.strictObject({ workload: nonEmptyString, schedule: nonEmptyString.optional(), runsFor: longSpan });

const column = nonEmptyString;
/** A trace's columns fill in the first container, so a template need not have one. */
function withContainer(spec: unknown = {}): unknown {
  return spec && typeof spec === "object" && !Array.isArray(spec) ? { containers: [{ name: "main" }], ...spec } : spec;
}

const trace = z.strictObject({
  file: nonEmptyString,
  columns: z.strictObject({
    start: column,
    end: column.optional(),
    duration: column.optional(),
    cpu: column,
    memory: column,
    name: column.optional(),
    workload: column.optional(),
    resources: z.record(labelKey, column).default({}),
  }),
  units: z
    .strictObject({
      time: z.enum(["us", "ms", "s", "m", "h", "d"]).optional(),
      cpu: z.enum(["cores", "m"]).default("cores"),
      memory: z.enum(["bytes", "k", "M", "G", "Ki", "Mi", "Gi"]).default("bytes"),
    })
    .prefault({}),
  decimalMark: z.enum([".", ","]).optional(),
  dateOrder: z.enum(["day-first", "month-first"]).optional(),
  namespace: dnsLabel.default("default"),
  template: podTemplate.extend({ spec: z.preprocess(withContainer, podSpec) }).optional(),
});

const actions = {
  scale: z.strictObject({ workload: nonEmptyString, replicas: count }).optional(),
  rollout: z.strictObject({ workload: nonEmptyString }).optional(),
  interruptSpot: z.strictObject({ percent: z.number().min(0).max(100), zone: nonEmptyString.optional() }).optional(),
  soldOut: z
    .strictObject({
      zone: nonEmptyString.optional(),
      instanceType: nonEmptyString.optional(),
      capacityType: z.enum(["spot", "on-demand"]).optional(),
      for: longSpan.optional(),
    })
    .optional(),
  bootTime: span.optional(),
  upgrade: z.literal(true).optional(),
  maxNodes: count.optional(),
};
export const ACTION_NAMES = Object.keys(actions);

const machinePool = z.strictObject({
  name: dnsLabel,
  instanceType: nonEmptyString,
  capacityType: z.enum(["on-demand", "spot"]).default("on-demand"),
  zones: z.array(nonEmptyString).min(1).optional(),
  labels: z.record(labelKey, labelValue).default({}),
  taints: z
    .array(z.strictObject({ key: labelKey, value: labelValue.optional(), effect: z.enum(TAINT_EFFECTS) }))
    .default([]),
  replicas: count.optional(),
  floor: count.optional(),
  min: count.default(0),
  max: count.optional(),
});

export const scenarioSchema = z.strictObject({
  apiVersion: z.literal(SCENARIO_API_VERSION),
  kind: z.literal(SCENARIO_KIND),
  metadata: z.looseObject({ name: nonEmptyString }),
  spec: z
    .strictObject({
      start: instant.optional(),
      duration: longSpan.optional(),
      warmUp: span.optional(),
      seed: z.int().default(1),
      manifests: z.array(nonEmptyString).default([]),
      cloud: z
        .strictObject({
          bootTime: span.prefault("60s"),
          terminationTime: span.prefault("30s"),
          podStartTime: span.prefault("10s"),
          podStopTime: span.prefault("5s"),
          spotLifetime: longSpan.optional(),
        })
        .prefault({}),
      curves: z.array(curve).default([]),
      jobs: z.array(job).default([]),
      traces: z.array(trace).default([]),
      events: z.array(z.strictObject({ at: span, ...actions })).default([]),
      machinePools: z.array(machinePool).default([]),
    })
    .prefault({}),
});

export type ScenarioSpec = z.output<typeof scenarioSchema>["spec"];
export type TraceSpec = ScenarioSpec["traces"][number];
