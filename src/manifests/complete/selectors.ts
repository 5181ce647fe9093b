// Only AWS can say what a selector term selects, so a node class that a file changes keeps the status that it has.
import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import { isKind } from "../../api/kind.ts";
import { describeObject } from "../kinds.ts";

const UNPREDICTABLE = [
  "subnetSelectorTerms",
  "securityGroupSelectorTerms",
  "capacityReservationSelectorTerms",
] as const;

/** Takes new image terms to select new images, since that is why people change them, and warns of the other terms. */
export function withChangedSelectors(before: KubeObject, after: KubeObject, warnings: string[]): KubeObject {
  if (!isKind(EC2_NODE_CLASSES, before) || !isKind(EC2_NODE_CLASSES, after) || !before.status) return after;
  const changes = (field: keyof Ec2NodeClassObject["spec"]): boolean =>
    !isDeepStrictEqual(before.spec[field], after.spec[field]);
  const name = describeObject(after);
  for (const field of UNPREDICTABLE.filter(changes)) {
    warnings.push(
      `${name} changes ${field}. Nodes that the new terms do not match will drift, which is not shown here.`,
    );
  }
  const images = after.status?.amis;
  if (!changes("amiSelectorTerms") || !images?.length || !isDeepStrictEqual(images, before.status.amis)) return after;
  warnings.push(`${name} changes amiSelectorTerms. This assumes that they select other images than the nodes have.`);
  const amis = images.map((image) => ({ ...image, id: `successor of ${image.id}` }));
  const assumed: Ec2NodeClassObject = { ...after, status: { ...after.status, amis } };
  return assumed;
}
