import type { NodeOverlayObject } from "../api/node-overlay.ts";
import type { InstanceType, Offering } from "../model/offering.ts";
import { compareText } from "../model/order.ts";
import { allows, type Labels, labelOf, type Requirement } from "../model/requirements.ts";
import { parseResources, type Resources } from "../model/resources.ts";
import { nodeRequirementOf } from "./node-terms.ts";

export interface Overlay {
  readonly name: string;
  readonly weight: number;
  readonly requirements: readonly Requirement[];
  /** The new price is the old one times `factor`, plus `plus`. */
  readonly price?: { readonly factor: number; readonly plus: number };
  readonly capacity: Resources;
}

/** A NodePool's labels and what its node class can boot. */
export interface OverlayTarget {
  readonly labels: Labels;
  readonly instanceTypes: readonly InstanceType[];
}

const FIXED_RESOURCES = ["cpu", "memory", "ephemeral-storage", "pods"];

export function readOverlay({ metadata, spec }: NodeOverlayObject): Overlay | undefined {
  if (metadata.deletionTimestamp) return undefined;
  const capacity = parseResources(spec.capacity);
  const fixed = FIXED_RESOURCES.find((name) => name in capacity);
  if (fixed) throw new RangeError(`spec.capacity cannot set ${fixed}`);
  const requirements = spec.requirements.map(nodeRequirementOf);
  return { name: metadata.name, weight: spec.weight ?? 0, requirements, price: priceChange(spec), capacity };
}

function priceChange({ price, priceAdjustment }: NodeOverlayObject["spec"]): Overlay["price"] {
  const text = price ?? priceAdjustment;
  if (text === undefined) return undefined;
  const amount = Number(text.replace(/%$/, ""));
  if (!Number.isFinite(amount)) throw new RangeError(`${JSON.stringify(text)} is not a price`);
  if (price !== undefined) return { factor: 0, plus: amount };
  return text.endsWith("%") ? { factor: 1 + amount / 100, plus: 0 } : { factor: 1, plus: amount };
}

function matches({ requirements }: Overlay, poolLabels: Labels, type: InstanceType, offering: Offering): boolean {
  return requirements.every((requirement) => {
    const { key } = requirement;
    return allows(requirement, labelOf(offering.labels, key) ?? labelOf(type.labels, key) ?? labelOf(poolLabels, key));
  });
}

function byPrecedence(a: Overlay, b: Overlay): number {
  return b.weight - a.weight || compareText(b.name, a.name);
}

/** Why an overlay is not applied, by name: it sets what another of the same weight sets, on the same offering. */
export function overlayConflicts(overlays: readonly Overlay[], targets: readonly OverlayTarget[]): Map<string, string> {
  const conflicts = new Map<string, string>();
  const accepted: Overlay[] = [];
  for (const overlay of overlays.toSorted(byPrecedence)) {
    const rival = accepted.find((other) => other.weight === overlay.weight && clash(overlay, other, targets));
    if (rival) {
      const problem = `it changes the same thing on the same instance types as NodeOverlay/${rival.name}, at the same weight`;
      conflicts.set(
        overlay.name,
        `NodeOverlay/${overlay.name} is not applied: ${problem}. Give them different weights.`,
      );
    } else accepted.push(overlay);
  }
  return conflicts;
}

function clash(a: Overlay, b: Overlay, targets: readonly OverlayTarget[]): boolean {
  const samePrice = a.price !== undefined && b.price !== undefined;
  const sameResource = Object.keys(a.capacity).some((name) => name in b.capacity);
  if (!samePrice && !sameResource) return false;
  return targets.some(({ labels, instanceTypes }) =>
    instanceTypes.some((type) => {
      const ofA = type.offerings.filter((offering) => matches(a, labels, type, offering));
      const rivals = sameResource && ofA.length > 0 ? type.offerings : ofA;
      return rivals.some((offering) => matches(b, labels, type, offering));
    }),
  );
}

export function applyOverlays(
  overlays: readonly Overlay[],
  { labels, instanceTypes }: OverlayTarget,
): readonly InstanceType[] {
  if (overlays.length === 0) return instanceTypes;
  const ranked = overlays.toSorted(byPrecedence);
  return instanceTypes.map((type) => {
    const own = ranked.filter((overlay) => type.offerings.some((offering) => matches(overlay, labels, type, offering)));
    if (own.length === 0) return type;
    const offerings = type.offerings.map((offering) => {
      const price = own.find((overlay) => overlay.price && matches(overlay, labels, type, offering))?.price;
      return price
        ? { ...offering, pricePerHour: Math.max(0, offering.pricePerHour * price.factor + price.plus) }
        : offering;
    });
    const added: Resources = Object.assign({}, ...own.toReversed().map(({ capacity }) => capacity));
    return { ...withAdded(type, added), offerings };
  });
}

/** Huge pages are carved out of memory, which ordinary requests can then no longer use. */
function withAdded(type: InstanceType, added: Resources): InstanceType {
  const hugePages = Object.entries(added).reduce(
    (sum, [name, bytes]) => sum + (name.startsWith("hugepages-") ? bytes : 0),
    0,
  );
  const memory = Math.max(0, (type.allocatable.memory ?? 0) - hugePages);
  return { ...type, capacity: { ...type.capacity, ...added }, allocatable: { ...type.allocatable, ...added, memory } };
}
