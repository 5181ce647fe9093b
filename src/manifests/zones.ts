import { NODES } from "../api/core/kinds.ts";
import type { KubeObject } from "../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { isKind } from "../api/kind.ts";
import { LABEL_ALIASES, ZONE_LABEL } from "../api/names.ts";
import { NODE_CLAIMS } from "../api/node-claim.ts";
import { NODE_POOLS } from "../api/node-pool.ts";
import { equalTo } from "../model/requirements.ts";

function zonesIn(requirements: readonly { key: string; operator: string; values?: readonly string[] }[]): string[] {
  return requirements
    .filter(({ key, operator }) => (LABEL_ALIASES.get(key) ?? key) === ZONE_LABEL && operator === "In")
    .flatMap(({ values = [] }) => values);
}

/** The zones that Nodes, NodePools and node classes name, once for each mention. */
export function namedZones(objects: readonly KubeObject[]): string[] {
  return objects.flatMap((object) => {
    if (isKind(NODES, object) || isKind(NODE_CLAIMS, object)) return zonesIn(equalTo(object.metadata.labels));
    if (isKind(EC2_NODE_CLASSES, object)) return object.status?.subnets?.map(({ zone }) => zone) ?? [];
    if (!isKind(NODE_POOLS, object)) return [];
    const { metadata, spec } = object.spec.template;
    return zonesIn([...spec.requirements, ...equalTo(metadata?.labels)]);
  });
}
