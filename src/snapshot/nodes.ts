import { HOSTNAME_LABEL, NODE_POOL_LABEL } from "../api/names.ts";
import { Derived, memoLast, sameItems, steadyList } from "../model/memo.ts";
import type { Node, NodeOwner } from "../model/node.ts";
import { compareText } from "../model/order.ts";
import type { Pod } from "../model/pod.ts";
import type { Resources } from "../model/resources.ts";
import { type BareNode, joinNode, withPods } from "./join-node.ts";
import { asMember, type Membership, type PoolView } from "./machine-pools/read.ts";
import type { PoolSupply } from "./node-pools.ts";
import type { Platform } from "./platform.ts";
import type { PodIndex, UnboundPod } from "./pod-index.ts";
import type { ClaimFacts, NodeFacts } from "./read-machines.ts";
import { isOurClass } from "./read-node-pool.ts";
import type { HeldSlot } from "./store.ts";

export interface MachineInputs {
  readonly nodes: readonly NodeFacts[];
  readonly claims: readonly ClaimFacts[];
  readonly attachLimits: ReadonlyMap<string, Resources>;
  readonly supplies: ReadonlyMap<string, PoolSupply>;
  readonly heldSlots: readonly HeldSlot[];
  readonly machinePools: PoolView;
}

interface Machine {
  readonly bare: BareNode;
  readonly plannedPods: readonly string[];
  /** With the pods that it last had. */
  filled: Node | undefined;
}

/** A NodeClaim's machine and all that it is made from. Any one change has every machine looked at, so that must be cheap. */
interface Joined {
  readonly supplies: MachineInputs["supplies"];
  readonly claim: ClaimFacts;
  readonly limits: Resources | undefined;
  readonly machine: Machine;
}

const NO_PODS: readonly Pod[] = [];
const FOREIGN: NodeOwner = { kind: "Foreign" };

