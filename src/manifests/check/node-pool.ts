import { Cron } from "croner";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { groupOf } from "../../api/kind.ts";
import { CAPACITY_TYPE_LABEL } from "../../api/names.ts";
import type { NodePoolObject } from "../../api/node-pool.ts";
import { labelKey, NOT_A_LABEL_KEY } from "../../api/schema/fields.ts";
import type { FieldProblem } from "../input-error.ts";

const CAPACITY_TYPES = ["on-demand", "spot", "reserved"];
const TEMPLATE_SPEC = ["spec", "template", "spec"];

function isSchedule(schedule: string): boolean {
  try {
    new Cron(schedule, { mode: "5-part" });
    return true;
  } catch {
    return false;
  }
}

function* scheduleProblems({ spec }: NodePoolObject): Iterable<FieldProblem> {
  for (const [index, { schedule }] of (spec.disruption?.budgets ?? []).entries()) {
    if (schedule === undefined || schedule.startsWith("@") || isSchedule(schedule)) continue;
    yield {
      path: ["spec", "disruption", "budgets", index, "schedule"],
      message: `${JSON.stringify(schedule)} is not a cron schedule`,
      fix: 'Write minute, hour, day, month and weekday, in UTC, such as "0 9 * * mon-fri".',
    };
  }
}

function* taintProblems({ spec }: NodePoolObject): Iterable<FieldProblem> {
  const seen = new Set<string>();
  for (const list of ["taints", "startupTaints"] as const) {
    for (const [index, { key, effect }] of (spec.template.spec[list] ?? []).entries()) {
      const taint = `${key}:${effect}`;
      if (seen.has(taint)) yield { path: [...TEMPLATE_SPEC, list, index], message: `repeats the taint ${taint}` };
      seen.add(taint);
    }
  }
}

function* labelProblems({ spec: { template } }: NodePoolObject): Iterable<FieldProblem> {
  for (const key of Object.keys(template.metadata?.labels ?? {})) {
    if (labelKey.safeParse(key).success) continue;
    yield { path: ["spec", "template", "metadata", "labels", key], message: NOT_A_LABEL_KEY };
  }
  for (const [index, { key, operator, values = [] }] of template.spec.requirements.entries()) {
    if (key !== CAPACITY_TYPE_LABEL || operator !== "In" || values.some((v) => CAPACITY_TYPES.includes(v))) continue;
    const message = `names no capacity type: they are ${CAPACITY_TYPES.join(", ")}`;
    yield { path: [...TEMPLATE_SPEC, "requirements", index, "values"], message };
  }
}

/** One of Karpenter's own examples has a version in its class's group, and people copy it. What it means is plain. */
export function mendClassGroup(pool: NodePoolObject): FieldProblem[] {
  // The pool is not checked yet.
  const ref = (pool as Partial<NodePoolObject>).spec?.template?.spec?.nodeClassRef;
  if (ref?.group !== EC2_NODE_CLASSES.apiVersion) return [];
  ref.group = groupOf(ref.group);
  const message = `is taken as ${ref.group}. Leave out the version, or an API server will refuse it.`;
  return [{ path: [...TEMPLATE_SPEC, "nodeClassRef", "group"], message }];
}

/** What the API server accepts in a NodePool, but leaves it unable to work. */
export function nodePoolProblems(pool: NodePoolObject): FieldProblem[] {
  return [...labelProblems(pool), ...taintProblems(pool), ...scheduleProblems(pool)];
}
