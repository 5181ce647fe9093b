// The pods for which a replacement is launched once the node that was drained first has gone.
import { type MoveRecord, placeKey } from "../../model/move-record.ts";
import type { Pod } from "../../model/pod.ts";
import type { Snapshot } from "../../model/snapshot.ts";

/**
 * A StatefulSet makes its next pod only once the one before is ready, so evicted pods may not exist yet. A node that
 * is bought without room for them would have to be replaced again, and again.
 */
function unmadeFellows({ nodes, pending, workloads }: Snapshot, heirs: readonly Pod[]): Pod[] {
  const sets = workloads.flatMap(({ kind, namespace, name, replicas }) => {
    const isMember = (pod: Pod): boolean =>
      pod.namespace === namespace && pod.owner?.kind === kind && pod.owner.name === name;
    const sample = kind === "StatefulSet" ? heirs.find(isMember) : undefined;
    return sample ? [{ sample, names: Array.from({ length: replicas }, (_, ordinal) => `${name}-${ordinal}`) }] : [];
  });
  if (sets.length === 0) return [];
  const all = [...pending, ...nodes.flatMap(({ pods, expectedPods }) => [...pods, ...expectedPods])];
  const made = new Set(all.filter(({ terminating }) => !terminating).map(({ id }) => id));
  return sets
    .flatMap(({ sample, names }) =>
      names.map((name) => ({ ...sample, name, id: `${sample.namespace}/${name}`, nodeName: undefined })),
    )
    .filter(({ id }) => !made.has(id));
}

/** Those that the named replacements were planned for: successors, pods that were pending then, and later victims' pods. */
export function heirsOf(snapshot: Snapshot, { places, laterVictims }: MoveRecord, names: readonly string[]): Pod[] {
  const wanted = new Map<string, number>();
  for (const { key, node, count } of places) if (names.includes(node)) wanted.set(key, (wanted.get(key) ?? 0) + count);
  const takesPlace = (pod: Pod): boolean => {
    const count = wanted.get(placeKey(pod)) ?? 0;
    wanted.set(placeKey(pod), count - 1);
    return count > 0;
  };
  const heirs = [...snapshot.pending, ...laterVictims.flatMap(({ pods }) => pods)].filter(takesPlace);
  return [...heirs, ...unmadeFellows(snapshot, heirs).filter(takesPlace)];
}
