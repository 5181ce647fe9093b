import { DAEMON_SETS, PODS } from "../../api/core/kinds.ts";
import { controllerOf, type KubeObject, keyOf } from "../../api/core/meta.ts";
import type { PodObject, PodTemplate } from "../../api/core/pod.ts";
import { isKind } from "../../api/kind.ts";
import { readPod } from "../../snapshot/read-pod.ts";
import { InputError } from "../input-error.ts";
import { describeObject, identityOf, ofKind } from "../kinds.ts";
import { MOST_PODS } from "../limits.ts";
import type { Manifests } from "../read.ts";
import { type Admit, createAdmission } from "./admission.ts";
import type { Applied } from "./apply.ts";
import { type Demand, demandOf } from "./demand.ts";
import { podsByDemand } from "./ownership.ts";
import { newReplicas, type Order } from "./replicas.ts";

interface Context {
  readonly written: Applied["written"];
  readonly admit: Admit;
  /** Gets the pods that applying the files would end. */
  readonly ended: Set<KubeObject>;
  readonly warnings: string[];
}

/** Whether a changed template asks something else of nodes. A new image alone starts a rollout, but changes no plan. */
function rollsOut(owner: KubeObject, before: PodTemplate, after: PodTemplate, context: Context): boolean {
  const metadata = { ...owner.metadata, labels: after.metadata?.labels };
  const [was, is] = [before, after].map(
    ({ spec }) => readPod({ apiVersion: "v1", kind: "Pod", metadata, spec: context.admit(spec, owner) }).shape.key,
  );
  if (was !== is) context.warnings.push(`${describeObject(owner)} changes, so the plan is for after its rollout.`);
  return was !== is;
}

/** The order in which a workload keeps its pods when it shrinks: bound before pending, old before young. */
function bySeniority(a: PodObject, b: PodObject): number {
  const [since, until] = [a.metadata.creationTimestamp ?? "", b.metadata.creationTimestamp ?? ""];
  return Number(!a.spec.nodeName) - Number(!b.spec.nodeName) || Number(since > until) - Number(since < until);
}

function byOrdinal(a: PodObject, b: PodObject): number {
  const ordinal = ({ metadata }: PodObject): number => Number(/\d+$/.exec(metadata.name)?.[0] ?? 0);
  return ordinal(a) - ordinal(b);
}

function orderFor(demand: Demand, pods: readonly PodObject[], context: Context): Order {
  const { workload, template, wanted } = demand;
  const isStateful = workload.kind === "StatefulSet";
  // A StatefulSet's pod is replaced only once it is gone, and any other's at once.
  const counted = pods.filter(({ metadata }) => isStateful || !metadata.deletionTimestamp);
  counted.sort(isStateful ? byOrdinal : bySeniority);
  const earlier = context.written.get(workload);
  const before = earlier && counted.length > 0 ? demandOf(earlier) : undefined;
  let staying = before && wanted < before.wanted ? counted.slice(0, wanted) : counted;
  const replacesPods = isStateful || workload.kind === "Deployment";
  if (before && replacesPods && rollsOut(workload, before.template, template, context)) staying = [];
  for (const pod of counted.slice(staying.length)) context.ended.add(pod);
  const spec = context.admit(template.spec, workload);
  return { demand, count: Math.max(wanted - staying.length, 0), spec, newest: staying.at(-1) };
}

function refuseTooMany(orders: readonly Order[], { locate }: Manifests): void {
  const total = orders.reduce((sum, { count }) => sum + count, 0);
  if (total <= MOST_PODS) return;
  const { workload, wantedPath } = orders.reduce((a, b) => (b.count > a.count ? b : a)).demand;
  const [asked, limit] = [total, MOST_PODS].map((count) => count.toLocaleString("en-US"));
  const message = `the workloads ask for ${asked} pods, more than the limit of ${limit}`;
  throw new InputError(locate(workload, { path: wantedPath, message }));
}

/** A DaemonSet's running pods would stand for its template, so those of a changed one have to go. */
function endChangedDaemons(objects: readonly KubeObject[], pods: readonly PodObject[], context: Context): void {
  for (const set of ofKind(DAEMON_SETS, objects)) {
    const earlier = context.written.get(set);
    if (!earlier || !isKind(DAEMON_SETS, earlier)) continue;
    if (!rollsOut(set, earlier.spec.template, set.spec.template, context)) continue;
    for (const pod of pods) {
      const owner = pod.metadata.namespace === set.metadata.namespace ? controllerOf(pod) : undefined;
      if (owner?.kind === set.kind && owner.name === set.metadata.name) context.ended.add(pod);
    }
  }
}

function admitted(object: KubeObject, { written, admit }: Context): KubeObject {
  // An object with a UID has been through an API server.
  if (!written.has(object) || (isKind(PODS, object) && object.metadata.uid)) return object;
  if (isKind(PODS, object)) return { ...object, spec: admit(object.spec, object) } as PodObject;
  if (!isKind(DAEMON_SETS, object)) return object;
  const template = { ...object.spec.template, spec: admit(object.spec.template.spec, object) };
  return { ...object, spec: { ...object.spec, template } } as KubeObject;
}

/**
 * Does for the objects of files what the API server and the workload controllers would: fills in pods' defaults, and
 * adds the pods and volume claims that are missing. In a live cluster they have done so already.
 */
export function withPods({ objects, written }: Applied, manifests: Manifests, warnings: string[]): KubeObject[] {
  const context = { written, admit: createAdmission(objects, warnings), ended: new Set<KubeObject>(), warnings };
  const pods = ofKind(PODS, objects);
  const demands = objects.flatMap((object) => (object.kind === "Pod" ? [] : (demandOf(object) ?? [])));
  const orders = [...podsByDemand(demands, pods)]
    .filter(([{ workload }]) => written.has(workload) && !workload.metadata.deletionTimestamp)
    .map(([demand, own]) => orderFor(demand, own, context))
    // A StatefulSet's pods need their exact names, so they choose first.
    .sort(
      (a, b) => Number(b.demand.workload.kind === "StatefulSet") - Number(a.demand.workload.kind === "StatefulSet"),
    );
  refuseTooMany(orders, manifests);
  endChangedDaemons(objects, pods, context);

  const result = objects.filter((object) => !context.ended.has(object)).map((object) => admitted(object, context));
  const taken = new Set(pods.filter((pod) => !context.ended.has(pod)).map(({ metadata }) => keyOf(metadata)));
  const claims = new Set(objects.filter(({ kind }) => kind === "PersistentVolumeClaim").map(identityOf));
  for (const order of orders) {
    for (const object of newReplicas(order, taken)) {
      if (object.kind === "Pod" || !claims.has(identityOf(object))) result.push(object);
    }
  }
  return result;
}
