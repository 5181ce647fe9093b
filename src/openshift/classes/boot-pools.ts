// HyperShift renders Ignition and picks the RHCOS image for each of its NodePools, whatever their size. So each class
// gets one with no replicas, a boot pool, and its nodes boot as that pool's machines would.
import { createHash } from "node:crypto";
import { CONFIG_MAPS } from "../../api/core/kinds.ts";
import { conditionOf, type KubeObject } from "../../api/core/meta.ts";
import {
  AWS_MACHINE_TEMPLATES,
  CAPI_MACHINE_DEPLOYMENTS,
  HOSTED_NODE_POOLS,
  type HostedNodePoolObject,
  type MachineSpec,
} from "../../api/machine-pools.ts";
import { UNREGISTERED_TAINT } from "../../api/names.ts";
import { type HostedClusterObject, SECRETS } from "../../api/openshift.ts";
import type { OpenshiftNodeClassSpec } from "../../api/openshift-node-class.ts";
import type { Cluster } from "../../kube/cluster.ts";
import { ensure } from "../ensure.ts";
import type { Hosting } from "../hosted/hosting.ts";
import { configHashOf, withToken } from "../ignition.ts";
import type { BootFields } from "./convert.ts";

/** What the nodes of a class boot from now. */
export interface Boot extends BootFields {
  readonly version: string;
}

const CLASS_ANNOTATION = "tenon.sh/boots-node-class";
/** No machine is ever made, but HyperShift checks that the type suits the architecture. */
const INSTANCE_TYPES = { amd64: "m5.xlarge", arm64: "m6g.xlarge" };
type Arch = keyof typeof INSTANCE_TYPES;
const VALIDATIONS = ["ValidReleaseImage", "ValidMachineConfig", "ValidPlatformImage", "ValidArchPlatform"];

