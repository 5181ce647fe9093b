import type { KubeObject } from "../api/core/meta.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject, ec2NodeClassSchema } from "../api/ec2-node-class.ts";
import { isKind } from "../api/kind.ts";
import { NODE_POOLS, type NodePoolObject } from "../api/node-pool.ts";
import {
  OPENSHIFT_NODE_CLASSES,
  type OpenshiftNodeClassObject,
  type OpenshiftNodeClassSpec,
} from "../api/openshift-node-class.ts";
import { scaledQuantity } from "../api/quantity.ts";
import { imageFamilyOf } from "../cloud/aws/family.ts";
import { nodeClassProblems } from "../cloud/aws/problems.ts";
import { type FieldProblem, InputError } from "../manifests/input-error.ts";
import { describeObject } from "../manifests/kinds.ts";
import { readNodePool } from "../snapshot/read-node-pool.ts";
import { DEFAULT_CLASS, defaultSelectors } from "./classes/convert.ts";
import { derivedClass } from "./classes/offline.ts";
import { poolFaults, spotWarning } from "./pool-rules.ts";
import { controlPlaneVersion, pinProblem, whyTooOld } from "./versions.ts";

export interface Finding extends FieldProblem {
  readonly severity: "error" | "warning";
}

const SMALLEST_ROOT_GIB = 100;
const RESERVED_TAG = /^(red-hat-managed$|api\.openshift\.com\/)/;

const error = (problem: FieldProblem): Finding => ({ ...problem, severity: "error" });
const warning = (problem: FieldProblem): Finding => ({ ...problem, severity: "warning" });

/** Gives what ROSA has against one of these objects. Throws where they show a control plane that is too old. */
export function rosaReviewer(objects: readonly KubeObject[]): (object: KubeObject) => Finding[] {
  // A dump of a management cluster holds many control planes, and none of them need be the one that is meant.
  const versioned = objects.filter((object) => controlPlaneVersion(object) !== undefined);
  const [plane] = new Set(versioned.map(controlPlaneVersion)).size === 1 ? versioned : [];
  if (plane) refuseOldControlPlane(plane);
  return (object) => findingsOf(object, controlPlaneVersion(plane));
}

export function refuseOldControlPlane(plane: KubeObject): void {
  const message = whyTooOld(controlPlaneVersion(plane));
  const fix = "Upgrade the cluster. Until then, use machine pools.";
  if (message) throw new InputError({ object: describeObject(plane), message, fix });
}

function findingsOf(object: KubeObject, controlPlane: string | undefined): Finding[] {
  if (isKind(NODE_POOLS, object)) return poolFindings(object);
  if (isKind(EC2_NODE_CLASSES, object)) return [...nodeClassProblems(object), ...familyFindings(object)];
  if (isKind(OPENSHIFT_NODE_CLASSES, object))
    return [...classFindings(object), ...pinFindings(object, controlPlane), ...defaultFindings(object)];
  return [];
}

function poolFindings(object: NodePoolObject): Finding[] {
  const pool = readNodePool(object);
  if (!pool) return [];
  const spot = spotWarning(pool);
  return [...[...poolFaults(pool)].map(error), ...(spot ? [warning(spot)] : [])];
}

function familyFindings({ spec }: Ec2NodeClassObject): Finding[] {
  const { name, boot } = imageFamilyOf(spec);
  const message = `is for ${name} nodes, which cannot join an OpenShift cluster.`;
  return boot === "Custom" ? [] : [warning({ path: ["spec"], message, fix: "Write an OpenshiftEC2NodeClass." })];
}

function defaultFindings({ metadata, spec }: OpenshiftNodeClassObject): Finding[] {
  const extra = metadata.name === DEFAULT_CLASS && Object.keys(spec).find((field) => !(field in defaultSelectors("")));
  const fix = "Give this class another name, and point the NodePool at that.";
  return extra ? [error({ path: ["spec", extra], message: "cannot be set on the class default", fix })] : [];
}

function pinFindings({ spec, status }: OpenshiftNodeClassObject, controlPlane: string | undefined): Finding[] {
  const message = spec.version && controlPlane && pinProblem(spec.version, status?.version, controlPlane);
  return message ? [error({ path: ["spec", "version"], message })] : [];
}

/** Errors are what would make its EC2NodeClass unusable. Warnings are rules that ROSA documents and does not enforce. */
export function* classFindings({ metadata, spec }: OpenshiftNodeClassObject): Iterable<Finding> {
  const derived = derivedClass(metadata.name, spec);
  for (const { path, message } of ec2NodeClassSchema.safeParse(derived).error?.issues ?? []) {
    yield error({ path: path as FieldProblem["path"], message });
  }
  yield* nodeClassProblems(derived);
  yield* kubeletFindings(spec.kubelet ?? {});
  const disks = spec.blockDeviceMappings ?? [];
  const root = disks.find(({ rootVolume }) => rootVolume === "RootVolume") ?? disks[0];
  if (
    root &&
    ((root.ebs?.volumeSizeGiB ?? SMALLEST_ROOT_GIB) < SMALLEST_ROOT_GIB || root.ebs?.encrypted !== "Encrypted")
  ) {
    const message = `ROSA asks for a root volume that is Encrypted and has at least ${SMALLEST_ROOT_GIB} GiB.`;
    yield warning({ path: ["spec", "blockDeviceMappings", disks.indexOf(root)], message });
  }
  if (spec.ipAddressAssociation === "Public") {
    yield warning({ path: ["spec", "ipAddressAssociation"], message: "ROSA does not support public addresses." });
  }
  for (const key of Object.keys(spec.tags ?? {}).filter((each) => RESERVED_TAG.test(each))) {
    yield warning({ path: ["spec", "tags", key], message: "is reserved on ROSA." });
  }
}

function* kubeletFindings(kubelet: NonNullable<OpenshiftNodeClassSpec["kubelet"]>): Iterable<Finding> {
  const refuse = (path: string[], message: string): Finding => error({ path: ["spec", "kubelet", ...path], message });
  if ("registerWithTaints" in kubelet)
    yield refuse(["registerWithTaints"], "is not allowed: set taints in the NodePool");
  const amountOf = (threshold: string): number => scaledQuantity(threshold.replace(/%$/, ""), 3) ?? Number.NaN;
  for (const [signal, hard] of Object.entries(kubelet.evictionHard ?? {})) {
    const soft = kubelet.evictionSoft?.[signal];
    const comparable = typeof soft === "string" && soft.endsWith("%") === hard.endsWith("%");
    if (comparable && amountOf(soft) < amountOf(hard))
      yield refuse(["evictionSoft", signal], `cannot be below evictionHard's ${hard}`);
  }
}
