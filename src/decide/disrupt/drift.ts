import { INSTANCE_TYPE_LABEL } from "../../model/names.ts";
import type { Node } from "../../model/node.ts";
import type { NodePool } from "../../model/node-pool.ts";
import { typeNamed } from "../../model/offering.ts";
import { allows, describeRequirement, equalTo, labelOf } from "../../model/requirements.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { poolOf } from "./eligibility.ts";

export interface Drift {
  /** For the `Drifted` condition. */
  readonly reason: string;
  /** A clause about the node. */
  readonly message: string;
}

const differ = (stamped: string | undefined, current: string | undefined): boolean =>
  stamped !== undefined && current !== undefined && stamped !== current;

function claimDrift(pool: NodePool, { claim }: Node): Drift | undefined {
  if (differ(claim?.nodePoolHash, pool.hash)) {
    return { reason: "NodePoolDrifted", message: `the template of NodePool/${pool.name} changed after its launch` };
  }
  if (differ(claim?.nodeClassHash, pool.nodeClassHash)) {
    return { reason: "NodeClassDrift", message: `node class ${pool.nodeClass} changed after its launch` };
  }
  const reason = claim?.cloudDrift;
  if (reason === undefined) return undefined;
  return { reason, message: `it differs from what node class ${pool.nodeClass} selects now (${reason})` };
}

function labelDrift(pool: NodePool, node: Node): Drift | undefined {
  const typeName = labelOf(node.labels, INSTANCE_TYPE_LABEL);
  const type = typeNamed(pool.instanceTypes, typeName);
  // Without a hash to compare, the template's labels are the only trace of it.
  const requirements = node.claim ? pool.requirements : [...pool.requirements, ...equalTo(pool.labels)];
  for (const requirement of requirements) {
    const { key } = requirement;
    const value = labelOf(node.labels, key) ?? (type && labelOf(type.labels, key));
    // A Node in a file may be cut short, and another autoscaler may not have set all the labels that Tenon sets.
    const unknown = value === undefined && (!node.claim || (!type && pool.providerKeys.has(key)));
    if (unknown || allows(requirement, value)) continue;
    const has = value === undefined ? "has no such label" : `has ${value}`;
    const message = `NodePool/${pool.name} requires ${describeRequirement(requirement)}, and it ${has}`;
    return { reason: "RequirementsDrifted", message };
  }
  // A type with no price is missing from the catalog, which says nothing of the node class.
  if (type || !node.claim || pool.instanceTypes.length === 0 || node.pricePerHour === undefined) return undefined;
  return { reason: "InstanceTypeNotFound", message: `node class ${pool.nodeClass} no longer offers ${typeName}` };
}

const drifts = new WeakMap<Node, { pool: NodePool; drift: Drift | undefined }>();

/** How a node differs from what its NodePool would launch now. */
export function driftOf(snapshot: Snapshot, node: Node): Drift | undefined {
  const pool = poolOf(snapshot, node);
  if (!pool) return undefined;
  const known = drifts.get(node);
  if (known?.pool === pool) return known.drift;
  // Until a claim is launched, its labels are a guess.
  const launched = node.registered || node.claim?.conditions.get("Launched")?.status === "True";
  const drift = launched ? (claimDrift(pool, node) ?? labelDrift(pool, node)) : undefined;
  drifts.set(node, { pool, drift });
  return drift;
}
