import { dirname, isAbsolute, join } from "node:path";
import { type KubeObject, millisOf } from "../../api/core/meta.ts";
import { problemsOf } from "../../manifests/check/issues.ts";
import { createAdmission } from "../../manifests/complete/admission.ts";
import { demandOf } from "../../manifests/complete/demand.ts";
import { readSources, type Source } from "../../manifests/files.ts";
import { describeField, type FieldProblem, InputError, type Problem } from "../../manifests/input-error.ts";
import { MOST_PODS } from "../../manifests/limits.ts";
import { type Document, documentsOf } from "../../manifests/parse/documents.ts";
import { lineOf } from "../../manifests/parse/lines.ts";
import { type Manifests, parseManifests } from "../../manifests/read.ts";
import type { Platform } from "../../snapshot/platform.ts";
import { changesOf, checkOffered, type Setting, zonesOf } from "./changes.ts";
import { prepareObjects } from "./objects.ts";
import type { Change, MachinePoolShape, Scenario } from "./scenario.ts";
import { DAY_MILLIS, SCENARIO_API_VERSION, SCENARIO_KIND, type ScenarioSpec, scenarioSchema } from "./schema.ts";
import { readTrace, type TracedTask } from "./trace.ts";

/** A platform, and what it makes of the manifests. */
export interface Ground {
  readonly platform: Platform;
  /** With those that its controllers would add, such as the EC2NodeClass of an OpenshiftEC2NodeClass. */
  readonly objects: readonly KubeObject[];
  readonly warnings: readonly string[];
}

export interface ReadOptions {
  /** The zones depend on what the manifests name. */
  platformFor(manifests: Manifests): Platform | Ground;
  readonly seed?: number;
  readonly startMillis?: number;
  readonly durationMillis?: number;
}

