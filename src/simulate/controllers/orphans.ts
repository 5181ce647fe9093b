import { NODES, PODS } from "../../api/core/kinds.ts";
import type { Store } from "../api/store.ts";
import { nodeNameOf } from "./daemon-sets.ts";
import type { Rounds } from "./rounds.ts";

/** Deletes the pods of Nodes that have gone: no kubelet is left to confirm it. */
export function collectOrphans(store: Store, rounds: Rounds): void {
  const gone = new Set<string | undefined>();
  store.listen(NODES, (after, before) => {
    if (after) return;
    gone.add(before?.metadata.name);
    rounds.request();
  });
  rounds.add(() => {
    if (gone.size === 0) return;
    for (const pod of store.all(PODS)) if (gone.has(nodeNameOf(pod))) store.delete(pod, { gracePeriodSeconds: 0 });
    gone.clear();
  });
}
