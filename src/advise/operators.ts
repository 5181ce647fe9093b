import { PODS, STATEFUL_SETS } from "../api/core/kinds.ts";
import { controllerOf, type KubeObject, keyOf } from "../api/core/meta.ts";
import { groupOf } from "../api/kind.ts";
import { completeManifests } from "../manifests/complete.ts";
import { InputError } from "../manifests/input-error.ts";
import { describeObject, identityOf, ofKind } from "../manifests/kinds.ts";
import { parseManifests } from "../manifests/read.ts";

// Prometheus Operator's resources. In files they stand for the largest pods of the floor, which do not exist yet.

interface Declared extends KubeObject {
  spec?: Record<string, unknown> & {
    podMetadata?: { labels?: object; annotations?: object };
    storage?: { volumeClaimTemplate?: { spec?: object } };
  };
}

const GROUP = "monitoring.coreos.com";
const PREFIXES = new Map([
  ["Prometheus", "prometheus"],
  ["PrometheusAgent", "prom-agent"],
  ["Alertmanager", "alertmanager"],
  ["ThanosRuler", "thanos-ruler"],
]);

function statefulSetOf({ kind, metadata, spec = {} }: Declared, name: string): object {
  const { replicas = 1, shards = 1, resources, podMetadata, storage } = spec;
  const { nodeSelector, affinity, tolerations, topologySpreadConstraints, priorityClassName } = spec;
  const own = { "app.kubernetes.io/name": PREFIXES.get(kind), "app.kubernetes.io/instance": metadata.name };
  const claim = storage?.volumeClaimTemplate;
  return {
    apiVersion: STATEFUL_SETS.apiVersion,
    kind: STATEFUL_SETS.kind,
    metadata: { name, namespace: metadata.namespace },
    spec: {
      replicas: typeof replicas === "number" && typeof shards === "number" ? replicas * shards : replicas,
      selector: { matchLabels: own },
      template: {
        metadata: { labels: { ...podMetadata?.labels, ...own }, annotations: podMetadata?.annotations },
        spec: {
          containers: [{ name: PREFIXES.get(kind), resources }],
          ...{ nodeSelector, affinity, tolerations, topologySpreadConstraints, priorityClassName },
        },
      },
      volumeClaimTemplates: claim && [{ metadata: { name: "data" }, spec: claim.spec }],
    },
  };
}

/** Adds the StatefulSet and pods that the operator would make of each such resource, unless the input has them. */
export function withOperatorPods(
  objects: readonly KubeObject[],
  assumptions: string[],
  warnings: string[],
): readonly KubeObject[] {
  const made = new Set([
    ...ofKind(STATEFUL_SETS, objects).map(({ metadata }) => keyOf(metadata)),
    ...ofKind(PODS, objects).map((pod) => `${pod.metadata.namespace}/${controllerOf(pod)?.name}`),
  ]);
  let all = objects;
  const read: string[] = [];
  for (const object of objects as readonly Declared[]) {
    const prefix = groupOf(object.apiVersion) === GROUP ? PREFIXES.get(object.kind) : undefined;
    const name = `${prefix}-${object.metadata.name}`;
    if (!prefix || made.has(`${object.metadata.namespace ?? "default"}/${name}`)) continue;
    try {
      const manifests = parseManifests([{ file: "", text: JSON.stringify(statefulSetOf(object, name)) }]);
      const known = new Set(all.map(identityOf));
      all = [...all, ...completeManifests(manifests, all).objects.filter((each) => !known.has(identityOf(each)))];
      read.push(describeObject(object));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const [{ field, message } = { message: "" }] = error.problems;
      warnings.push(
        `${describeObject(object)} is left out, since its StatefulSet would be refused: ${field}: ${message}`,
      );
    }
  }
  if (read.length > 0) {
    assumptions.push(`Counted as the StatefulSets that their operator makes, without sidecars: ${read.join(", ")}.`);
  }
  return all;
}
