import type { Allowance } from "../../model/limit.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import type { Selector } from "../../model/requirements.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { Board } from "./board.ts";
import { Ledger, limitedResources } from "./budget.ts";
import { censusOf } from "./census.ts";
import { Classifier, groupAlike } from "./classify.ts";
import type { Interests } from "./label-choices.ts";
import { selectorsOf } from "./node-rules.ts";
import type { Effort } from "./pack.ts";
import { sitesOf } from "./sites.ts";
import type { Problem } from "./solver.ts";
import { Topology } from "./topology.ts";
import { dimensionsOf } from "./vector.ts";

export interface ScheduleRequest {
  /** Pending pods, and bound ones that are to move. Those no longer count where they are. */
  readonly pods: readonly Pod[];
  readonly allowances: readonly Allowance[];
  /** Nodes, by name, to treat as gone along with their pods. */
  readonly without?: ReadonlySet<string>;
  /** Which nodes may take pods. The pods of the others still count in topology. */
  readonly canReceive?: (node: Node) => boolean;
  /** `Full` by default. */
  readonly effort?: Effort;
}

function interestsOf(snapshot: Snapshot, samples: readonly Pod[], allowances: readonly Allowance[]): Interests {
  const selectors = new Map<string, Selector>();
  const topologyKeys = new Set<string>();
  const repellers = censusOf(snapshot).repellers();
  for (const { selector } of allowances) selectors.set(JSON.stringify(selector), selector);
  for (const pod of samples) {
    const { spreads, affinity, antiAffinity, preferredAffinity, preferredAntiAffinity } = pod.shape;
    for (const selector of selectorsOf(pod)) selectors.set(JSON.stringify(selector), selector);
    for (const terms of [spreads, affinity, antiAffinity]) for (const term of terms) topologyKeys.add(term.topologyKey);
    for (const terms of [preferredAffinity, preferredAntiAffinity, repellers.candidates(pod.labels)]) {
      for (const { term } of terms) topologyKeys.add(term.topologyKey);
    }
  }
  return { selectors: [...selectors.values()], topologyKeys };
}

/** Sets up an empty board, and the classes of the request's pods that have no obstacle. */
export function problemOf(snapshot: Snapshot, request: ScheduleRequest): Problem {
  const { pods, allowances, without = new Set(), canReceive = () => true, effort = "Full" } = request;
  const groups = groupAlike(pods.filter((pod) => !pod.obstacle));
  const samples = groups.map((group) => group[0] as Pod);
  const dimensions = dimensionsOf(samples);
  const interests = interestsOf(snapshot, samples, allowances);
  const limited = limitedResources(allowances);
  // Between equal offers the earlier site wins, and Karpenter prefers the NodePool later in the alphabet.
  const pools = snapshot.nodePools.filter((pool) => pool.unusable === undefined).reverse();
  const sites = pools.flatMap((pool) => sitesOf(snapshot, pool, interests, dimensions, limited));
  const moved = new Map<string, string>();
  for (const pod of pods) if (pod.nodeName !== undefined) moved.set(pod.id, pod.nodeName);
  const absent = { nodes: without, pods: moved };

  const board = new Board(snapshot, absent, dimensions, sites, new Ledger(allowances, sites));
  const growing = sites.filter((site) => site.pool.replicas === undefined);
  const topology = new Topology(snapshot, absent, growing);
  const classifier = new Classifier({
    topology,
    dimensions,
    respectsPreferences: snapshot.settings.preferencePolicy === "Respect",
    softTaints: pools.some(({ taints }) => taints.some(({ effect }) => effect === "PreferNoSchedule")),
  });
  return { board, topology, classifier, demands: classifier.classify(groups), canReceive, effort };
}
