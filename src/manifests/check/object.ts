import * as z from "zod";
import type { KubeObject } from "../../api/core/meta.ts";
import { groupOf, isKind, kindId } from "../../api/kind.ts";
import { NODE_POOLS } from "../../api/node-pool.ts";
import { closestWord } from "../../api/schema/spelling.ts";
import { type FieldProblem, MOST_PROBLEMS } from "../input-error.ts";
import { metadata } from "./common.ts";
import { problemsOf } from "./issues.ts";
import { mendClassGroup, nodePoolProblems } from "./node-pool.ts";
import { CHECKED_KINDS, type CheckedKind } from "./schemas.ts";

export interface Checked {
  /** With its defaults. Left out where it has problems, or is of no use. */
  readonly object?: KubeObject;
  readonly problems: readonly FieldProblem[];
  readonly warnings?: readonly FieldProblem[];
}

const BY_ID = new Map(CHECKED_KINDS.map((checked) => [kindId(checked.kind), checked]));
const OUR_KINDS = CHECKED_KINDS.filter(({ ours }) => ours).map(({ kind }) => kind);
const OUR_GROUPS = new Set(OUR_KINDS.map(({ apiVersion }) => groupOf(apiVersion)));
const KIND_NAMES = CHECKED_KINDS.map(({ kind }) => kind.kind);
/** Other projects have kinds of these names, so another group is no slip. */
const SHARED_KIND_NAMES = ["NodePool", "NodeClaim"];
/** Input for `tenon simulate`, which may share a file with the manifests that it is about. */
const SCENARIO = "Scenario.tenon.sh";
const withMetadata = z.object({ metadata });

/** A kind that is passed over must not be one that was meant to count: a ClusterLimit above all. */
function mistakenKind({ apiVersion, kind }: KubeObject): FieldProblem | undefined {
  const group = groupOf(apiVersion);
  const meantName = closestWord(kind, KIND_NAMES);
  const meant = CHECKED_KINDS.find((checked) => checked.kind.kind === meantName);
  const isOurGroup = closestWord(group, OUR_GROUPS) !== undefined;
  if (meant && (isOurGroup || !group.includes(".") || (meant.ours && !SHARED_KIND_NAMES.includes(kind)))) {
    return {
      path: [meantName === kind ? "apiVersion" : "kind"],
      message: `${apiVersion} has no kind ${kind}`,
      fix: `Did you mean apiVersion ${meant.kind.apiVersion} and kind ${meantName}?`,
    };
  }
  if (!OUR_GROUPS.has(group)) return undefined;
  const known = OUR_KINDS.map((each) => `${each.kind} (${each.apiVersion})`).join(", ");
  return { path: ["kind"], message: `Tenon does not read ${kind} of ${apiVersion}`, fix: `It reads ${known}.` };
}

function parse(schema: z.ZodType, object: KubeObject): { data: unknown; problems: FieldProblem[] } {
  const { data, error } = schema.safeParse(object);
  return { data, problems: error ? problemsOf(schema, object, error.issues.slice(0, 2 * MOST_PROBLEMS)) : [] };
}

function inNamespace(object: KubeObject, { kind }: CheckedKind): KubeObject {
  const { metadata } = object;
  if (typeof metadata !== "object" || kind.namespaced === Boolean(metadata.namespace)) return object;
  // Helm and kustomize put a namespace on everything, which the API server drops where the kind has none.
  const { namespace: _, ...rest } = metadata;
  return { ...object, metadata: kind.namespaced ? { ...rest, namespace: "default" } : rest };
}

function checkOurs(object: KubeObject, { schema }: CheckedKind): Checked {
  const warnings = isKind(NODE_POOLS, object) ? mendClassGroup(object) : [];
  const { data, problems } = parse(schema, object);
  if (typeof object.metadata === "object") problems.unshift(...parse(withMetadata, object).problems);
  if (problems.length > 0) return { problems };
  const parsed = data as KubeObject;
  return { object: parsed, problems: isKind(NODE_POOLS, parsed) ? nodePoolProblems(parsed) : [], warnings };
}

/** Checks an object of which only `apiVersion` and `kind` are known to be text. */
export function checkObject(given: KubeObject): Checked {
  const checked = BY_ID.get(kindId(given));
  if (!checked) {
    if (kindId(given) === SCENARIO) return { problems: [] };
    const mistake = mistakenKind(given);
    if (mistake) return { problems: [mistake] };
    return { object: typeof given.metadata?.name === "string" ? given : undefined, problems: [] };
  }
  const object = inNamespace(given, checked);
  if (checked.ours) return checkOurs(object, checked);
  const { problems } = parse(checked.schema, object);
  return { object: problems.length === 0 ? object : undefined, problems };
}