export function classOfBootPool({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[CLASS_ANNOTATION];
}

function refusalOf({ status }: HostedNodePoolObject): string | undefined {
  const failed = VALIDATIONS.map((type) => conditionOf(status?.conditions, type)).find(
    (each) => each?.status === "False",
  );
  return failed && (failed.message || failed.type);
}

function architecturesOf({ status }: HostedClusterObject): Arch[] {
  if (status?.payloadArch === "Multi") return ["amd64", "arm64"];
  return [status?.payloadArch === "ARM64" ? "arm64" : "amd64"];
}

/** Named as AutoNode's operator names it, since the name goes into the hash that replaces nodes. */
function kubeletManifest(className: string, kubelet: OpenshiftNodeClassSpec["kubelet"]): string {
  const registerWithTaints = [{ key: UNREGISTERED_TAINT, value: "true", effect: "NoExecute" }];
  return JSON.stringify({
    apiVersion: "machineconfiguration.openshift.io/v1",
    kind: "KubeletConfig",
    metadata: {
      name: Object.keys(kubelet ?? {}).length > 0 ? `karpenter-kubelet-${className}` : "set-karpenter-taint",
    },
    spec: { kubeletConfig: { ...kubelet, registerWithTaints } },
  });
}

export class BootPools {
  readonly #cluster: Cluster;
  readonly #hosting: Hosting;

  /** `cluster` is the hosted view, which shows only this cluster's pools. */
  constructor(cluster: Cluster, hosting: Hosting) {
    this.#cluster = cluster;
    this.#hosting = hosting;
  }

  /** The first is that of the cluster's main architecture. */
  of(className: string): HostedNodePoolObject[] {
    return this.#all()
      .filter((pool) => classOfBootPool(pool) === className)
      .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  }

  classCount(): number {
    return new Set(this.#all().flatMap((pool) => classOfBootPool(pool) ?? [])).size;
  }

  /** The release that HyperShift has rendered for the class. */
  versionOf(className: string): string | undefined {
    const [pool] = this.of(className);
    return pool && this.#machineOf(pool)?.version;
  }

  /** What HyperShift has against the class's release or kubelet settings. */
  problemOf(className: string): string | undefined {
    const [pool] = this.of(className);
    return pool && refusalOf(pool);
  }

  async request(className: string, kubelet: OpenshiftNodeClassSpec["kubelet"], image: string): Promise<void> {
    const hosted = this.#hosting.cluster();
    if (!hosted) return;
    const { apiVersion, kind, metadata: owner } = hosted;
    const ownerReferences = [{ apiVersion, kind, name: owner.name, uid: owner.uid ?? "" }];
    const shared = { namespace: owner.namespace, annotations: { [CLASS_ANNOTATION]: className }, ownerReferences };
    const config = { ...shared, name: this.#nameFor(className) };
    const data = { config: kubeletManifest(className, kubelet) };
    await ensure(this.#cluster, CONFIG_MAPS, await this.#cluster.get(CONFIG_MAPS, config), { metadata: config, data });
    // A subnet is required. One that the cluster does not use already would be added to its PrivateLink endpoint.
    const subnet = { filters: [{ name: `tag:kubernetes.io/cluster/${hosted.spec?.infraID}`, values: ["*"] }] };
    for (const arch of architecturesOf(hosted)) {
      const metadata = { ...shared, name: `${config.name}-${arch}` };
      const spec = {
        clusterName: owner.name,
        arch,
        replicas: 0,
        release: { image },
        config: [{ name: config.name }],
        management: { upgradeType: "Replace" },
        platform: { type: "AWS", aws: { instanceType: INSTANCE_TYPES[arch], subnet } },
      };
      const existing = this.#cluster.cache(HOSTED_NODE_POOLS).get(metadata);
      if (!existing?.metadata.deletionTimestamp)
        await ensure(this.#cluster, HOSTED_NODE_POOLS, existing, { metadata, spec });
    }
  }

  /** `undefined` until HyperShift has rendered it, and while it is between two releases. */
  async read(className: string): Promise<Boot | undefined> {
    const { namespace } = this.#hosting;
    const pools = this.of(className);
    const main = pools[0] && this.#machineOf(pools[0]);
    const name = main?.bootstrap?.dataSecretName;
    if (!main?.version || !name) return undefined;
    // An architecture that HyperShift refuses is left out. Any other is waited for, so that the images come together.
    const machines = pools.flatMap((pool) => {
      const machine = this.#machineOf(pool);
      return refusalOf(pool) && machine?.version !== main.version ? [] : [machine];
    });
    const templates = this.#cluster.cache(AWS_MACHINE_TEMPLATES);
    const images = machines.flatMap((machine) => {
      const template = templates.get({ namespace, name: machine?.infrastructureRef?.name ?? "" });
      const id = template?.spec?.template?.spec?.ami?.id;
      return id && machine?.version === main.version ? [{ id }] : [];
    });
    if (images.length < machines.length) return undefined;
    const userData = await this.#userDataIn(name);
    return userData === undefined ? undefined : { version: main.version, userData, amiSelectorTerms: images };
  }

  async remove(className: string): Promise<void> {
    const { namespace } = this.#hosting.ref;
    // The ConfigMap goes first, since after a crash only the pools would lead back here.
    await this.#cluster.delete(CONFIG_MAPS, { namespace, name: this.#nameFor(className) });
    for (const { metadata } of this.of(className)) {
      if (!metadata.deletionTimestamp) await this.#cluster.delete(HOSTED_NODE_POOLS, metadata, { uid: metadata.uid });
    }
  }

  async #userDataIn(name: string): Promise<string | undefined> {
    const { namespace, management } = this.#hosting;
    const secret = await management.get(SECRETS, { namespace, name });
    const userData = Buffer.from(secret?.data?.value ?? "", "base64").toString();
    // The guest can read what is returned, so it must be nothing but a pointer to the Ignition server.
    if (!configHashOf(userData)) return undefined;
    // HyperShift stops rewriting the user data of a pool that it refuses, while the token goes on rotating.
    const token = (await management.get(SECRETS, { namespace, name: name.replace(/^user-data-/, "token-") }))?.data
      ?.token;
    return token ? withToken(userData, token) : userData;
  }

  #all(): HostedNodePoolObject[] {
    return [...this.#cluster.cache(HOSTED_NODE_POOLS).all()];
  }

  #machineOf({ metadata: { name, deletionTimestamp } }: HostedNodePoolObject): MachineSpec | undefined {
    const backing = this.#cluster.cache(CAPI_MACHINE_DEPLOYMENTS).get({ namespace: this.#hosting.namespace, name });
    return deletionTimestamp ? undefined : backing?.spec?.template?.spec;
  }

  /** Short enough for a label, and unique in a namespace that other clusters share. */
  #nameFor(className: string): string {
    const digest = createHash("sha256").update(`${this.#hosting.ref.name}/${className}`).digest("hex");
    return `tenon-${className.replaceAll(".", "-").slice(0, 24)}-${digest.slice(0, 16)}`;
  }
}