/** Counts every machine once, and puts each pod where it is, where it is expected, or among the pending. */
export class NodeResolver {
  readonly #platform: Platform;
  readonly #bare = new Derived<BareNode>();
  readonly #pooled = new Derived<BareNode>();
  readonly #machineOf = new WeakMap<BareNode, Machine>();
  readonly #joined = new WeakMap<object, Joined>();
  readonly #steadyNodes = steadyList<Node>();
  readonly #steadyPending = steadyList<Pod>();
  #nowMillis = 0;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  resolve(
    inputs: MachineInputs,
    pods: PodIndex,
    nowMillis: number,
  ): { nodes: readonly Node[]; pending: readonly Pod[] } {
    this.#nowMillis = nowMillis;
    const machines = this.#machines(
      inputs.nodes,
      inputs.claims,
      inputs.attachLimits,
      inputs.supplies,
      inputs.heldSlots,
      inputs.machinePools,
    );
    const { expected, pending } = this.#expectations(machines, pods.unbound());
    return { nodes: this.#filled(machines, expected, pods, pods.boundRevision), pending };
  }

  readonly #filled = memoLast(
    (machines: readonly Machine[], expected: ReadonlyMap<BareNode, Pod[]>, pods: PodIndex, _revision: number) => {
      const nodes = machines.map((machine) => {
        const { bare, filled } = machine;
        const bound = bare.registered ? pods.on(bare.name) : NO_PODS;
        const coming = expected.get(bare) ?? NO_PODS;
        if (filled?.pods === bound && sameItems(filled.expectedPods, coming)) return filled;
        machine.filled = withPods(bare, bound, coming);
        return machine.filled;
      });
      return this.#steadyNodes(nodes);
    },
  );

  /** A bare node is made from its claim, so the planned pods come with it. */
  #machine(bare: BareNode, plannedPods: readonly string[] = []): Machine {
    let machine = this.#machineOf.get(bare);
    if (!machine) {
      machine = { bare, plannedPods, filled: undefined };
      this.#machineOf.set(bare, machine);
    }
    return machine;
  }

  readonly #machines = memoLast(
    (
      nodes: MachineInputs["nodes"],
      claims: MachineInputs["claims"],
      attachLimits: MachineInputs["attachLimits"],
      supplies: MachineInputs["supplies"],
      heldSlots: MachineInputs["heldSlots"],
      machinePools: PoolView,
    ): Machine[] => {
      const join = (key: object, node: NodeFacts | undefined, claim: ClaimFacts | undefined): Machine => {
        const limits = node && attachLimits.get(node.name);
        const last = this.#joined.get(key);
        if (last?.supplies === supplies && last.claim === claim && last.limits === limits) return last.machine;
        const owner = ownerOf(node, claim);
        const supply = (owner.kind === "NodePool" && supplies.get(owner.name)) || undefined;
        const priced = supply?.instanceTypes.length ? supply : this.#defaultSupply();
        const bare = this.#bare.of(key, [claim, limits, priced.nodeClass, priced.instanceTypes], () =>
          joinNode({ node, claim, owner, supply: priced, attachLimits: limits }, this.#platform, this.#nowMillis),
        );
        const member = node && !claim ? machinePools.members.get(node.name) : undefined;
        const asPooled = (given: Membership): BareNode =>
          this.#pooled.of(bare, [JSON.stringify(given.owner), given.leaving, given.startingAs], () =>
            asMember(bare, given),
          );
        const machine = this.#machine(member ? asPooled(member) : bare, claim?.plannedPods);
        if (priced === supply && claim) this.#joined.set(key, { supplies, claim, limits, machine });
        return machine;
      };
      const claimsById = new Map<string, ClaimFacts>();
      for (const claim of claims) if (claim.providerId) claimsById.set(claim.providerId, claim);
      const withoutNode = new Set(claims);
      const machines = nodes.map((node) => {
        const claim = node.providerId ? claimsById.get(node.providerId) : undefined;
        return join(node, node, claim && withoutNode.delete(claim) ? claim : undefined);
      });
      for (const claim of withoutNode) machines.push(join(claim, undefined, claim));
      for (const bare of machinePools.unregistered) machines.push(this.#machine(bare));
      for (const slot of unseenSlots(heldSlots, nodes, claims)) {
        machines.push(this.#machine(this.#bare.of(slot, [], () => slotAsNode(slot, this.#nowMillis))));
      }
      return machines.sort((a, b) => compareText(a.bare.name, b.bare.name));
    },
  );

  #defaultSupply(): PoolSupply {
    return { nodeClass: undefined, instanceTypes: this.#platform.instanceTypes(this.#platform.defaultNodeClass) };
  }

  readonly #expectations = memoLast((machines: readonly Machine[], unbound: readonly UnboundPod[]) => {
    const expected = new Map<BareNode, Pod[]>();
    const pending: Pod[] = [];
    const open =
      unbound.length === 0 ? [] : machines.filter(({ bare }) => bare.phase === "Starting" || bare.phase === "Ready");
    const plannedOn = new Map<string, BareNode>();
    for (const { bare, plannedPods } of open) for (const id of plannedPods) plannedOn.set(id, bare);
    const anyNominated = unbound.some(({ nominatedNode }) => nominatedNode);
    const byName = new Map(anyNominated ? open.map(({ bare }) => [bare.name, bare]) : []);
    for (const { pod, needsPlace, nominatedNode } of unbound) {
      const node = (nominatedNode && byName.get(nominatedNode)) || plannedOn.get(pod.id);
      if (!node) {
        if (needsPlace) pending.push(pod);
      } else if (!expected.get(node)?.push(pod)) expected.set(node, [pod]);
    }
    return { expected, pending: this.#steadyPending(pending) };
  });
}

function ownerOf(node: NodeFacts | undefined, claim: ClaimFacts | undefined): NodeOwner {
  const name = claim?.labels[NODE_POOL_LABEL] ?? node?.labels[NODE_POOL_LABEL];
  if (name === undefined || (claim && !isOurClass(claim.object.spec.nodeClassRef))) return FOREIGN;
  return { kind: "NodePool", name };
}

function unseenSlots(
  slots: readonly HeldSlot[],
  nodes: readonly NodeFacts[],
  claims: readonly ClaimFacts[],
): HeldSlot[] {
  if (slots.length === 0) return [];
  const claimNames = new Set(claims.map(({ name }) => name));
  const providerIds = new Set([...nodes, ...claims].map(({ providerId }) => providerId));
  return slots.filter(({ name, providerId }) => !claimNames.has(name) && !(providerId && providerIds.has(providerId)));
}

/** It counts toward every limit that selects its labels, and is nobody's to use or to remove. */
function slotAsNode({ name, labels, capacity }: HeldSlot, nowMillis: number): BareNode {
  return {
    name,
    owner: FOREIGN,
    registered: false,
    phase: "Deleting",
    labels: { [HOSTNAME_LABEL]: name, ...labels },
    annotations: {},
    taints: [],
    steered: false,
    capacity,
    allocatable: {},
    attachLimits: {},
    priceIsEstimate: false,
    diskCostPerHour: 0,
    createdAtMillis: nowMillis,
    lastPodEventMillis: nowMillis,
    conditions: new Map(),
  };
}
