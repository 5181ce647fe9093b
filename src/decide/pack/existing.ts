import { remember } from "../../model/memo.ts";
import type { Node } from "../../model/node.ts";
import type { DaemonSet, Pod } from "../../model/pod.ts";
import { amountOf, type Resources, subtractResources, sumResources } from "../../model/resources.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { awaitedDaemons } from "../fit/daemons.ts";
import { residentsOf } from "../fit/host.ts";
import type { Board, NodeBin } from "./board.ts";
import { topologyRoom } from "./checks.ts";
import type { Demand } from "./demand.ts";
import { nodeChanges } from "./node-changes.ts";
import { admits } from "./node-rules.ts";
import { CPU, MEMORY, minus, roomVector, timesIn, zeros } from "./vector.ts";

/** A node that takes pods. */
interface Receiver {
  readonly node: Node;
  readonly residents: readonly Pod[];
  readonly free: Resources;
  readonly freeCpu: number;
  readonly freeMemory: number;
  /** Lower is tried first. */
  readonly rank: number;
}

/** The receivers of the last list of nodes, by the DaemonSets that they were worked out for. */
const lastSeen = new WeakMap<readonly DaemonSet[], { nodes: readonly Node[]; receivers: readonly Receiver[] }>();

function receiverOf(node: Node, daemonSets: readonly DaemonSet[]): Receiver {
  const awaited = awaitedDaemons(daemonSets, node);
  const used = awaited.length === 0 ? node.requested : sumResources([node.requested, ...awaited.map(requestsOf)]);
  const free = subtractResources(node.allocatable, used);
  const residents = awaited.length === 0 ? residentsOf(node) : [...residentsOf(node), ...awaited];
  const shunned = node.taints.some(({ effect }) => effect === "PreferNoSchedule");
  const rank = (node.phase === "Ready" ? 0 : 2) + (shunned ? 1 : 0);
  const [freeCpu, freeMemory] = [Math.max(0, amountOf(free, "cpu")), Math.max(0, amountOf(free, "memory"))];
  return { node, residents, free, freeCpu, freeMemory, rank };
}

function requestsOf(pod: Pod): Resources {
  return pod.shape.requests;
}

/** Ready nodes before starting ones, and the fullest first, which keeps large gaps for large pods. */
function receiversOf({ nodes, daemonSets }: Snapshot): readonly Receiver[] {
  const last = lastSeen.get(daemonSets) ?? { nodes: [], receivers: [] };
  if (last.nodes === nodes) return last.receivers;
  const { removed, added } = nodeChanges(last.nodes, nodes);
  const gone = new Set(removed);
  const receivers = last.receivers.filter(({ node }) => !gone.has(node));
  for (const node of added) {
    if (node.phase === "Ready" || node.phase === "Starting") receivers.push(receiverOf(node, daemonSets));
  }
  receivers.sort(
    (a, b) =>
      a.rank - b.rank || a.freeCpu - b.freeCpu || a.freeMemory - b.freeMemory || (a.node.name < b.node.name ? -1 : 1),
  );
  lastSeen.set(daemonSets, { nodes, receivers });
  return receivers;
}

/** The room on the nodes that exist or are starting. */
export class ExistingNodes {
  readonly #board: Board;
  readonly #receivers: readonly Receiver[];
  readonly #canReceive: (node: Node) => boolean;
  /** By position: the node's bin, `null` where it may not receive, or nothing until it is looked at. */
  readonly #bins: (NodeBin | null | undefined)[];

  constructor(board: Board, canReceive: (node: Node) => boolean) {
    this.#board = board;
    this.#receivers = receiversOf(board.snapshot);
    this.#canReceive = canReceive;
    this.#bins = new Array(this.#receivers.length);
  }

  /** Places as many pods of a class as there is room for. */
  fill(demand: Demand): void {
    this.#search(demand, demand.left, (bin, count) => this.#board.place(bin, demand, count));
  }

  hasRoomFor(demand: Demand): boolean {
    return this.#search(demand, 1, () => {}) === 0;
  }

  /** Gives how many of `wanted` found no room. */
  #search(demand: Demand, wanted: number, found: (bin: NodeBin, count: number) => void): number {
    const { requests, rules, constraints } = demand;
    const [cpu, memory] = [requests[CPU] as number, requests[MEMORY] as number];
    let left = wanted;
    for (let at = 0; at < this.#receivers.length && left > 0; at++) {
      const receiver = this.#receivers[at] as Receiver;
      if (receiver.freeCpu < cpu || receiver.freeMemory < memory) continue;
      const known = this.#bins[at];
      if (known === null) continue;
      if (known && (known.load[CPU] as number) + cpu > receiver.freeCpu) continue;
      if (known && (known.load[MEMORY] as number) + memory > receiver.freeMemory) continue;
      if (!admits(rules, receiver.node, receiver.node.owner.kind === "NodePool")) continue;
      const bin = known ?? this.#open(at);
      if (!bin) continue;
      const count = topologyRoom(constraints, bin, timesIn(requests, minus(bin.room, bin.load), left));
      if (count > 0) found(bin, count);
      left -= count;
    }
    return left;
  }

  #open(at: number): NodeBin | null {
    const { node, free, residents: all } = this.#receivers[at] as Receiver;
    const { absent, dimensions, nodeBins } = this.#board;
    this.#bins[at] = null;
    if (absent.nodes.has(node.name) || !this.#canReceive(node)) return null;
    const residents = all.some((pod) => absent.pods.has(pod.id)) ? all.filter((pod) => !absent.pods.has(pod.id)) : all;
    const room = roomVector(dimensions, free, node.attachLimits, all);
    const make = (): NodeBin => ({
      host: node,
      residents,
      cells: new Map(),
      takes: new Map(),
      load: zeros(dimensions),
      node,
      room,
    });
    this.#bins[at] = remember(nodeBins, node, make);
    return this.#bins[at];
  }
}
