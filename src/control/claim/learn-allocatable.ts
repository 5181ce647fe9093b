import { NODES } from "../../api/core/kinds.ts";
import type { NodeObject } from "../../api/core/node.ts";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { INSTANCE_TYPE_LABEL, NODE_CLASS_HASH_ANNOTATION } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { amountOf, formatResources, parseResources, type Resources } from "../../model/resources.ts";
import type { Context } from "../context.ts";
import { isOurs } from "../ownership.ts";
import { watch } from "../watch.ts";

/** Devices are left out: a node reports none until their plugin runs. */
const LEARNED_RESOURCES = ["cpu", "memory", "ephemeral-storage", "pods"];

interface Lesson {
  readonly className: string;
  readonly classHash: string;
  readonly allocatable: Resources;
}

/**
 * Tells decisions where real nodes are smaller than predicted. Without it, a pod that just fits the prediction would
 * buy the same useless node for ever. A lesson outlives its node, but not a change to the node class.
 */
export function learnAllocatable(context: Context): void {
  const { cluster, platform, view, log } = context;
  const lessons = new Map<string, Lesson>();
  const publish = (): void =>
    view.store.observe({ learnedAllocatable: new Map([...lessons].map(([key, each]) => [key, each.allocatable])) });

  function learnFrom(claim: NodeClaimObject | undefined, node: NodeObject | undefined): void {
    if (!claim || !node || !isOurs(claim.spec)) return;
    const className = claim.spec.nodeClassRef.name;
    const nodeClass = cluster.cache(EC2_NODE_CLASSES).get({ name: className });
    const classHash = claim.metadata.annotations?.[NODE_CLASS_HASH_ANNOTATION];
    if (!nodeClass || classHash !== platform.nodeClassHash(nodeClass)) return;
    const typeName = claim.metadata.labels?.[INSTANCE_TYPE_LABEL];
    const predicted = platform.instanceTypes(nodeClass).find(({ name }) => name === typeName)?.allocatable;
    if (!predicted) return;
    const key = `${className}/${typeName}`;
    const known = lessons.get(key)?.allocatable;
    const smaller = smallerPart(parseResources(node.status?.allocatable), { ...predicted, ...known });
    if (Object.keys(smaller).length === 0) return;
    lessons.set(key, { className, classHash, allocatable: { ...known, ...smaller } });
    publish();
    const fields = { node: node.metadata.name, instanceType: typeName, allocatable: formatResources(smaller) };
    log.info(fields, "a node is smaller than predicted; planning with its real size");
  }

  const hashOf = (claim: NodeClaimObject | undefined): string | undefined =>
    claim?.metadata.annotations?.[NODE_CLASS_HASH_ANNOTATION];
  const sizeOf = (node: NodeObject | undefined): string =>
    LEARNED_RESOURCES.map((name) => node?.status?.allocatable?.[name]).join();
  watch(context, NODES, (after, before) => {
    if (after && before && sizeOf(after) === sizeOf(before) && after.spec?.providerID === before.spec?.providerID)
      return;
    learnFrom(after && view.claimOf(after), after);
  });
  watch(context, NODE_CLAIMS, (after, before) => {
    if (!after || !before) return;
    const isNews = after.status?.providerID !== before.status?.providerID || hashOf(after) !== hashOf(before);
    if (isNews) learnFrom(after, view.nodeOf(after));
  });
  watch(context, EC2_NODE_CLASSES, (after, before) => {
    const hash = after && platform.nodeClassHash(after);
    const stale = [...lessons].filter(
      ([, each]) => each.className === before?.metadata.name && each.classHash !== hash,
    );
    for (const [key] of stale) lessons.delete(key);
    if (stale.length > 0) publish();
  });
}

function smallerPart(real: Resources, expected: Resources): Resources {
  const smaller = LEARNED_RESOURCES.filter(
    (name) => amountOf(real, name) > 0 && amountOf(real, name) < amountOf(expected, name),
  );
  return Object.fromEntries(smaller.map((name) => [name, amountOf(real, name)]));
}
