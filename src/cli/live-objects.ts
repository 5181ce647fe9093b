import type { KubeObject } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import { type ApiServer, hasStatus } from "../kube/api-server.ts";
import { listAll } from "../kube/list.ts";
import { ADMISSION_KINDS } from "../manifests/kinds.ts";
import { SNAPSHOT_KINDS } from "../snapshot/create-store.ts";

export interface LiveObjects {
  readonly objects: readonly KubeObject[];
  readonly warnings: readonly string[];
}

/** Lists what a plan needs, and writes nothing. The admission kinds matter only to pods that files add. */
export async function liveObjects(
  api: Pick<ApiServer, "serves" | "listPage">,
  withFiles: boolean,
  moreKinds: readonly Kind[] = [],
): Promise<LiveObjects> {
  const warnings: string[] = [];
  const list = async (kind: Kind): Promise<KubeObject[]> => {
    try {
      return (await api.serves(kind)) ? (await listAll(api, kind)).items : [];
    } catch (error) {
      // Without any other kind, a PodDisruptionBudget or a ClusterLimit for one, the plan would be wrong.
      if (!hasStatus(error, 403) || SNAPSHOT_KINDS.includes(kind)) throw error;
      const effect = moreKinds.includes(kind) ? "they are left out" : "the pods of the files are planned without them";
      warnings.push(`Listing ${kind.plural} is forbidden, so ${effect}.`);
      return [];
    }
  };
  const lists = await Promise.all([...SNAPSHOT_KINDS, ...(withFiles ? ADMISSION_KINDS : []), ...moreKinds].map(list));
  return { objects: lists.flat(), warnings: warnings.sort() };
}
