// What new nodes for a few pods would cost, by the packer itself. Pass after pass asks about the same pods, so the
// answers are kept. Each depends only on its key, and so a decision never depends on what was asked before.

import { remember } from "../../model/memo.ts";
import type { Pod, PodShape } from "../../model/pod.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { weightOf } from "../pack/board.ts";
import { problemOf } from "../pack/problem.ts";
import { Solver } from "../pack/solver.ts";
import { downsize } from "../pack/top-up.ts";

/** More pods than this fill their nodes so well that the floor price says as much. */
const MOST_PODS = 100;
const MOST_QUOTES = 20_000;
/** A plan for the real cluster may come out this much cheaper, by the packer's luck. */
const LUCK = 0.02;
const NO_LABELS = {};

interface Book {
  readonly daemonSets: Snapshot["daemonSets"];
  /** The cluster with no node. Its list of DaemonSets is a copy, which gives it a census of its own. */
  readonly bare: Snapshot;
  readonly byShape: WeakMap<PodShape, Pod>;
  readonly byNeeds: Map<string, Pod>;
  readonly quotes: Map<string, number>;
}

const books = new WeakMap<Snapshot["nodePools"], Book>();

function bookOf(snapshot: Snapshot): Book {
  const { nodePools, daemonSets, settings } = snapshot;
  const known = books.get(nodePools);
  const isCurrent = known?.daemonSets === daemonSets && known.bare.settings === settings;
  if (known && isCurrent && known.quotes.size + known.byNeeds.size < MOST_QUOTES) return known;
  const bare = { ...snapshot, nodes: [], pending: [], daemonSets: [...daemonSets] };
  const book = { daemonSets, bare, byShape: new WeakMap(), byNeeds: new Map(), quotes: new Map() };
  books.set(nodePools, book);
  return book;
}

/** A pod that needs the same of a node, and nothing of other pods or of volumes. */
function standIn({ byShape, byNeeds }: Book, { shape }: Pod): Pod {
  return remember(byShape, shape, () => {
    const { requests, nodeSelector, nodeTerms, tolerations, platformRequirements } = shape;
    const needs = { requests, nodeSelector, nodeTerms, tolerations, platformRequirements };
    const key = JSON.stringify(needs);
    return remember(byNeeds, key, () => ({
      ...{ id: `${byNeeds.size}`, namespace: "", name: "", labels: NO_LABELS, annotations: NO_LABELS, volumes: [] },
      ...{ role: "Workload", ready: false, terminating: false, createdAtMillis: 0 },
      shape: {
        ...{ ...needs, key, priority: 0, hostPorts: [], spreads: [], affinity: [], antiAffinity: [] },
        ...{ preferredNodeTerms: [], preferredAffinity: [], preferredAntiAffinity: [] },
      },
    }));
  });
}

function priceOf(bare: Snapshot, pods: readonly Pod[]): number {
  const sorted = pods.toSorted((a, b) => (a.shape.key < b.shape.key ? -1 : 1));
  const problem = problemOf(bare, { pods: sorted, allowances: [], effort: "Quick" });
  const { board, demands } = problem;
  new Solver(problem).serve([...demands]);
  if (demands.some(({ left }) => left > 0)) return 0;
  for (const bin of [...board.launches]) downsize(board, bin, board.launches.size === 1);
  return weightOf([...board.launches]) * (1 - LUCK);
}

/** A plan for these pods is not expected to cost less. 0 where it cannot tell. */
export function quoteFor(snapshot: Snapshot, pods: readonly Pod[]): number {
  // A NodePool of higher weight may be at its limit, and then a cheaper one is used.
  const weights = new Set(snapshot.nodePools.map(({ weight }) => weight));
  if (pods.length === 0 || pods.length > MOST_PODS || weights.size > 1) return 0;
  const book = bookOf(snapshot);
  const standIns = pods.map((pod) => standIn(book, pod));
  const key = standIns.map(({ id }) => id).sort();
  return remember(book.quotes, key.join(), () => priceOf(book.bare, standIns));
}
