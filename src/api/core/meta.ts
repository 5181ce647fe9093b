export type StringMap = Readonly<Record<string, string>>;
/** YAML lets people write `cpu: 2` as well as `cpu: "2"`. */
export type Quantity = string | number;
export type ResourceList = Readonly<Record<string, Quantity>>;

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ObjectMeta {
  name: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: StringMap;
  annotations?: StringMap;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

export interface ObjectRef {
  name: string;
  namespace?: string;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  observedGeneration?: number;
}

export interface SelectorRequirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: StringMap;
  matchExpressions?: SelectorRequirement[];
}

/** One change is looked up in many maps in a row, and each new string would have to be hashed again. */
const lastKey = { namespace: "", name: "", key: "" };

/** `namespace/name`, or the name alone for an object that has no namespace. */
export function keyOf({ name, namespace }: ObjectRef): string {
  if (!namespace) return name;
  if (name !== lastKey.name || namespace !== lastKey.namespace) {
    lastKey.namespace = namespace;
    lastKey.name = name;
    lastKey.key = `${namespace}/${name}`;
  }
  return lastKey.key;
}

/** Undoes `keyOf`. */
export function refOf(key: string): ObjectRef {
  const slash = key.indexOf("/");
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function conditionOf<C extends Condition>(conditions: readonly C[] | undefined, type: string): C | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export function isTrue(conditions: readonly Condition[] | undefined, type: string): boolean {
  return conditionOf(conditions, type)?.status === "True";
}

/** Each version of an object repeats most of its times, and objects that were made together share them. */
const parsedTimes = new Map<string, number>();
const MOST_PARSED_TIMES = 2048;

export function millisOf(timestamp: string | undefined): number | undefined {
  if (!timestamp) return undefined;
  let millis = parsedTimes.get(timestamp);
  if (millis === undefined) {
    if (parsedTimes.size >= MOST_PARSED_TIMES) parsedTimes.clear();
    millis = Date.parse(timestamp);
    parsedTimes.set(timestamp, millis);
  }
  return Number.isNaN(millis) ? undefined : millis;
}

let lastStamp = { second: Number.NaN, text: "" };

/** RFC 3339 in whole seconds, as the API server stores times. */
export function timestampOf(millis: number): string {
  const second = Math.floor(millis / 1000);
  if (second !== lastStamp.second) lastStamp = { second, text: new Date(millis).toISOString().replace(/\.\d+Z$/, "Z") };
  return lastStamp.text;
}
