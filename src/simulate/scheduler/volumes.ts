import { STORAGE_CLASSES, VOLUME_CLAIMS, VOLUMES } from "../../api/core/kinds.ts";
import type { SelectorRequirement } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import type { PersistentVolumeClaimObject, StorageClassObject } from "../../api/core/storage.ts";
import { ZONE_LABEL } from "../../api/names.ts";
import { requirementOf, selects } from "../../model/requirements.ts";
import type { Store } from "../api/store.ts";
import type { Filter } from "./filters.ts";
import type { NodeInfo } from "./state.ts";

const DEFAULT_CLASS_ANNOTATION = "storageclass.kubernetes.io/is-default-class";

/** A bound claim keeps its pod where the volume is, and an unbound one where its class can make volumes. */
export function volumeFilters(store: Store, pod: PodObject): Filter[] {
  return claimsOf(store, pod).map((claim): Filter => {
    if (!claim) return () => false;
    const alternatives = reachOf(store, claim)?.map((rules) => rules.map(requirementOf));
    return (node) => alternatives?.some((rules) => selects(rules, node.labels)) ?? true;
  });
}

/** Gives each unbound claim a volume in the node's zone. */
export function provisionVolumes(store: Store, pod: PodObject, node: NodeInfo): void {
  for (const claim of claimsOf(store, pod)) {
    if (!claim || claim.spec?.volumeName) continue;
    const name = `pvc-${claim.metadata.uid}`;
    const zone = node.labels[ZONE_LABEL];
    const nodeSelectorTerms = [{ matchExpressions: [{ key: ZONE_LABEL, operator: "In", values: [zone] }] }];
    const driver = classOf(store, claim)?.provisioner;
    const spec = {
      nodeAffinity: zone && { required: { nodeSelectorTerms } },
      csi: driver && { driver, volumeHandle: name },
    };
    const status = { phase: "Bound" };
    store.create({ apiVersion: "v1", kind: VOLUMES.kind, metadata: { name }, spec, status });
    store.update({ ...claim, spec: { ...claim.spec, volumeName: name }, status });
  }
}

function claimsOf(store: Store, { metadata, spec }: PodObject): (PersistentVolumeClaimObject | undefined)[] {
  return (spec.volumes ?? []).flatMap(({ persistentVolumeClaim: claim }) =>
    claim ? [store.get(VOLUME_CLAIMS, { namespace: metadata.namespace, name: claim.claimName })] : [],
  );
}

function reachOf(store: Store, claim: PersistentVolumeClaimObject): SelectorRequirement[][] | undefined {
  const name = claim.spec?.volumeName;
  if (name) {
    const terms = store.get(VOLUMES, { name })?.spec?.nodeAffinity?.required?.nodeSelectorTerms;
    return terms?.map((term) => term.matchExpressions ?? []);
  }
  const terms = classOf(store, claim)?.allowedTopologies;
  if (!terms?.length) return undefined;
  return terms.map((term) => (term.matchLabelExpressions ?? []).map((rule) => ({ ...rule, operator: "In" })));
}

function classOf(store: Store, claim: PersistentVolumeClaimObject): StorageClassObject | undefined {
  const name = claim.spec?.storageClassName;
  if (name !== undefined) return store.get(STORAGE_CLASSES, { name });
  return store.all(STORAGE_CLASSES).find(({ metadata }) => metadata.annotations?.[DEFAULT_CLASS_ANNOTATION] === "true");
}
