import {
  DAEMON_SETS,
  DEPLOYMENTS,
  NODES,
  PODS,
  REPLICA_SETS,
  STATEFUL_SETS,
  VOLUME_CLAIMS,
  VOLUMES,
} from "../../api/core/kinds.ts";
import { controllerOf, type KubeObject, type ObjectMeta } from "../../api/core/meta.ts";
import type { PodObject, PodSpec } from "../../api/core/pod.ts";
import type { WorkloadObject } from "../../api/core/workload.ts";
import { isKind, type Kind } from "../../api/kind.ts";
import { NODE_CLAIMS } from "../../api/node-claim.ts";
import type { Admit } from "../../manifests/complete/admission.ts";
import { demandOf } from "../../manifests/complete/demand.ts";
import { CRON_JOBS, identityOf, JOBS, ofKind, REPLICATION_CONTROLLERS } from "../../manifests/kinds.ts";
import { selects } from "../../model/requirements.ts";
import { isFinished, readPod } from "../../snapshot/read-pod.ts";
import { ownedBy } from "../controllers/owners.ts";

const LASTING_WORKLOADS = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, REPLICA_SETS];

/**
 * Turns manifests or a dump into objects that can live on in a simulated cluster: what controllers made is left for
 * the simulated ones to make, and a pod whose controller is missing gets one, so that it comes back when evicted.
 */
export function prepareObjects(given: readonly KubeObject[], admit: Admit): KubeObject[] {
  const latest = [...new Map(given.map((object) => [identityOf(object), object])).values()];
  const identities = new Set(latest.map(({ kind, metadata }) => `${kind}/${metadata.namespace}/${metadata.name}`));
  const hasOwnerHere = (object: KubeObject): boolean => {
    const owner = controllerOf(object);
    return identities.has(`${owner?.kind}/${object.metadata.namespace}/${owner?.name}`);
  };
  const kept = latest.filter((object) => {
    if (object.metadata.deletionTimestamp || isKind(NODE_CLAIMS, object) || isKind(PODS, object)) return false;
    if (isKind(REPLICA_SETS, object)) return controllerOf(object)?.kind !== DEPLOYMENTS.kind || !hasOwnerHere(object);
    return !isKind(JOBS, object) || (!hasOwnerHere(object) && (demandOf(object)?.wanted !== 0 || object.spec.suspend));
  });
  const objects = kept.map((object) => admitted(fresh(object), admit));
  const pods = ofKind(PODS, latest).filter((pod) => {
    const isJobs = controllerOf(pod)?.kind === JOBS.kind && hasOwnerHere(pod);
    return !isFinished(pod) && !pod.metadata.deletionTimestamp && !isJobs && readPod(pod).role !== "Mirror";
  });
  const nodeNames = new Set(ofKind(NODES, objects).map(({ metadata }) => metadata.name));
  const live = pods.map((pod) => {
    const placed = { ...pod, spec: admit(pod.spec, pod) };
    return nodeNames.has(pod.spec.nodeName ?? "") ? { status: { phase: "Pending" }, ...placed } : unbound(placed);
  });
  return withVolumeClaims([...objects, ...withControllers(live, objects)]);
}

export function unbound({ apiVersion, kind, metadata, spec }: PodObject): PodObject {
  const { creationTimestamp: _, ...rest } = metadata;
  return { apiVersion, kind, metadata: rest, spec: { ...spec, nodeName: undefined }, status: { phase: "Pending" } };
}

/** Without its identity and status, so that its pods are adopted by selector and its status is worked out again. */
function fresh(object: KubeObject): KubeObject {
  const { name, namespace, labels, annotations, creationTimestamp } = object.metadata;
  const metadata: ObjectMeta = { name, namespace, labels, annotations, creationTimestamp };
  const keepsStatus = isKind(NODES, object) || isKind(VOLUMES, object);
  return { ...object, metadata, ...(!keepsStatus && { status: undefined }) };
}

function admitted(object: KubeObject, admit: Admit): KubeObject & { spec?: object } {
  const inTemplate = <S extends { template: { spec: PodSpec } }>(spec: S): S => ({
    ...spec,
    template: { ...spec.template, spec: admit(spec.template.spec, object) },
  });
  if (isKind(CRON_JOBS, object)) {
    return {
      ...object,
      spec: { ...object.spec, jobTemplate: { spec: inTemplate(object.spec.jobTemplate.spec) } },
    };
  }
  if (isKind(REPLICATION_CONTROLLERS, object)) {
    const selector = { matchLabels: object.spec.selector ?? object.spec.template.metadata?.labels };
    const { apiVersion, kind } = REPLICA_SETS;
    return { ...object, apiVersion, kind, spec: { ...inTemplate(object.spec), selector } };
  }
  const hasTemplate = isKind(JOBS, object) || LASTING_WORKLOADS.some((kind) => isKind(kind, object));
  return hasTemplate ? { ...object, spec: inTemplate((object as WorkloadObject).spec) } : object;
}

