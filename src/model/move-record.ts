import * as z from "zod";
import { extend } from "./extend.ts";
import { remember, rememberFew } from "./memo.ts";
import type { Move, RemovalReason } from "./move.ts";
import type { Node } from "./node.ts";
import type { Pod } from "./pod.ts";
import { type Labels, labelOf } from "./requirements.ts";

/**
 * On every node that takes part in a move. Each holds only its own part, so a value stays small, one write changes a
 * node's role, and the rest of the move can be read after any of its nodes is gone.
 */
export const MOVE_ANNOTATION = "tenon.sh/move";

/** Room that is kept on a node for pods of one owner and shape. */
export interface Place {
  /** See `placeKey`. */
  readonly key: string;
  readonly node: string;
  readonly count: number;
}

export interface MoveHeader {
  readonly id: string;
  readonly reason: RemovalReason;
  readonly order: Move["order"];
  readonly savingPerHour: number;
  readonly startedAtMillis: number;
  /** When to give up and undo what is left. */
  readonly deadlineMillis: number;
  /** NodeClaims by name, whether they exist yet or not. */
  readonly replacements: readonly string[];
}

export interface MovePart extends MoveHeader {
  readonly role: "Victim" | "LaterVictim" | "Replacement";
  /** Where a victim's pods go, or what a replacement is to hold. */
  readonly places: readonly Place[];
}

/** A move under way, put together from the nodes that are left of it. */
export interface MoveRecord extends MoveHeader {
  readonly victims: readonly Node[];
  readonly laterVictims: readonly Node[];
  /** Those of `replacements` that exist. */
  readonly launched: readonly Node[];
  /** A place on a replacement names its NodeClaim. */
  readonly places: readonly Place[];
}

const storedPart = z.object({
  version: z.literal(1),
  id: z.string(),
  reason: z.enum(["Empty", "Underutilized", "Drifted", "Expired", "MakeRoom", "Unhealthy"]),
  order: z.enum(["LaunchFirst", "DrainFirst", "Forced"]),
  role: z.enum(["Victim", "LaterVictim", "Replacement"]),
  savingPerHour: z.number(),
  startedAtMillis: z.number(),
  deadlineMillis: z.number(),
  replacements: z.array(z.string()),
  places: z.array(z.tuple([z.string(), z.string(), z.int().positive()])),
});

const shapeDigests = new WeakMap<object, string>();

/** FNV-1a. A shape's key can run to kilobytes, and it only has to be told from the others of one owner. */
function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}

/** The same for an evicted pod and the pod that its controller makes in its stead. */
export function placeKey({ namespace, name, labels, owner, shape, volumes }: Pod): string {
  const shapeDigest = shapeDigests.get(shape) ?? digest(shape.key);
  shapeDigests.set(shape, shapeDigest);
  // A StatefulSet's pod comes back under its own name, and its volumes tie it to a zone.
  const who = !owner || (owner.kind === "StatefulSet" && volumes.length > 0) ? name : owner.name;
  // After a rollout, a Deployment's pod has a new ReplicaSet.
  const revision = `-${labelOf(labels, "pod-template-hash")}`;
  return `${namespace}/${who.endsWith(revision) ? who.slice(0, -revision.length) : who}/${shapeDigest}`;
}

export function formatMovePart({ places, ...rest }: MovePart): string {
  const { id, reason, order, role, savingPerHour, startedAtMillis, deadlineMillis, replacements } = rest;
  const header = { version: 1, id, reason, order, role, savingPerHour, startedAtMillis, deadlineMillis, replacements };
  return JSON.stringify({ ...header, places: places.map(({ key, node, count }) => [key, node, count]) });
}

/** `undefined` for text that this version cannot read: such a node takes part in no move. */
export function parseMovePart(text: string): MovePart | undefined {
  try {
    const { version: _, places, ...rest } = storedPart.parse(JSON.parse(text));
    return extend(rest, { places: places.map(([key, node, count]) => ({ key, node, count })) });
  } catch {
    return undefined;
  }
}

const partsByAnnotations = new WeakMap<object, MovePart | null>();
/** A node in a move changes often, and its part seldom. */
const partsByText = new Map<string, MovePart | null>();

