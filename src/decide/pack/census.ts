import { remember, rememberFew } from "../../model/memo.ts";
import type { Node } from "../../model/node.ts";
import type { PodTerm } from "../../model/pod.ts";
import { labelOf, type Selector } from "../../model/requirements.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { residentsOf } from "../fit/host.ts";
import { nodeChanges } from "./node-changes.ts";
import { indexedRequirement, SelectorIndex } from "./selector-index.ts";

/** The nodes that have a pod with one required anti-affinity term. */
export interface Repellers {
  readonly term: PodTerm;
  readonly nodes: Set<Node>;
}

const termKeys = new WeakMap<PodTerm, string>();
/** By a part of the snapshot that seldom changes, so that one census follows a cluster and ends with it. */
const censuses = new WeakMap<Snapshot["daemonSets"], Census>();
const termsBySet = new WeakMap<Set<Node>, PodTerm>();
const NO_NODES: ReadonlySet<Node> = new Set();

export function termKey(term: PodTerm): string {
  return remember(termKeys, term, () =>
    JSON.stringify([term.topologyKey, term.selector, term.namespaces, term.namespaceSelector]),
  );
}

/** Good until it is asked for with another snapshot. */
export function censusOf(snapshot: Snapshot): Census {
  return remember(censuses, snapshot.daemonSets, () => new Census()).follow(snapshot);
}

/** Nodes, filed under any number of values. */
class NodeIndex {
  readonly byValue = new Map<string, Set<Node>>();
  readonly #valuesOf: (node: Node) => (string | undefined)[];

  constructor(nodes: readonly Node[], valuesOf: (node: Node) => (string | undefined)[]) {
    this.#valuesOf = valuesOf;
    for (const node of nodes) this.add(node);
  }

  add(node: Node): void {
    for (const value of this.#valuesOf(node)) {
      if (value !== undefined && !this.byValue.get(value)?.add(node)) this.byValue.set(value, new Set([node]));
    }
  }

  remove(node: Node): void {
    for (const value of this.#valuesOf(node)) {
      const nodes = value === undefined ? undefined : this.byValue.get(value);
      if (nodes?.delete(node) && nodes.size === 0) this.byValue.delete(value as string);
    }
  }
}

function antiAffinityOn(node: Node): PodTerm[] {
  return residentsOf(node).flatMap((pod) => pod.shape.antiAffinity);
}

/** Indexes over a cluster's nodes and pods. Each is built when first asked for, then kept up as nodes change. */
export class Census {
  #snapshot: Pick<Snapshot, "nodes" | "namespaces"> = { nodes: [], namespaces: new Map() };
  readonly #byName = new Map<string, Node>();
  readonly #byTerm = new NodeIndex([], (node) => antiAffinityOn(node).map(termKey));
  readonly #indexes = new Map<string, NodeIndex>();
  readonly #counts = new Map<string, ReadonlyMap<string, number>>();
  #repellers: SelectorIndex<Repellers> | undefined;

  follow({ nodes, namespaces }: Snapshot): this {
    if (nodes === this.#snapshot.nodes && namespaces === this.#snapshot.namespaces) return this;
    const { removed, added } = nodeChanges(this.#snapshot.nodes, nodes);
    const indexes = [this.#byTerm, ...this.#indexes.values()];
    for (const node of removed) {
      this.#byName.delete(node.name);
      for (const index of indexes) index.remove(node);
    }
    for (const node of added) {
      this.#byName.set(node.name, node);
      for (const index of indexes) index.add(node);
    }
    this.#snapshot = { nodes, namespaces };
    this.#counts.clear();
    this.#repellers = undefined;
    return this;
  }

  node(name: string): Node | undefined {
    return this.#byName.get(name);
  }

  /** At least the nodes that have a pod that the selector selects. */
  nodesWith(selector: Selector | undefined): Iterable<Node> {
    if (!selector) return NO_NODES;
    const indexed = indexedRequirement(selector);
    if (!indexed) return this.#snapshot.nodes;
    const { key, values } = indexed;
    const byValue = this.#index(`pods ${key}`, (node) => residentsOf(node).map((pod) => labelOf(pod.labels, key)));
    const sets = values.map((value) => byValue.get(value) ?? NO_NODES);
    return sets.length === 1 ? (sets[0] as ReadonlySet<Node>) : new Set(sets.flatMap((nodes) => [...nodes]));
  }

  /** The nodes that are not being deleted, by their value of a label. */
  domains(key: string): ReadonlyMap<string, ReadonlySet<Node>> {
    return this.#index(`nodes ${key}`, (node) => (node.phase === "Deleting" ? [] : [labelOf(node.labels, key)]));
  }

  /** Keeps some counts by domain until a node changes. */
  counted(key: string, count: () => ReadonlyMap<string, number>): ReadonlyMap<string, number> {
    return remember(this.#counts, key, count);
  }

  repellers(): SelectorIndex<Repellers> {
    if (this.#repellers) return this.#repellers;
    this.#repellers = new SelectorIndex();
    for (const [key, nodes] of this.#byTerm.byValue) {
      const term = remember(termsBySet, nodes, () => {
        const [sample] = nodes;
        return antiAffinityOn(sample as Node).find((each) => termKey(each) === key) as PodTerm;
      });
      this.#repellers.add(term.selector, { term, nodes });
    }
    return this.#repellers;
  }

  #index(name: string, valuesOf: (node: Node) => (string | undefined)[]): Map<string, Set<Node>> {
    return rememberFew(this.#indexes, name, () => new NodeIndex(this.#snapshot.nodes, valuesOf)).byValue;
  }
}
