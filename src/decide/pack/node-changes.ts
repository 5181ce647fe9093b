import type { Node } from "../../model/node.ts";

export interface NodeChanges {
  readonly removed: readonly Node[];
  readonly added: readonly Node[];
}

/** What turns one list of nodes into another, removals first. It is least where both are sorted by name. */
export function nodeChanges(before: readonly Node[], after: readonly Node[]): NodeChanges {
  const removed: Node[] = [];
  const added: Node[] = [];
  for (let [from, to] = [0, 0]; from < before.length || to < after.length; ) {
    const old = before[from];
    const fresh = after[to];
    if (old === fresh) {
      from++;
      to++;
    } else if (old && (!fresh || old.name <= fresh.name)) removed.push(before[from++] as Node);
    else added.push(after[to++] as Node);
  }
  return { removed, added };
}
