import { STORAGE_CLASSES, VOLUME_CLAIMS, VOLUMES } from "../api/core/kinds.ts";
import type { PodObject, Volume } from "../api/core/pod.ts";
import type { PersistentVolumeClaimObject, StorageClassObject } from "../api/core/storage.ts";
import { ZONE_LABEL } from "../api/names.ts";
import type { NodeTerm, Obstacle, PodVolume } from "../model/pod.ts";
import { nodeRequirementOf, nodeTermOf, withStableKeys } from "./node-terms.ts";
import type { SnapshotStore } from "./store.ts";

type Objects = Pick<SnapshotStore, "get" | "objects">;
/** A volume, or what is wrong with it. */
type Resolved = PodVolume | string;

const EBS_DRIVER = "ebs.csi.aws.com";
const NO_PROVISIONER = "kubernetes.io/no-provisioner";
const DEFAULT_CLASS_ANNOTATION = "storageclass.kubernetes.io/is-default-class";

export function usesVolumes({ spec }: PodObject): boolean {
  return (
    spec.volumes?.some((each) => each.persistentVolumeClaim || each.ephemeral || each.awsElasticBlockStore) ?? false
  );
}

export function resolveVolumes(pod: PodObject, objects: Objects): { volumes: PodVolume[]; obstacle?: Obstacle } {
  const all = (pod.spec.volumes ?? []).flatMap((volume) => resolve(volume, pod, objects) ?? []);
  const problem = all.find((each) => typeof each === "string");
  const volumes = all.filter((each) => typeof each !== "string");
  return problem ? { volumes, obstacle: { reason: "Volume", message: problem } } : { volumes };
}

function resolve(volume: Volume, { metadata }: PodObject, objects: Objects): Resolved | undefined {
  if (volume.awsElasticBlockStore) {
    return { name: `EBS volume ${volume.awsElasticBlockStore.volumeID}`, nodeTerms: undefined, driver: EBS_DRIVER };
  }
  if (!volume.persistentVolumeClaim && !volume.ephemeral) return undefined;
  const namespace = metadata.namespace ?? "default";
  const claimName = volume.persistentVolumeClaim?.claimName ?? `${metadata.name}-${volume.name}`;
  const name = `PersistentVolumeClaim ${namespace}/${claimName}`;
  const claim = objects.get(VOLUME_CLAIMS, { namespace, name: claimName });
  if (!claim) {
    if (!volume.ephemeral) return `${name} does not exist. Create it.`;
    return unbound(name, volume.ephemeral.volumeClaimTemplate?.spec?.storageClassName, false, objects);
  }
  if (claim.status?.phase === "Lost") return `${name} has lost its volume. Restore the volume or replace the claim.`;
  // A claim in use outlives its deletion, and still ties its running pod to a place.
  if (claim.metadata.deletionTimestamp) return `${name} is being deleted. Create it anew once it is gone.`;
  if (claim.spec?.volumeName) return bound(name, claim.spec.volumeName, objects);
  return unbound(name, claim.spec?.storageClassName, isApplied(claim), objects);
}

function isApplied(claim: PersistentVolumeClaimObject): boolean {
  return claim.status?.phase !== undefined;
}

function bound(name: string, volumeName: string, objects: Objects): Resolved {
  const volume = objects.get(VOLUMES, { name: volumeName });
  if (!volume)
    return `${name} is bound to PersistentVolume ${volumeName}, which does not exist. Create it, or add it to the input.`;
  if (volume.metadata.deletionTimestamp)
    return `${name} is bound to PersistentVolume ${volumeName}, which is being deleted. Replace the claim.`;
  const { nodeAffinity, csi, awsElasticBlockStore } = volume.spec ?? {};
  const terms = nodeAffinity?.required?.nodeSelectorTerms.map(nodeTermOf);
  // Volumes from before node affinity name their zones in a label, which the scheduler still enforces.
  const zones = withStableKeys(volume.metadata.labels ?? {})[ZONE_LABEL]?.split("__");
  const inZones = zones ? [nodeRequirementOf({ key: ZONE_LABEL, operator: "In", values: zones })] : [];
  const nodeTerms = zones
    ? (terms ?? [{ labels: [], names: [] }]).map(
        (term): NodeTerm => ({ ...term, labels: [...term.labels, ...inZones] }),
      )
    : terms;
  return { name, nodeTerms, driver: csi?.driver ?? (awsElasticBlockStore && EBS_DRIVER) };
}

/** A claim that is not `applied` comes from a manifest: nothing has had the chance to bind it yet. */
function unbound(name: string, className: string | undefined, applied: boolean, objects: Objects): Resolved {
  const storageClass =
    className === undefined ? defaultClass(objects) : objects.get(STORAGE_CLASSES, { name: className });
  if (!storageClass) {
    if (!applied && className !== "") return { name, nodeTerms: undefined, driver: EBS_DRIVER };
    return className
      ? `${name} uses StorageClass ${className}, which does not exist. Create it.`
      : `${name} is unbound and has no StorageClass. Give it one, or bind it to a volume.`;
  }
  const { metadata, provisioner, volumeBindingMode, allowedTopologies } = storageClass;
  if (provisioner === NO_PROVISIONER) {
    return `${name} is unbound, and StorageClass ${metadata.name} cannot create a volume on a new node. Provide a PersistentVolume for it.`;
  }
  if (applied && volumeBindingMode !== "WaitForFirstConsumer") {
    return `${name} is not bound yet, and StorageClass ${metadata.name} binds before scheduling. Check its provisioner, or use volumeBindingMode WaitForFirstConsumer.`;
  }
  const terms = (allowedTopologies ?? []).map(({ matchLabelExpressions }) =>
    nodeTermOf({ matchExpressions: matchLabelExpressions?.map((each) => ({ ...each, operator: "In" })) }),
  );
  const driver = provisioner === "kubernetes.io/aws-ebs" ? EBS_DRIVER : provisioner;
  return { name, nodeTerms: terms.length > 0 ? terms : undefined, driver };
}

/** Of several defaults, the API server takes the newest. */
function defaultClass(objects: Objects): StorageClassObject | undefined {
  const createdAt = (each: StorageClassObject): string => each.metadata.creationTimestamp ?? "";
  return [...objects.objects(STORAGE_CLASSES)]
    .filter(({ metadata }) => metadata.annotations?.[DEFAULT_CLASS_ANNOTATION] === "true")
    .sort((a, b) => createdAt(a).localeCompare(createdAt(b)))
    .at(-1);
}
