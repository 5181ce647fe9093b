import type { KubeObject } from "../api/core/meta.ts";
import { checkObject } from "./check/object.ts";
import { readSources, type Source } from "./files.ts";
import {
  describeField,
  describeProblem,
  type FieldProblem,
  InputError,
  MOST_PROBLEMS,
  type Problem,
} from "./input-error.ts";
import { describeObject, identityOf } from "./kinds.ts";
import { type Document, documentsOf } from "./parse/documents.ts";
import { lineOf, type Origin } from "./parse/lines.ts";
import { unappliedKustomizations, withPatchHints } from "./unrendered.ts";

export { InputError };

export interface Manifests {
  /** Checked, with their namespaces and their CRDs' defaults, in the order written. One may be there twice. */
  readonly objects: readonly KubeObject[];
  readonly warnings: readonly string[];
  /** Adds the file and line at which the object was last given, if it was, to a problem that a later check finds. */
  locate(object: KubeObject, problem: FieldProblem): Problem;
}

type Fields = Record<string, unknown>;

function isMap(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function placed(origin: Origin | undefined, object: string | undefined, problem: FieldProblem): Problem {
  const { path, message, fix } = problem;
  const place = origin && { file: origin.piece.source.file, line: lineOf(origin, path) };
  return { ...place, object, field: describeField(path), message, fix };
}

/** What is in Lists and arrays, however nested. The items of a `PodList` and its like leave out their kind. */
function* itemsOf(document: Document): Iterable<Document> {
  const { piece, path, value } = document;
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) {
      if (item !== null) yield* itemsOf({ piece, path: [...path, index], value: item });
    }
  } else if (isMap(value) && typeof value.kind === "string" && isList(value.kind, value.items)) {
    const implied = { apiVersion: value.apiVersion, kind: value.kind.slice(0, -"List".length) };
    const items = (value.items ?? []) as unknown[];
    const whole = implied.kind ? items.map((item) => (isMap(item) ? { ...implied, ...item } : item)) : items;
    yield* itemsOf({ piece, path: [...path, "items"], value: whole });
  } else yield document;
}

function isList(kind: string, items: unknown): boolean {
  return kind.endsWith("List") && (Array.isArray(items) || (kind === "List" && items === undefined));
}

/** Why a document is no Kubernetes object. */
function headerProblem(value: unknown): FieldProblem | undefined {
  if (!isMap(value))
    return { path: [], message: "is not a Kubernetes object: expected a map with apiVersion and kind" };
  if (value.kind === "List") return { path: ["items"], message: "expected a list" };
  const missing = ["kind", "apiVersion"].find((field) => typeof value[field] !== "string" || value[field] === "");
  return missing ? { path: [missing], message: "is required, as text, in every Kubernetes object" } : undefined;
}

class Reader {
  readonly objects: KubeObject[] = [];
  readonly origins: Origin[] = [];
  readonly problems: Problem[] = [];
  readonly warnings = new Set<string>();

  read(source: Source): void {
    const earlier = this.problems.length;
    for (const document of documentsOf(source, this.problems)) {
      for (const item of itemsOf(document)) {
        if (this.problems.length <= MOST_PROBLEMS) this.readItem(item);
      }
    }
    this.problems.push(...this.problems.splice(earlier).sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
  }

  private readItem({ value, piece, path }: Document): void {
    const origin = { piece, path };
    const fault = headerProblem(value);
    if (fault) {
      const meantAsObject = isMap(value) && "metadata" in value;
      const { file, found } = piece.source;
      if (found && !meantAsObject) this.warnings.add(`Passed over what is not a Kubernetes object in ${file}.`);
      else this.problems.push(placed(origin, undefined, fault));
      return;
    }
    const given = this.named(value as KubeObject);
    const { object, problems, warnings = [] } = checkObject(given);
    const place = (problem: FieldProblem): Problem =>
      placed(origin, describeObject({ ...given, metadata: given.metadata ?? {} }), problem);
    this.problems.push(...problems.slice(0, MOST_PROBLEMS + 1).map(place));
    for (const warning of warnings) this.warnings.add(describeProblem(place(warning)));
    if (!object) return;
    this.objects.push(object);
    this.origins.push(origin);
  }

  /** Stands in for the API server's random suffix. */
  private named(object: KubeObject): KubeObject {
    const { metadata } = object;
    if (metadata?.name !== undefined || typeof metadata?.generateName !== "string") return object;
    return { ...object, metadata: { ...metadata, name: `${metadata.generateName}${this.objects.length}` } };
  }
}

/** Parses and checks text that is at hand. Throws an `InputError` with all that is wrong. */
export function parseManifests(sources: readonly Source[]): Manifests {
  const reader = new Reader();
  for (const source of sources) reader.read(source);
  const { objects, origins, problems, warnings } = reader;
  if (problems.length > 0) throw new InputError(...withPatchHints(problems, sources));
  const locate = (object: KubeObject, problem: FieldProblem): Problem => {
    const index = objects.findLastIndex((each) => each.kind === object.kind && identityOf(each) === identityOf(object));
    return placed(origins[index], describeObject(object), problem);
  };
  return { objects, warnings: [...warnings, ...unappliedKustomizations(sources)], locate };
}

/** Each path is a file, a folder, or `-` for standard input. Throws an `InputError` with all that is wrong. */
export async function readManifests(paths: readonly string[]): Promise<Manifests> {
  return parseManifests(await readSources(paths));
}
