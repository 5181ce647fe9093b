import type { Node } from "../../model/node.ts";
import type { Pod, PodTerm } from "../../model/pod.ts";
import { labelOf, type Selector } from "../../model/requirements.ts";
import { residentsOf } from "../fit/host.ts";
import { remember, rememberFew } from "./memo.ts";
import { indexedRequirement, SelectorIndex } from "./selector-index.ts";

/** Pods and, at the same positions, their nodes. */
export interface Residents {
  readonly pods: Pod[];
  readonly nodes: Node[];
}

/** The pods that have one required anti-affinity term. */
export interface Repellers extends Residents {
  readonly term: PodTerm;
}

const termKeys = new WeakMap<PodTerm, string>();
const repellersByNode = new WeakMap<Node, readonly Pod[]>();
const censuses = new WeakMap<readonly Node[], Census>();

export function termKey(term: PodTerm): string {
  return remember(termKeys, term, () =>
    JSON.stringify([term.topologyKey, term.selector, term.namespaces, term.namespaceSelector]),
  );
}

export function censusOf(nodes: readonly Node[]): Census {
  return remember(censuses, nodes, () => new Census(nodes));
}

/** Indexes over a cluster's nodes and pods. Each is built when first asked for, and serves until a node changes. */
export class Census {
  readonly #nodes: readonly Node[];
  readonly #byLabel = new Map<string, Map<string, Residents>>();
  readonly #domains = new Map<string, Map<string, Node[]>>();
  #repellers: SelectorIndex<Repellers> | undefined;

  constructor(nodes: readonly Node[]) {
    this.#nodes = nodes;
  }

  /** Visits at least the pods that the selector selects. */
  forEachCandidate(selector: Selector | undefined, visit: (pod: Pod, node: Node) => void): void {
    if (!selector) return;
    const indexed = indexedRequirement(selector);
    if (!indexed) {
      for (const node of this.#nodes) for (const pod of residentsOf(node)) visit(pod, node);
      return;
    }
    const byValue = rememberFew(this.#byLabel, indexed.key, () => this.#indexBy(indexed.key));
    for (const value of new Set(indexed.values)) {
      const { pods = [], nodes = [] } = byValue.get(value) ?? {};
      for (const [index, pod] of pods.entries()) visit(pod, nodes[index] as Node);
    }
  }

  /** The nodes that are not being deleted, by their value of a label. */
  domains(key: string): ReadonlyMap<string, readonly Node[]> {
    return rememberFew(this.#domains, key, () => {
      const byValue = new Map<string, Node[]>();
      for (const node of this.#nodes) {
        const value = labelOf(node.labels, key);
        if (value !== undefined && node.phase !== "Deleting") remember(byValue, value, () => []).push(node);
      }
      return byValue;
    });
  }

  repellers(): SelectorIndex<Repellers> {
    this.#repellers ??= this.#indexRepellers();
    return this.#repellers;
  }

  #indexBy(key: string): Map<string, Residents> {
    const byValue = new Map<string, Residents>();
    const none = (): Residents => ({ pods: [], nodes: [] });
    for (const node of this.#nodes) {
      for (const pod of residentsOf(node)) {
        const value = labelOf(pod.labels, key);
        if (value === undefined) continue;
        const residents = remember(byValue, value, none);
        residents.pods.push(pod);
        residents.nodes.push(node);
      }
    }
    return byValue;
  }

  #indexRepellers(): SelectorIndex<Repellers> {
    const byTerm = new Map<string, Repellers>();
    for (const node of this.#nodes) {
      const pods = remember(repellersByNode, node, () =>
        residentsOf(node).filter((pod) => pod.shape.antiAffinity.length > 0),
      );
      for (const pod of pods) {
        for (const term of pod.shape.antiAffinity) {
          const repellers = remember(byTerm, termKey(term), () => ({ term, pods: [], nodes: [] }));
          repellers.pods.push(pod);
          repellers.nodes.push(node);
        }
      }
    }
    const index = new SelectorIndex<Repellers>();
    for (const repellers of byTerm.values()) index.add(repellers.term.selector, repellers);
    return index;
  }
}
