import { NODES } from "../api/core/kinds.ts";
import type { NodeObject, Taint } from "../api/core/node.ts";
import { SCALING_IN_ANNOTATION } from "../api/machine-pools.ts";
import { DISRUPTED_TAINT, NODE_POOL_LABEL, PLANNED_PODS_ANNOTATION } from "../api/names.ts";
import { NODE_CLAIMS } from "../api/node-claim.ts";
import { hasStatus } from "../kube/api-server.ts";
import type { Cluster } from "../kube/cluster.ts";
import { MOVE_ANNOTATION } from "../model/move-record.ts";

export interface Removed {
  /** Such as `node/a`. */
  readonly from: string;
  readonly keys: readonly string[];
}

const MOST_ATTEMPTS = 10;
/** Work in progress, which means nothing once the taints are gone. */
const WORKING_ANNOTATIONS = [PLANNED_PODS_ANNOTATION, MOVE_ANNOTATION];

/**
 * Takes the taints off that a stopped Tenon left. The one that it shares with Karpenter stays on a node that is being
 * deleted, and wherever Karpenter is active, as it may then be Karpenter's.
 */
export async function* cleanUp(cluster: Cluster, karpenterIsActive: boolean): AsyncGenerator<Removed> {
  const claims = (await cluster.serves(NODE_CLAIMS)) ? await cluster.list(NODE_CLAIMS) : [];
  const deleting = new Set(
    claims.flatMap(({ metadata, status }) => (metadata.deletionTimestamp && status?.providerID) || []),
  );

  function isOurs({ key }: Taint, { metadata, spec }: NodeObject): boolean {
    if (key !== DISRUPTED_TAINT) return key.startsWith("tenon.sh/");
    const leaves = metadata.deletionTimestamp !== undefined || deleting.has(spec?.providerID ?? "");
    if (leaves) return false;
    // Karpenter never taints a machine pool's node.
    if (metadata.annotations?.[SCALING_IN_ANNOTATION] !== undefined) return true;
    return !karpenterIsActive && metadata.labels?.[NODE_POOL_LABEL] !== undefined;
  }

  async function clean(node: NodeObject | undefined, attempt: number): Promise<Taint[]> {
    const all = node?.spec?.taints ?? [];
    const ours = all.filter((taint) => node && isOurs(taint, node));
    if (!node || ours.length === 0) return [];
    try {
      const annotations = ours.some(({ key }) => key === DISRUPTED_TAINT)
        ? { [SCALING_IN_ANNOTATION]: null }
        : undefined;
      const metadata = { resourceVersion: node.metadata.resourceVersion, annotations };
      await cluster.patch(NODES, node.metadata, {
        metadata,
        spec: { taints: all.filter((taint) => !ours.includes(taint)) },
      });
      return ours;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || attempt === MOST_ATTEMPTS) throw error;
      return clean(await cluster.get(NODES, node.metadata), attempt + 1);
    }
  }

  // First, or a Tenon that is installed again would go on with a move whose nodes are no longer tainted.
  for (const { metadata } of claims) {
    const keys = WORKING_ANNOTATIONS.filter((key) => metadata.annotations?.[key] !== undefined);
    if (keys.length === 0) continue;
    const annotations = Object.fromEntries(keys.map((key) => [key, null]));
    await cluster.patch(NODE_CLAIMS, metadata, { metadata: { annotations } }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
    yield { from: `nodeclaim/${metadata.name}`, keys };
  }
  for (const node of await cluster.list(NODES)) {
    const removed = await clean(node, 1);
    if (removed.length > 0) yield { from: `node/${node.metadata.name}`, keys: removed.map(({ key }) => key) };
  }
}