export function movePartOf({ annotations }: { readonly annotations?: Labels }): MovePart | undefined {
  const text = annotations?.[MOVE_ANNOTATION];
  if (!annotations || text === undefined) return undefined;
  const parse = (): MovePart | null => rememberFew(partsByText, text, () => parseMovePart(text) ?? null);
  return remember(partsByAnnotations, annotations, parse) ?? undefined;
}

function merged(places: readonly Place[]): Place[] {
  const byKeyAndNode = new Map<string, Place>();
  for (const place of places) {
    const id = `${place.key} ${place.node}`;
    byKeyAndNode.set(id, { ...place, count: place.count + (byKeyAndNode.get(id)?.count ?? 0) });
  }
  return [...byKeyAndNode.values()];
}

export interface MoveStart extends Pick<MoveHeader, "id" | "startedAtMillis" | "deadlineMillis"> {
  /** NodeClaim names: those of the move's earlier waves, if any, then one for each launch, in order. */
  readonly replacements: readonly string[];
}

/** The annotation's value for each victim, by node name, and for each replacement, by NodeClaim name. */
export function recordMove(move: Move, start: MoveStart): Map<string, string> {
  const header = { ...start, reason: move.reason, order: move.order, savingPerHour: move.savingPerHour };
  const replacements = start.replacements.slice(start.replacements.length - move.launches.length);
  const launched = move.launches.flatMap(({ name, pods }, index) =>
    pods.map((pod) => ({ pod, node: replacements[index] ?? name })),
  );
  const placed = [...move.placements, ...launched];
  const values = new Map<string, string>();
  const add = (name: string, role: MovePart["role"], own: typeof placed): void => {
    const places = merged(own.map(({ pod, node }) => ({ key: placeKey(pod), node, count: 1 })));
    values.set(name, formatMovePart({ ...header, role, places }));
  };
  const from = (name: string): typeof placed => placed.filter(({ pod }) => pod.nodeName === name);
  const onto = (name: string): typeof placed => launched.filter(({ node }) => node === name);
  // Until a replacement that waits for its slot exists, only its victim can hold the places of pending pods.
  const waiting = move.order === "DrainFirst" ? launched.filter(({ pod }) => pod.nodeName === undefined) : [];
  for (const [index, name] of move.victims.entries()) add(name, "Victim", [...from(name), ...(index ? [] : waiting)]);
  for (const name of move.laterVictims) add(name, "LaterVictim", from(name));
  for (const name of replacements) add(name, "Replacement", onto(name));
  return values;
}

function assemble(members: readonly (readonly [Node, MovePart])[], header: MoveHeader): MoveRecord {
  const withRole = (role: MovePart["role"]): Node[] => members.flatMap(([n, part]) => (part.role === role ? [n] : []));
  const launched = withRole("Replacement");
  // A replacement knows all that it is to hold, also for the victims that are gone.
  const selfDescribed = new Set(launched.flatMap((node) => [node.name, node.claim?.name]));
  const places = members.flatMap(([, part]) =>
    part.places.filter((place) => part.role === "Replacement" || !selfDescribed.has(place.node)),
  );
  const { id, reason, order, savingPerHour, startedAtMillis } = header;
  return {
    id,
    reason,
    order,
    savingPerHour,
    startedAtMillis,
    deadlineMillis: Math.max(...members.map(([, part]) => part.deadlineMillis)),
    replacements: [...new Set(members.flatMap(([, part]) => part.replacements))],
    victims: withRole("Victim"),
    laterVictims: withRole("LaterVictim"),
    launched,
    places: merged(places),
  };
}

const assembled = new WeakMap<readonly Node[], readonly MoveRecord[]>();

/** Oldest first. Only NodePools' nodes are believed. */
export function movesUnderWay(nodes: readonly Node[]): readonly MoveRecord[] {
  const known = assembled.get(nodes);
  if (known) return known;
  const byId = new Map<string, { header: MoveHeader; members: [Node, MovePart][] }>();
  for (const node of nodes) {
    const part = node.owner.kind === "NodePool" ? movePartOf(node) : undefined;
    if (!part) continue;
    const move = byId.get(part.id) ?? { header: part, members: [] };
    move.members.push([node, part]);
    byId.set(part.id, move);
  }
  const records = [...byId.values()].map(({ members, header }) => assemble(members, header));
  records.sort((a, b) => a.startedAtMillis - b.startedAtMillis);
  assembled.set(nodes, records);
  return records;
}
