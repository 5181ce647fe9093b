import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import { isKind } from "../../api/kind.ts";
import {
  OPENSHIFT_NODE_CLASSES,
  type OpenshiftNodeClassObject,
  type OpenshiftNodeClassSpec,
} from "../../api/openshift-node-class.ts";
import { ofKind } from "../../manifests/kinds.ts";
import { DEFAULT_CLASS, ec2SpecOf } from "./convert.ts";

/** Only the management cluster knows the real ones, and neither bears on a plan. */
const UNKNOWN_BOOT = { amiSelectorTerms: [{ id: "ami-rhcos" }], userData: "{}" };

/** The EC2NodeClass that a class would produce. What comes from the management cluster is kept from `existing`. */
export function derivedClass(
  name: string,
  spec: OpenshiftNodeClassSpec,
  existing?: Ec2NodeClassObject,
): Ec2NodeClassObject {
  const known = existing?.spec;
  const discovered = known?.securityGroupSelectorTerms?.[0]?.tags?.["karpenter.sh/discovery"];
  const tags = Object.entries(known?.tags ?? {}).map(([key, value]) => ({ key, value, overridePolicy: "Allow" }));
  const cluster = { infraId: discovered ?? "cluster", instanceProfile: known?.instanceProfile, tags };
  const { apiVersion, kind } = EC2_NODE_CLASSES;
  return { apiVersion, kind, metadata: { name }, ...existing, spec: ec2SpecOf(spec, cluster, known ?? UNKNOWN_BOOT) };
}

/** Another release or other kubelet settings bring another Ignition configuration, and so replace the nodes. */
function withBootOf({ spec, status }: OpenshiftNodeClassObject, existing: Ec2NodeClassObject): Ec2NodeClassObject {
  const { kubelet } = derivedClass("", spec).spec;
  const moves = spec.version !== undefined && status?.version !== undefined && spec.version !== status.version;
  if (!moves && isDeepStrictEqual(kubelet, existing.spec.kubelet)) return existing;
  return { ...existing, spec: { ...existing.spec, userData: UNKNOWN_BOOT.userData } };
}

/**
 * Adds what the controller would make of the OpenshiftEC2NodeClasses among the objects, the class `default` too.
 * An EC2NodeClass that a cluster holds stays as it is, unless its class was `written` anew.
 */
export function withDerivedClasses(
  objects: readonly KubeObject[],
  written: readonly KubeObject[],
): readonly KubeObject[] {
  const sources = ofKind(OPENSHIFT_NODE_CLASSES, objects);
  if (sources.length === 0) return objects;
  const edited = ofKind(OPENSHIFT_NODE_CLASSES, written).filter(({ metadata }) => !metadata.uid);
  const classes = new Map(ofKind(EC2_NODE_CLASSES, objects).map((each) => [each.metadata.name, each]));
  for (const source of sources) {
    const { name } = source.metadata;
    const existing = classes.get(name);
    if (existing && !edited.some(({ metadata }) => metadata.name === name)) continue;
    classes.set(name, derivedClass(name, source.spec, existing && withBootOf(source, existing)));
  }
  if (!classes.has(DEFAULT_CLASS)) classes.set(DEFAULT_CLASS, derivedClass(DEFAULT_CLASS, {}));
  return [...objects.filter((object) => !isKind(EC2_NODE_CLASSES, object)), ...classes.values()];
}
