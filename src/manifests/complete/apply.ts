import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../api/core/meta.ts";
import { describeObject, identityOf } from "../kinds.ts";
import { withChangedSelectors } from "./selectors.ts";

export interface Applied {
  readonly objects: readonly KubeObject[];
  /** Those of `objects` that files gave, each with the version that it replaced, if any. */
  readonly written: ReadonlyMap<KubeObject, KubeObject | undefined>;
}

type AnyObject = KubeObject & { spec?: { replicas?: number; nodeName?: string; volumeName?: string }; status?: object };

/** Fields that a manifest leaves out because something in the cluster sets them. */
const KEPT_SPEC_FIELDS = ["replicas", "nodeName", "volumeName"] as const;

/** As `kubectl apply` would: the later spec wins, and what the cluster itself keeps on the object stays. */
function replace(earlier: AnyObject, later: AnyObject): KubeObject {
  const [before, after] = [earlier.metadata, later.metadata];
  const labels = { ...before.labels, ...after.labels };
  const annotations = { ...before.annotations, ...after.annotations };
  const kept = KEPT_SPEC_FIELDS.filter((field) => earlier.spec?.[field] !== undefined);
  const spec = later.spec && {
    ...Object.fromEntries(kept.map((field) => [field, earlier.spec?.[field]])),
    ...later.spec,
  };
  // A budget's status follows from its spec, so it is worked out anew.
  const isStale = later.kind === "PodDisruptionBudget" && !isDeepStrictEqual(earlier.spec, later.spec);
  const status = later.status ?? (isStale ? undefined : earlier.status);
  const metadata = { ...before, ...after, labels, annotations };
  return { ...later, metadata, ...(spec && { spec }), ...(status && { status }) };
}

/** Lays the objects of files, in order, over those of a cluster. Each object is in the result once. */
export function applyOver(live: readonly KubeObject[], given: readonly KubeObject[], warnings: string[]): Applied {
  const current = new Map(live.map((object) => [identityOf(object), object]));
  const written = new Map<KubeObject, KubeObject | undefined>();
  const overridden = new Set<string>();
  for (const object of given) {
    const identity = identityOf(object);
    const earlier: AnyObject | undefined = current.get(identity);
    const applied = earlier ? withChangedSelectors(earlier, replace(earlier, object), warnings) : object;
    written.set(applied, (earlier && written.get(earlier)) ?? earlier);
    current.set(identity, applied);
    if (earlier && written.delete(earlier) && !isDeepStrictEqual(earlier.spec, (applied as AnyObject).spec)) {
      overridden.add(describeObject(object));
    }
  }
  for (const name of overridden) warnings.push(`${name} is given more than once, differently. The last one counts.`);
  return { objects: [...current.values()], written };
}
