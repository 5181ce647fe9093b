import type { KubeObject } from "../api/core/meta.ts";
import { NODE_POOLS } from "../api/node-pool.ts";
import { applyOver } from "./complete/apply.ts";
import { remarksOn } from "./complete/remarks.ts";
import { withPods } from "./complete/workloads.ts";
import { InputError } from "./input-error.ts";
import { ofKind } from "./kinds.ts";
import { MOST_STATIC_NODES } from "./limits.ts";
import type { Manifests } from "./read.ts";

export interface Completed {
  /** What the cluster would hold once the files are applied and its controllers have made their pods. */
  readonly objects: readonly KubeObject[];
  /** The objects of the files, as applied. */
  readonly written: readonly KubeObject[];
  readonly warnings: readonly string[];
}

function refuseTooManyNodes(written: readonly KubeObject[], { locate }: Manifests): void {
  let total = 0;
  for (const pool of ofKind(NODE_POOLS, written)) {
    total += pool.spec.replicas ?? 0;
    if (total <= MOST_STATIC_NODES) continue;
    const message = `static NodePools ask for more than the limit of ${MOST_STATIC_NODES.toLocaleString("en-US")} nodes`;
    throw new InputError(locate(pool, { path: ["spec", "replicas"], message }));
  }
}

/** Applies files to the objects of a cluster, or to none. Changes no object that it is given. */
export function completeManifests(manifests: Manifests, live: readonly KubeObject[] = []): Completed {
  const warnings = [...manifests.warnings];
  const applied = applyOver(live, manifests.objects, warnings);
  const written = [...applied.written.keys()];
  refuseTooManyNodes(written, manifests);
  const objects = withPods(applied, manifests, warnings);
  return { objects, written, warnings: [...warnings, ...remarksOn(written)] };
}
