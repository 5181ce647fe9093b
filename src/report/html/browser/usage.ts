import { formatCount, sumOf } from "../../text.ts";
import type { DrawnNode, DrawnPod, NodeMap } from "../page.ts";

// The arithmetic of the node map.

/** As many as can be told apart. The style sheet has a `--series-N` for each. */
const COLOURS = 9;

export interface Usage {
  readonly node: DrawnNode;
  /** DaemonSets first, then the pods of each workload together. */
  readonly pods: readonly DrawnPod[];
  /** One for each resource. */
  readonly requested: readonly number[];
  /** Dollars an hour. */
  readonly waste: number;
  /** What a search looks in. */
  readonly words: string;
}

export interface Palette {
  /** Those with a colour of their own, the largest first. */
  readonly workloads: readonly string[];
  readonly hasOthers: boolean;
  colourOf(pod: Pick<DrawnPod, "workload" | "daemon">): string;
}

/** A workload has the same colour in every view. */
export function paletteOf({ views }: NodeMap): Palette {
  const weights = new Map<string, number>();
  for (const { workload, requests, daemon } of views.flatMap(({ nodes }) => nodes.flatMap(({ pods }) => pods))) {
    const [millicores = 0, bytes = 0] = requests;
    // A core goes with about 4 GiB.
    if (!daemon) weights.set(workload, (weights.get(workload) ?? 0) + millicores / 1000 + bytes / 2 ** 32);
  }
  const ranked = [...weights].sort((a, b) => b[1] - a[1]);
  const workloads = ranked.slice(0, COLOURS).map(([workload]) => workload);
  return {
    workloads,
    hasOthers: ranked.length > COLOURS,
    colourOf({ workload, daemon }) {
      const rank = workloads.indexOf(workload);
      return daemon ? "var(--daemons)" : rank < 0 ? "var(--others)" : `var(--series-${rank})`;
    },
  };
}

export function usageOf(node: DrawnNode, { workloads }: Palette): Usage {
  const rankOf = ({ daemon, workload }: DrawnPod): number =>
    daemon ? -1 : workloads.includes(workload) ? workloads.indexOf(workload) : COLOURS;
  const pods = node.pods.toSorted(
    (a, b) => rankOf(a) - rankOf(b) || (a.workload < b.workload ? -1 : +(a.workload > b.workload)),
  );
  const requested = node.allocatable.map((_, at) => sumOf(pods, ({ requests }) => requests[at]));
  const fullest = Math.max(...node.allocatable.map((room, at) => (room > 0 ? (requested[at] ?? 0) / room : 0)));
  const waste = (node.pricePerHour ?? 0) * Math.max(1 - fullest, 0);
  const names = pods.flatMap(({ name, workload }) => [name, workload]);
  return {
    node,
    pods,
    requested,
    waste,
    words: [node.name, node.pool, ...node.traits, node.badge?.text, ...names].join(" "),
  };
}

export function labelOf(resource: string): string {
  if (resource === "memory") return "MEM";
  return resource.slice(resource.lastIndexOf("/") + 1).toUpperCase();
}

export function formatAmount(resource: string, amount: number): string {
  const rounded = (value: number): number => Number(value.toFixed(value < 10 ? 2 : 1));
  if (resource === "cpu") return amount > 0 && amount < 1000 ? `${amount}m` : `${rounded(amount / 1000)}`;
  if (resource !== "memory" || amount === 0) return formatCount(amount);
  return amount < 2 ** 30 ? `${Math.round(amount / 2 ** 20)}Mi` : `${rounded(amount / 2 ** 30)}Gi`;
}
