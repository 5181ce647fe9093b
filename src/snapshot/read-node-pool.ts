import { conditionOf } from "../api/core/meta.ts";
import type { Taint } from "../api/core/node.ts";
import { durationMillis } from "../api/duration.ts";
import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { groupOf } from "../api/kind.ts";
import { NODE_CLASS_LABEL, NODE_POOL_LABEL } from "../api/names.ts";
import type { NodePoolObject } from "../api/node-pool.ts";
import type { NodePool } from "../model/node-pool.ts";
import { compareText } from "../model/order.ts";
import { parseResources } from "../model/resources.ts";
import { describeTaint } from "../model/taints.ts";
import { digest } from "./intern.ts";
import { nodeRequirementOf, withStableKeys } from "./node-terms.ts";

/** A NodePool as far as its own object tells. */
export type PoolFacts = Omit<NodePool, "instanceTypes" | "providerKeys" | "nodeClassHash">;

export const DEFAULT_EXPIRY = "720h";

/** Other providers' Karpenters may share the cluster; their pools and claims name another kind of class. */
export function isOurClass({ group, kind }: { group: string; kind: string }): boolean {
  return group === groupOf(EC2_NODE_CLASSES.apiVersion) && kind === EC2_NODE_CLASSES.kind;
}

function readDuration(text: string): number {
  const millis = durationMillis(text);
  if (millis === undefined) throw new RangeError(`${JSON.stringify(text)} is not a duration`);
  return millis;
}

function optionalDuration(text: string | undefined): number | undefined {
  return text === undefined ? undefined : readDuration(text);
}

/** Changes exactly when the pool's nodes have to be replaced. Order, spelling and written-out defaults do not count. */
export function nodePoolHash({ spec: { template } }: NodePoolObject): string {
  const { nodeClassRef, taints, startupTaints, expireAfter, terminationGracePeriod } = template.spec;
  const entries = (map: object | undefined): unknown => Object.entries(map ?? {}).sort(([a], [b]) => compareText(a, b));
  const described = (list: readonly Taint[] | undefined): unknown => (list ?? []).map(describeTaint).sort();
  return digest(
    JSON.stringify([
      entries(template.metadata?.labels),
      entries(template.metadata?.annotations),
      nodeClassRef.name,
      described(taints),
      described(startupTaints),
      durationMillis(expireAfter ?? DEFAULT_EXPIRY),
      durationMillis(terminationGracePeriod ?? "Never"),
    ]),
  );
}

export function readNodePool(object: NodePoolObject): PoolFacts | undefined {
  const { name } = object.metadata;
  const { template, disruption, limits, weight, replicas } = object.spec;
  const { nodeClassRef, requirements, taints, startupTaints, expireAfter, terminationGracePeriod } = template.spec;
  if (!isOurClass(nodeClassRef)) return undefined;
  return {
    name,
    weight: weight ?? 0,
    unusable: whyUnusable(object),
    labels: {
      ...withStableKeys(template.metadata?.labels ?? {}),
      [NODE_POOL_LABEL]: name,
      [NODE_CLASS_LABEL]: nodeClassRef.name,
    },
    annotations: template.metadata?.annotations ?? {},
    requirements: requirements.map(nodeRequirementOf),
    taints: taints ?? [],
    startupTaints: startupTaints ?? [],
    limits: parseResources(limits),
    replicas,
    consolidationPolicy: disruption?.consolidationPolicy ?? "WhenEmptyOrUnderutilized",
    consolidateAfterMillis: readDuration(disruption?.consolidateAfter ?? "0s"),
    expireAfterMillis: readDuration(expireAfter ?? DEFAULT_EXPIRY),
    terminationGraceMillis: optionalDuration(terminationGracePeriod),
    budgets: (disruption?.budgets ?? [{}]).map(
      (budget: { nodes?: string; reasons?: string[]; schedule?: string; duration?: string }) => ({
        nodes: budget.nodes ?? "10%",
        reasons: budget.reasons,
        schedule: budget.schedule,
        durationMillis: optionalDuration(budget.duration),
      }),
    ),
    hash: nodePoolHash(object),
    nodeClass: nodeClassRef.name,
  };
}

function whyUnusable({ metadata, status }: NodePoolObject): string | undefined {
  if (metadata.deletionTimestamp) return "it is being deleted";
  const validation = conditionOf(status?.conditions, "ValidationSucceeded");
  return validation?.status === "False" ? `it is invalid: ${validation.message ?? validation.reason}` : undefined;
}
