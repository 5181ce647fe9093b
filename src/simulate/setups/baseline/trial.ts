import { DAEMON_SETS } from "../../../api/core/kinds.ts";
import type { NodeObject } from "../../../api/core/node.ts";
import { wantsNode } from "../../controllers/daemon-sets.ts";
import { podFrom } from "../../controllers/owners.ts";
import { NodeInfo, type PodInfo, podInfo } from "../../scheduler/state.ts";
import type { SimulatedCluster } from "../../simulated-cluster.ts";

/** Tries out nodes and placements on the scheduler's own state. Undo it before anything else runs. */
export class Trial {
  readonly #cluster: SimulatedCluster;
  readonly #undoers: (() => void)[] = [];

  constructor(cluster: SimulatedCluster) {
    this.#cluster = cluster;
  }

  /** What `undo` can go back to. */
  get mark(): number {
    return this.#undoers.length;
  }

  /** With its DaemonSet pods. */
  addNode(object: NodeObject): NodeInfo {
    const { scheduler, api } = this.#cluster;
    const node = new NodeInfo(object.metadata.name).read(object);
    scheduler.placements.nodes.set(node.name, node);
    this.#undoers.push(() => scheduler.placements.nodes.delete(node.name));
    for (const set of api.store.all(DAEMON_SETS))
      if (wantsNode(set, object)) this.#count(podInfo(podFrom(set)), node, 1);
    return node;
  }

  /** On the first of the nodes that takes it. */
  place(pod: PodInfo, nodes: readonly NodeInfo[]): NodeInfo | undefined {
    const node = nodes.length > 0 ? nodes.find(this.#cluster.scheduler.filterFor(pod)) : undefined;
    if (node) this.#count(pod, node, 1);
    return node;
  }

  lift(pod: PodInfo, from: NodeInfo): void {
    this.#count(pod, from, -1);
  }

  undo(mark = 0): void {
    for (const undo of this.#undoers.splice(mark).reverse()) undo();
  }

  #count(pod: PodInfo, node: NodeInfo, sign: 1 | -1): void {
    const { placements } = this.#cluster.scheduler;
    placements.count(pod, node, sign);
    this.#undoers.push(() => placements.count(pod, node, sign === 1 ? -1 : 1));
  }
}