/** The pods, after stand-ins for the controllers that are missing. */
function withControllers(pods: readonly PodObject[], objects: readonly KubeObject[]): KubeObject[] {
  const workloads = LASTING_WORKLOADS.flatMap((kind) => ofKind(kind, objects)).map((workload) => ({
    namespace: workload.metadata.namespace,
    // A DaemonSet selects as a Deployment does.
    selector: demandOf({ ...workload, kind: DEPLOYMENTS.kind })?.selector,
  }));
  const families = new Map<string, PodObject[]>();
  for (const pod of pods) {
    const { namespace, labels = {} } = pod.metadata;
    const owner = controllerOf(pod);
    if (!owner || workloads.some((each) => each.namespace === namespace && selects(each.selector, labels))) continue;
    // Pods with volumes of their own cannot stand in for each other.
    const key = `${owner.kind}/${namespace}/${owner.kind === STATEFUL_SETS.kind ? pod.metadata.name : owner.name}`;
    const family = families.get(key) ?? [];
    family.push(pod);
    families.set(key, family);
  }
  const taken = new Set(objects.map(identityOf));
  const owners = new Map<PodObject, WorkloadObject>();
  const standIns = [...families].map(([key, family]) => {
    const kind = key.startsWith(`${DAEMON_SETS.kind}/`) ? DAEMON_SETS : REPLICA_SETS;
    const workload = standIn(kind, key.slice(key.lastIndexOf("/") + 1), family);
    while (taken.has(identityOf(workload))) workload.metadata.name += "-x";
    taken.add(identityOf(workload));
    workload.metadata.uid = `stand-in/${key}`;
    for (const pod of family) owners.set(pod, workload);
    return workload;
  });
  const owned = pods.map((pod) => {
    const owner = owners.get(pod);
    return owner ? { ...pod, metadata: { ...pod.metadata, ownerReferences: ownedBy(owner) } } : pod;
  });
  return [...standIns, ...owned];
}

function standIn(kind: Kind, name: string, family: readonly PodObject[]): WorkloadObject {
  const { metadata, spec } = family[0] as PodObject;
  const shared = Object.entries(metadata.labels ?? {}).filter(([key, value]) =>
    family.every((pod) => pod.metadata.labels?.[key] === value),
  );
  const labels = Object.fromEntries(shared);
  // A DaemonSet's pod is pinned to its node by an affinity that replaced the template's.
  const affinity = kind === DAEMON_SETS ? undefined : spec.affinity;
  return {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: { name, namespace: metadata.namespace },
    spec: {
      replicas: kind === DAEMON_SETS ? undefined : family.length,
      // No selector: labels that its pods share may be those of other pods too, which it must not adopt.
      template: {
        metadata: { labels, annotations: metadata.annotations },
        spec: { ...spec, affinity, nodeName: undefined },
      },
    },
  };
}

/** Dumps often leave out claims or volumes. A missing one becomes a claim that binds where its pod lands. */
function withVolumeClaims(objects: readonly KubeObject[]): KubeObject[] {
  const volumes = new Set(ofKind(VOLUMES, objects).map(({ metadata }) => metadata.name));
  const all = new Map<string, KubeObject>();
  for (const object of objects) {
    const spec = isKind(PODS, object) ? object.spec : demandOf(object)?.template.spec;
    for (const { persistentVolumeClaim: used } of spec?.volumes ?? []) {
      const claim = used && {
        apiVersion: "v1",
        kind: VOLUME_CLAIMS.kind,
        metadata: { namespace: object.metadata.namespace, name: used.claimName },
      };
      if (claim && !all.has(identityOf(claim))) all.set(identityOf(claim), claim);
    }
    const lost = isKind(VOLUME_CLAIMS, object) && !volumes.has(object.spec?.volumeName ?? "");
    all.set(
      identityOf(object),
      lost ? ({ ...object, spec: { ...object.spec, volumeName: undefined } } as KubeObject) : object,
    );
  }
  return [...all.values()];
}
