import { DEPLOYMENTS } from "../../api/core/kinds.ts";
import { type KubeObject, keyOf, millisOf, type ObjectRef } from "../../api/core/meta.ts";
import type { Kind } from "../../api/kind.ts";
import {
  HOSTED_CLUSTERS,
  HOSTED_CONTROL_PLANES,
  type HostedClusterObject,
  type HostedControlPlaneObject,
} from "../../api/openshift.ts";
import type { Cache, Cluster } from "../../kube/cluster.ts";
import type { Rival } from "../../operate/rival.ts";

/** The Deployments of Red Hat's AutoNode, in the control plane's namespace. */
const KARPENTER = "karpenter";
const KARPENTER_OPERATOR = "karpenter-operator";

/** Where HyperShift runs the control plane of a HostedCluster. */
export function controlPlaneNamespace({ namespace, name }: Required<ObjectRef>): string {
  return `${namespace}-${name.replaceAll(".", "-")}`;
}

/** One hosted cluster, as its management cluster shows it. */
export class Hosting {
  readonly management: Cluster;
  /** The HostedCluster. Its machine pools are in the same namespace, which other clusters may share. */
  readonly ref: Required<ObjectRef>;
  /** That of the control plane. */
  readonly namespace: string;
  readonly synced: Promise<void>;
  readonly #clusters: Cache<HostedClusterObject>;
  readonly #planes: Cache<HostedControlPlaneObject>;
  readonly #caches: readonly Cache<KubeObject>[];

  constructor(management: Cluster, ref: Required<ObjectRef>) {
    this.management = management;
    this.ref = ref;
    this.namespace = controlPlaneNamespace(ref);
    this.#clusters = this.#only(HOSTED_CLUSTERS, ref.name, ref.namespace);
    this.#planes = this.#only(HOSTED_CONTROL_PLANES, ref.name);
    const deployments = [KARPENTER, KARPENTER_OPERATOR].map((name) => this.#only(DEPLOYMENTS, name));
    this.#caches = [this.#clusters, this.#planes, ...deployments];
    this.synced = Promise.all(this.#caches.map(({ synced }) => synced)).then(() => undefined);
  }

  /** Rejects where `synced` would wait for ever: on a server that is away, or a missing permission. */
  async probe(): Promise<void> {
    const { management, ref, namespace } = this;
    await management.list(HOSTED_CLUSTERS, { namespace: ref.namespace, fieldSelector: `metadata.name=${ref.name}` });
    await management.list(HOSTED_CONTROL_PLANES, { namespace, fieldSelector: `metadata.name=${ref.name}` });
    await management.list(DEPLOYMENTS, { namespace, fieldSelector: `metadata.name=${KARPENTER}` });
  }

  cluster(): HostedClusterObject | undefined {
    return this.#clusters.get(this.ref);
  }

  plane(): HostedControlPlaneObject | undefined {
    return this.#planes.get({ namespace: this.namespace, name: this.ref.name });
  }

  /** When the deletion of the cluster began. An object that cannot be seen is not taken for deleted. */
  deletedAtMillis(): number | undefined {
    return millisOf(this.cluster()?.metadata.deletionTimestamp ?? this.plane()?.metadata.deletionTimestamp);
  }

  /** While it runs, it owns the node classes. */
  hasKarpenterOperator(): boolean {
    return this.#runs(KARPENTER_OPERATOR);
  }

  /** A hosted Karpenter takes no Lease. */
  karpenter(): Rival {
    const deployment = keyOf({ namespace: this.namespace, name: KARPENTER });
    const why = `Karpenter's Deployment ${deployment} has replicas; scale it to 0`;
    return { synced: this.synced, objection: () => (this.#runs(KARPENTER) ? why : undefined) };
  }

  /** Calls back now, and whenever any of the above may have changed. */
  onChange(listener: () => void, signal: AbortSignal): void {
    for (const cache of this.#caches) signal.addEventListener("abort", cache.listen(listener), { once: true });
    listener();
  }

  #runs(name: string): boolean {
    const found = this.#only(DEPLOYMENTS, name).get({ namespace: this.namespace, name });
    return found !== undefined && (found.spec.replicas !== 0 || Boolean(found.status?.replicas));
  }

  #only<T extends KubeObject>(kind: Kind<T>, name: string, namespace = this.namespace): Cache<T> {
    return this.management.cache(kind, { namespace, fieldSelector: `metadata.name=${name}` });
  }
}
