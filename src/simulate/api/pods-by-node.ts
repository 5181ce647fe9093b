import { PODS } from "../../api/core/kinds.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { remember } from "../../model/memo.ts";
import type { Store } from "./store.ts";

/** Gives a function that lists the pods bound to a node, as the store has them then. */
export function indexPodsByNode(store: Store): (nodeName: string) => PodObject[] {
  const byNode = new Map<string, Map<string | undefined, PodObject>>();
  store.listen(PODS, (after, before) => {
    const [from, to] = [before?.spec.nodeName, after?.spec.nodeName];
    if (before && from && from !== to) {
      const pods = byNode.get(from);
      if (pods?.delete(before.metadata.uid) && pods.size === 0) byNode.delete(from);
    }
    if (after && to) remember(byNode, to, () => new Map()).set(after.metadata.uid, after);
  });
  return (nodeName) => [...(byNode.get(nodeName)?.values() ?? [])];
}
