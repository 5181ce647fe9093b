import { type Condition, millisOf } from "../api/core/meta.ts";
import type { NodeObject, Taint } from "../api/core/node.ts";
import type { CsiNodeObject } from "../api/core/storage.ts";
import { PLANNED_PODS_ANNOTATION } from "../api/names.ts";
import type { NodeClaimObject } from "../api/node-claim.ts";
import { extend } from "../model/extend.ts";
import type { NodeCondition } from "../model/node.ts";
import type { Labels } from "../model/requirements.ts";
import { type Resources, resourcesIn } from "../model/resources.ts";
import { withStableKeys } from "./node-terms.ts";

/** What a Node and a NodeClaim both tell. */
interface MachineFacts {
  readonly name: string;
  readonly providerId: string | undefined;
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly deleting: boolean;
  readonly createdAtMillis: number | undefined;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  readonly conditions: ReadonlyMap<string, NodeCondition>;
}

export interface NodeFacts extends MachineFacts {
  readonly taints: readonly Taint[];
}

export interface ClaimFacts extends MachineFacts {
  readonly nodeName: string | undefined;
  readonly plannedPods: readonly string[];
  readonly object: NodeClaimObject;
}

const CORDON: Taint = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };

export function readNode(object: NodeObject): NodeFacts {
  const { taints = [], unschedulable, providerID } = object.spec ?? {};
  const cordon = unschedulable && !taints.some(({ key }) => key === CORDON.key) ? [CORDON] : [];
  return extend(readMachine(object, providerID), { taints: [...taints, ...cordon] });
}

export function readClaim(object: NodeClaimObject): ClaimFacts {
  const { metadata, status } = object;
  return extend(readMachine(object, status?.providerID), {
    nodeName: status?.nodeName,
    plannedPods: metadata.annotations?.[PLANNED_PODS_ANNOTATION]?.split(",") ?? [],
    object,
  });
}

function readMachine({ metadata, status }: NodeObject | NodeClaimObject, providerId: string | undefined): MachineFacts {
  const capacity = resourcesIn(status?.capacity ?? status?.allocatable);
  return {
    name: metadata.name,
    providerId: providerId || undefined,
    labels: withStableKeys(metadata.labels ?? {}),
    annotations: metadata.annotations ?? {},
    deleting: metadata.deletionTimestamp !== undefined,
    createdAtMillis: millisOf(metadata.creationTimestamp),
    capacity,
    allocatable: status?.allocatable ? resourcesIn(status.allocatable) : capacity,
    conditions: conditionsOf(status?.conditions),
  };
}

function conditionsOf(conditions: readonly Condition[] | undefined): Map<string, NodeCondition> {
  return new Map(
    (conditions ?? []).map(({ type, status, reason, lastTransitionTime }) => [
      type,
      { status, reason, sinceMillis: millisOf(lastTransitionTime) ?? 0 },
    ]),
  );
}

export function readAttachLimits({ spec }: CsiNodeObject): Resources {
  const limited = (spec?.drivers ?? []).flatMap(({ name, allocatable }) =>
    allocatable?.count === undefined ? [] : [[name, allocatable.count]],
  );
  return Object.fromEntries(limited);
}