/** A Monday. */
const USUAL_START_MILLIS = Date.UTC(2026, 2, 2);
const HOUR_MILLIS = 3_600_000;
const LONGEST_MILLIS = 1100 * DAY_MILLIS;
/** The one simulated scheduler serves every pod, and nothing would ever lift a gate. */
const UNGATED = { schedulerName: undefined, schedulingGates: undefined };
/** A slip in the kind is better reported by the schema than as an unknown object. */
const MEANS_SCENARIO = /kind["']?\s*:\s*["']?scenario\b/i;
const UNNAMED = { apiVersion: SCENARIO_API_VERSION, kind: SCENARIO_KIND, metadata: { name: "steady-demand" } };

/** Reads manifests among which may be one Scenario. Without one, demand stays as the manifests have it for a day. */
export async function readScenario(
  given: readonly Source[],
  options: ReadOptions,
): Promise<{ scenario: Scenario; platform: Platform }> {
  // Documents are cut apart at line feeds.
  const sources = given.map((source) => ({ ...source, text: source.text.replace(/\r(?!\n)/g, "\n") }));
  const document = findScenario(sources);
  const problems: Problem[] = [];
  const { name, spec } = check(document);
  const refuse: Setting["refuse"] = (path, message, fix) => {
    problems.push(located(document, { path: ["spec", ...path], message, fix }));
  };
  const beside = (path: string): string =>
    isAbsolute(path) ? path : join(dirname(document?.piece.source.file ?? "."), path);
  const others = (await readSources(spec.manifests.map(beside))).filter(
    ({ text }) => !sources.some((source) => source.text === text),
  );
  const manifests = parseManifests([...others, ...sources.map((source) => withoutDocument(source, document))]);
  const chosen = options.platformFor(manifests);
  const { platform, ...ground } =
    "platform" in chosen ? chosen : { platform: chosen, objects: manifests.objects, warnings: [] };
  const warnings = [...manifests.warnings, ...ground.warnings];
  const admit = createAdmission(manifests.objects, warnings);
  const objects = prepareObjects(ground.objects, (pod, owner) => ({ ...admit(pod, owner), ...UNGATED }));
  checkSize(objects, manifests);

  const tasks = await readTasks(spec, beside, refuse);
  const durationMillis = options.durationMillis ?? spec.duration ?? lengthOf(tasks);
  if (durationMillis > LONGEST_MILLIS) {
    const days = Math.round(durationMillis / DAY_MILLIS);
    refuse(
      ["duration"],
      `${days} days is more than the limit of three years`,
      "Shorten it, or check the trace's units.time.",
    );
    throw new InputError(...problems);
  }
  const seed = options.seed ?? spec.seed;
  const startMillis = options.startMillis ?? spec.start ?? midnightAfter(objects);
  const instanceTypes = platform.instanceTypes(platform.defaultNodeClass);
  const setting = { objects, instanceTypes, startMillis, durationMillis, seed, warnings, refuse };
  const traced = tasks.map(({ atMillis, ...task }): Change => ({ kind: "RunTask", atMillis, task }));
  const changes = [...changesOf(spec, setting), ...traced].filter(({ atMillis }) => atMillis < durationMillis);
  const machinePools = machinePoolsOf(spec, setting);
  if (problems.length > 0) throw new InputError(...problems);

  const { bootTime, terminationTime, podStartTime, podStopTime, spotLifetime = Number.POSITIVE_INFINITY } = spec.cloud;
  const cloud = {
    bootMillis: bootTime,
    terminationMillis: terminationTime,
    podStartMillis: podStartTime,
    podStopMillis: podStopTime,
  };
  const times = {
    startMillis,
    durationMillis,
    warmUpMillis: spec.warmUp ?? HOUR_MILLIS,
    spotLifetimeMillis: spotLifetime,
  };
  if (objects.length + changes.length === 0) {
    throw new InputError({
      message: "there is nothing to simulate",
      fix: "Give workloads, a cluster dump or a trace.",
    });
  }
  changes.sort((a, b) => a.atMillis - b.atMillis);
  return { platform, scenario: { name, seed, ...times, objects, changes, cloud, machinePools, warnings } };
}

function findScenario(sources: readonly Source[]): Document | undefined {
  // Faults of syntax are reported when the manifests are read.
  const [first, second] = sources
    .filter(({ text }) => MEANS_SCENARIO.test(text))
    .flatMap((source) => documentsOf(source, []))
    .filter(({ value }) => MEANS_SCENARIO.test(`kind: ${(value as KubeObject).kind}`));
  if (!second) return first;
  throw new InputError(located(second, { path: [], message: "is a second Scenario", fix: "Run one at a time." }));
}

function check(document: Document | undefined): { name: string; spec: ScenarioSpec } {
  const given = document?.value ?? UNNAMED;
  const { data, error } = scenarioSchema.safeParse(given);
  if (data) return { name: data.metadata.name, spec: data.spec };
  throw new InputError(...problemsOf(scenarioSchema, given, error.issues).map((problem) => located(document, problem)));
}

function located(document: Document | undefined, { path, message, fix }: FieldProblem): Problem {
  if (!document) return { message, fix };
  const object = [SCENARIO_KIND, (document.value as Partial<KubeObject>).metadata?.name].filter(Boolean).join("/");
  return {
    file: document.piece.source.file,
    line: lineOf(document, path),
    object,
    field: describeField(path),
    message,
    fix,
  };
}

/** The other documents keep their line numbers. */
function withoutDocument(source: Source, document: Document | undefined): Source {
  if (document?.piece.source !== source) return source;
  const { start, end } = document.piece;
  const blank = source.text.slice(start, end).replace(/^(?!---).+/gm, "");
  return { ...source, text: source.text.slice(0, start) + blank + source.text.slice(end) };
}

function checkSize(objects: readonly KubeObject[], manifests: Manifests): void {
  let pods = 0;
  for (const demand of objects.flatMap((object) => demandOf(object) ?? [])) {
    pods += demand.wanted;
    if (pods <= MOST_PODS) continue;
    const message = `takes the pods past the limit of ${MOST_PODS.toLocaleString("en-US")}`;
    throw new InputError(manifests.locate(demand.workload, { path: demand.wantedPath, message }));
  }
}

async function readTasks(
  { traces }: ScenarioSpec,
  beside: (path: string) => string,
  refuse: Setting["refuse"],
): Promise<TracedTask[]> {
  const tasks: TracedTask[][] = [];
  for (const [index, trace] of traces.entries()) {
    if (!trace.columns.end === !trace.columns.duration) {
      refuse(["traces", index, "columns"], "must have exactly one of end and duration");
      continue;
    }
    for (const source of await readSources([beside(trace.file)]))
      tasks.push(readTrace(source, trace, index === 0 ? "trace" : `trace${index + 1}x`));
  }
  return tasks.flat();
}

/** Until the hour in which the last task ends is over; a day without any. */
function lengthOf(tasks: readonly TracedTask[]): number {
  const ends = tasks.map(
    ({ atMillis, runsForMillis }) => atMillis + (Number.isFinite(runsForMillis) ? runsForMillis : 0),
  );
  return tasks.length === 0
    ? DAY_MILLIS
    : (Math.floor(ends.reduce((a, b) => Math.max(a, b)) / HOUR_MILLIS) + 1) * HOUR_MILLIS;
}

/** So that a dump's nodes are as old as they were, and none comes from the future. */
function midnightAfter(objects: readonly KubeObject[]): number {
  const newest = objects.reduce((most, { metadata }) => Math.max(most, millisOf(metadata.creationTimestamp) ?? 0), 0);
  return newest === 0 ? USUAL_START_MILLIS : Math.ceil((newest + HOUR_MILLIS) / DAY_MILLIS) * DAY_MILLIS;
}

function machinePoolsOf({ machinePools }: ScenarioSpec, setting: Setting): MachinePoolShape[] {
  return machinePools.map((pool, index) => {
    const path = ["machinePools", index];
    const { max = Number.POSITIVE_INFINITY } = pool;
    checkOffered(pool, path, setting);
    const offered = zonesOf(setting.instanceTypes.filter(({ name }) => name === pool.instanceType));
    const missing = offered.length > 0 && pool.zones?.find((zone) => !offered.includes(zone));
    if (missing)
      setting.refuse([...path, "zones"], `"${missing}" is not one of ${offered.join(", ")}`, "Add it with --zones.");
    if (pool.min > max) setting.refuse([...path, "min"], "is more than max");
    if (machinePools.findIndex(({ name }) => name === pool.name) < index)
      setting.refuse([...path, "name"], `"${pool.name}" is used twice`);
    return { ...pool, max, zones: [...new Set(pool.zones ?? offered)] };
  });
}
