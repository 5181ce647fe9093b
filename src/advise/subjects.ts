import { PODS } from "../api/core/kinds.ts";
import { controllerOf, type KubeObject } from "../api/core/meta.ts";
import type { PodObject, PodTemplate } from "../api/core/pod.ts";
import { ZONE_LABEL } from "../api/names.ts";
import { demandOf } from "../manifests/complete/demand.ts";
import { describeObject, ofKind } from "../manifests/kinds.ts";
import type { Node } from "../model/node.ts";
import type { Pod } from "../model/pod.ts";
import { equalTo, labelOf } from "../model/requirements.ts";
import { podView } from "../report/plan-view.ts";
import { groupBy } from "../report/text.ts";
import type { Platform } from "../snapshot/platform.ts";
import { isFinished, readPod } from "../snapshot/read-pod.ts";
import type { SnapshotStore } from "../snapshot/store.ts";
import { resolveVolumes } from "../snapshot/volumes.ts";
import { isControlPlane } from "./nodes.ts";

/** A workload that gets a verdict. */
export interface Subject {
  readonly kind: string;
  /** `namespace/name`. */
  readonly workload: string;
  /** Its manifest, where the input has it. */
  readonly object?: KubeObject;
  readonly pods: readonly Pod[];
  /** Its newest pod, or what its template would give. */
  readonly sample: Pod;
  readonly template: PodTemplate;
  /** Where its pods run. */
  readonly nodes: readonly Node[];
}

export interface Surroundings {
  readonly platform: Platform;
  readonly store: Pick<SnapshotStore, "get" | "objects">;
  readonly nodes: ReadonlyMap<string, Node>;
}

const LISTED_WITHOUT_PODS = ["Deployment", "StatefulSet", "CronJob"];
/** A CronJob names each Job after the minute for which it was scheduled. */
const SCHEDULED_JOB = /^(.+)-\d{8}$/;

export const describeSubject = ({ kind, workload }: Pick<Subject, "kind" | "workload">): string =>
  `${kind}/${workload}`;

/** The workload at the top of a pod's chain of owners, which the input may hold only in part. */
function topOf(pod: Pod, manifests: ReadonlyMap<string, KubeObject>): Pick<Subject, "kind" | "workload"> {
  const { owner, namespace } = pod;
  if (!owner) return { kind: "Pod", workload: pod.id };
  const direct = { kind: owner.kind, workload: `${namespace}/${owner.name}` };
  const object = manifests.get(describeSubject(direct));
  const parent = object && ["ReplicaSet", "Job"].includes(owner.kind) ? controllerOf(object) : undefined;
  if (parent) return { kind: parent.kind, workload: `${namespace}/${parent.name}` };
  if (object) return direct;
  if (owner.kind === "Job") {
    const cron = { kind: "CronJob", workload: `${namespace}/${SCHEDULED_JOB.exec(owner.name)?.[1] ?? owner.name}` };
    return cron.workload !== direct.workload || manifests.has(describeSubject(cron)) ? cron : direct;
  }
  const { workload } = podView(pod);
  return owner.kind === "ReplicaSet" && workload !== direct.workload ? { kind: "Deployment", workload } : direct;
}

/** Advice is about where a pod belongs, so a claim that the input lacks does not stop it: its volume is where it runs. */
function readWithVolumes(object: PodObject, { platform, store, nodes }: Surroundings): Pod {
  const pod = readPod(object, platform);
  const { volumes, obstacle } = resolveVolumes(object, store);
  const zone = obstacle && labelOf(nodes.get(pod.nodeName ?? "")?.labels ?? {}, ZONE_LABEL);
  const nodeTerms = zone ? [{ labels: equalTo({ [ZONE_LABEL]: zone }), names: [] }] : undefined;
  if (obstacle) volumes.push({ name: `a volume of pod ${pod.id}`, nodeTerms, driver: undefined });
  return { ...pod, volumes, obstacle: pod.obstacle?.reason === "SchedulingGated" ? undefined : pod.obstacle };
}

function idle(object: KubeObject, template: PodTemplate, around: Surroundings): Subject {
  const { apiVersion, kind } = object;
  const { name, namespace } = object.metadata;
  const ownerReferences = [{ apiVersion, kind, name, uid: name, controller: true }];
  const metadata = { ...template.metadata, name, namespace, ownerReferences };
  const sample = readWithVolumes({ apiVersion: "v1", kind: "Pod", metadata, spec: template.spec }, around);
  return { kind, workload: sample.id, object, pods: [], sample, template, nodes: [] };
}

/** Every workload but DaemonSets, which follow the nodes, and what runs only on the control plane. */
export function subjectsOf(objects: readonly KubeObject[], around: Surroundings): Subject[] {
  const demands = objects.flatMap((object) => demandOf(object) ?? []);
  const manifests = new Map(demands.map(({ workload }) => [describeObject(workload), workload]));
  const members = ofKind(PODS, objects)
    .filter((object) => !isFinished(object) && !object.metadata.deletionTimestamp)
    .map((object) => ({ object, pod: readWithVolumes(object, around) }))
    .filter(({ pod }) => pod.role === "Workload")
    .map((member) => ({
      ...member,
      top: topOf(member.pod, manifests),
      node: around.nodes.get(member.pod.nodeName ?? ""),
    }));
  const running = groupBy(members, ({ top }) => describeSubject(top)).flatMap((group): Subject[] => {
    const onWorkers = group.filter(({ node }) => !node || !isControlPlane(node));
    if (onWorkers.length === 0) return [];
    const { top, pod, object } = onWorkers.reduce((a, b) => (b.pod.createdAtMillis > a.pod.createdAtMillis ? b : a));
    const pods = onWorkers.map((member) => member.pod);
    const nodes = [...new Set(onWorkers.flatMap(({ node }) => node ?? []))];
    return [{ ...top, object: manifests.get(describeSubject(top)), pods, sample: pod, template: object, nodes }];
  });
  const seen = new Set(members.map(({ top }) => describeSubject(top)));
  const others = demands
    .filter(({ workload }) => LISTED_WITHOUT_PODS.includes(workload.kind) && !seen.has(describeObject(workload)))
    .map(({ workload, template }) => idle(workload, template, around));
  return [...running, ...others].sort((a, b) => (describeSubject(a) < describeSubject(b) ? -1 : 1));
}
