import { decideDisruption } from "../../src/decide/decide.ts";
import { MOVE_ANNOTATION, recordMove } from "../../src/model/move-record.ts";
import { NOW_MILLIS, node, nodeClaim, nodePool, pod, YESTERDAY } from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const ago = (millis) => new Date(NOW_MILLIS - millis).toISOString();

/** Consolidates at once, with no budget in the way. */
export const pool = ({ disruption, ...options } = {}) =>
  nodePool({ ...options, disruption: { consolidateAfter: "0s", budgets: [{ nodes: "100%" }], ...disruption } });

/** A node and one pod `web-<name>` on it. */
export const busy = (name, type, requests, { spec, ...options } = {}) => [
  node(name, type, options),
  pod(`web-${name}`, requests, { nodeName: name, ...spec }),
];

export const full = (name, options) => busy(name, "m5.large", "1900m", options);

/** The NodeClaim of a node that has been ready since yesterday. */
export function settledClaim(name, type, { metadata, ...options } = {}) {
  const conditions = ["Launched", "Registered", "Initialized"].map((type) => ({
    ...{ type, status: "True", reason: type, message: "", lastTransitionTime: YESTERDAY },
  }));
  const status = { conditions, nodeName: name };
  return nodeClaim(name, type, { ...options, status, metadata: { creationTimestamp: YESTERDAY, ...metadata } });
}

export const disruptionOf = (objects, options) => decideDisruption(snapshotOf(objects, options));
export const victimsOf = ({ moves }) => moves.flatMap(({ victims }) => victims).sort();
export const typesOf = ({ launches }) => launches.map(({ instanceType }) => instanceType.name).sort();
export const keptOf = ({ kept }, name) => kept.find(({ node }) => node === name);

/** The objects once the controller has recorded the move, and its replacements `new-0`, `new-1`... are ready. */
export function recorded(objects, move, { launched = true } = {}) {
  const replacements = move.launches.map((_, index) => `new-${index}`);
  const start = { id: "move", startedAtMillis: NOW_MILLIS, deadlineMillis: NOW_MILLIS + HOUR, replacements };
  const values = recordMove(move, start);
  const added = (launched ? move.launches : []).map(({ instanceType, offering: { zone } }, index) =>
    node(replacements[index], instanceType.name, { zone }),
  );
  return [...objects.flat(), ...added].map((object) => {
    const value = object.kind === "Node" && values.get(object.metadata.name);
    return value ? withMetadata(object, { annotations: { [MOVE_ANNOTATION]: value } }) : object;
  });
}

export const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });
export const without = (objects, ...names) => objects.filter(({ metadata }) => !names.includes(metadata.name));

export const deleted = (objects, name) =>
  objects.map((each) => (each.metadata.name === name ? withMetadata(each, { deletionTimestamp: ago(0) }) : each));
