import { labelOf } from "../model/requirements.ts";
import type { Subject } from "./subjects.ts";

// Well-known software, by whole names only: `schema-registry` is no image registry, and `nginx` no ingress.

interface Signs {
  readonly namespaces?: RegExp;
  /** Of the app, as its labels, its workload or its first container's image give it. */
  readonly names: RegExp;
}

const anyOf = (words: string): RegExp => new RegExp(`^(${words.trim().split(/\s+/).join("|")})$`);

const SOFTWARE = {
  Ingress: {
    namespaces: anyOf("openshift-ingress ingress(-.+)? .+-ingress traefik projectcontour envoy-gateway-system"),
    names: anyOf(`ingress-nginx nginx-ingress (.+-)?ingress-controller haproxy-ingress (istio-)?ingressgateway traefik
      contour kong emissary(-ingress)? envoy-gateway haproxy-router aws-load-balancer-controller`),
  },
  Registry: {
    namespaces: anyOf("openshift-image-registry harbor quay(-enterprise)?"),
    names: anyOf("registry (docker|image)-registry harbor(-.+)? quay zot"),
  },
  Monitoring: {
    namespaces: anyOf("(.+-)?monitoring(-system)? observability (openshift-)?logging prometheus"),
    names: anyOf(`(kube-)?prometheus(-.+)? alertmanager grafana thanos(-.+)? loki mimir victoria-?metrics
      kube-state-metrics metrics-server datadog-cluster-agent`),
  },
  Platform: {
    namespaces: anyOf("kube-system openshift(-.+)?"),
    names: anyOf("tenon karpenter cluster-autoscaler coredns kube-dns istiod"),
  },
  DataStore: {
    names: anyOf(`postgres(ql)? mysql mariadb mongo(db)? redis valkey memcached (cp-)?kafka zookeeper rabbitmq nats etcd
      elasticsearch opensearch cassandra scylla clickhouse(-server)? cockroach(db)? minio influxdb couchdb neo4j`),
  },
} satisfies Record<string, Signs>;

const NAME_LABELS = ["app.kubernetes.io/name", "app.kubernetes.io/part-of", "app", "k8s-app"];
/** Labels that CI systems put on the pods that they start for one build. */
const BUILD_LABEL =
  /^(jenkins\/label|openshift\.io\/build\.name|tekton\.dev\/taskRun|job\.runner\.gitlab\.com\/.+|actions-ephemeral-runner|buildkite\.com\/job-uuid)$/;

export function imageName(image: string): string {
  return image.slice(image.lastIndexOf("/") + 1).replace(/[:@].*$/, "");
}

/** What shows that the workload is such software, to follow "It". */
export function signOf({ sample, workload, template }: Subject, software: keyof typeof SOFTWARE): string | undefined {
  const { namespaces, names }: Signs = SOFTWARE[software];
  if (namespaces?.test(sample.namespace)) return `is in the namespace ${sample.namespace}`;
  const key = NAME_LABELS.find((each) => names.test(labelOf(sample.labels, each) ?? ""));
  if (key) return `has the label ${key}=${sample.labels[key]}`;
  // Later containers are mostly sidecars, which say nothing of the app.
  const image = template.spec.containers[0]?.image ?? "";
  if (names.test(imageName(image))) return `runs the image ${image}`;
  const name = workload.slice(sample.namespace.length + 1);
  return names.test(name) ? `is named ${name}` : undefined;
}

export function buildLabelOf({ sample }: Subject): string | undefined {
  return Object.keys(sample.labels).find((key) => BUILD_LABEL.test(key));
}
