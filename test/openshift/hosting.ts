// A hosted cluster's objects, and a stand-in for HyperShift that works on any Cluster.
import { createHash } from "node:crypto";
import { CONFIG_MAPS, NODES } from "../../src/api/core/kinds.ts";
import {
  AWS_MACHINE_TEMPLATES,
  CAPI_MACHINE_DEPLOYMENTS,
  CAPI_MACHINES,
  HOSTED_NODE_POOLS,
} from "../../src/api/machine-pools.ts";
import { HOSTED_CLUSTERS, HOSTED_CONTROL_PLANES, SECRETS } from "../../src/api/openshift.ts";
import { OPENSHIFT_NODE_CLASSES } from "../../src/api/openshift-node-class.ts";
import { sleep } from "../../src/runtime/clock.ts";
import { clusterLimit, deployment, node, nodePool } from "../support/objects.ts";

export const CLUSTER = { namespace: "clusters", name: "shop" };
export const PLANE = { namespace: "clusters-shop", name: "shop" };
export const LIMIT = { namespace: PLANE.namespace, name: "limit" };
export const POOL_KEY = "hypershift.openshift.io/nodePool";
const INFRA_ID = "shop-x7k2p";

const objectOf = ({ apiVersion, kind }, metadata, rest) => ({ apiVersion, kind, metadata, ...rest });
const digest = (value) => createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 8);
const imageOf = (version) => `registry.invalid/release:${version}-multi`;

/** Newest first. */
export function versionStatus(...versions) {
  const history = versions.map((version) => ({ state: "Completed", version, image: imageOf(version) }));
  return { desired: { version: versions[0], image: imageOf(versions[0]) }, history };
}

export const hostedCluster = () =>
  objectOf(HOSTED_CLUSTERS, CLUSTER, { spec: { infraID: INFRA_ID }, status: { payloadArch: "Multi" } });

export function controlPlane(version = "4.22.3", spec = {}) {
  const autoNode = { provisionerConfig: { name: "Karpenter" } };
  return objectOf(HOSTED_CONTROL_PLANES, PLANE, {
    spec: { infraID: INFRA_ID, autoNode, platform: { aws: {} }, ...spec },
    status: { versionStatus: versionStatus(version) },
  });
}

export function machinePool(name, replicas, clusterName = CLUSTER.name) {
  const platform = { aws: { instanceType: "m5.xlarge" } };
  const spec = { clusterName, replicas, release: { image: imageOf("4.22.3") }, platform };
  return objectOf(HOSTED_NODE_POOLS, { ...CLUSTER, name }, { spec });
}

export const limitConfigMap = (maxNodes) =>
  objectOf(CONFIG_MAPS, LIMIT, { data: { "limit.yaml": JSON.stringify(clusterLimit(maxNodes)) } });

export const autoNodeDeployment = (name, replicas) => deployment(name, replicas, "10m", { namespace: PLANE.namespace });

export const openshiftClass = (name, spec) => objectOf(OPENSHIFT_NODE_CLASSES, { name }, { spec });

/** A NodePool of the same name as its class. */
export function poolOfClass(name, options = {}) {
  const template = { nodeClassRef: { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name } };
  return nodePool({ name, template, ...options });
}

export function ignitionPointer(token, configHash) {
  const httpHeaders = [
    { name: "Authorization", value: `Bearer ${token}` },
    { name: "TargetConfigVersionHash", value: configHash },
  ];
  const merge = [{ source: "https://ignition.invalid/ignition", httpHeaders }];
  return JSON.stringify({ ignition: { version: "3.2.0", config: { merge } } });
}

/**
 * For each NodePool of the cluster it writes user data, a machine template and a MachineDeployment, as HyperShift does,
 * and adds Machines and their Nodes. Set `state.token` to rotate the token. It knows no release whose patch is 99.
 */
export async function runHyperShift({ management, guest, clock, signal, state, everyMillis = 1000 }) {
  const written = new Map();
  const tokens = new Set();

  async function put(kind, name, rest, more) {
    const metadata = { namespace: PLANE.namespace, name, ...more };
    const key = `${kind.kind}/${name}`;
    if (written.get(key) === digest(rest)) return;
    if (written.has(key)) await management.patch(kind, metadata, rest);
    else await management.create(kind, objectOf(kind, metadata, rest));
    written.set(key, digest(rest));
  }

  async function addMachine(pool, name, annotations) {
    const joined = node(name, "m5.xlarge", { pool: null, labels: { [POOL_KEY]: pool } });
    if (written.has(`Machine/${name}`)) return;
    await put(CAPI_MACHINES, name, { spec: { providerID: joined.spec.providerID } }, { annotations });
    await guest.create(NODES, joined);
  }

  async function reconcile({ metadata, spec, status }) {
    const { name } = metadata;
    const version = /:(.*)-multi$/.exec(spec.release.image)[1];
    const isUnknown = version.endsWith(".99");
    const conditions = [
      { type: "ValidReleaseImage", status: isUnknown ? "False" : "True", message: spec.release.image },
    ];
    if (digest(status?.conditions ?? []) !== digest(conditions)) {
      await management.patch(HOSTED_NODE_POOLS, metadata, { status: { conditions } }, "status");
    }
    const config = spec.config && (await management.get(CONFIG_MAPS, { ...CLUSTER, name: spec.config[0].name }));
    if (isUnknown || (spec.config && !config)) return;
    const hash = digest([version, config?.data]);
    const [secret, template] = [`user-data-${name}-${hash}`, `${name}-${digest(version)}`];
    const annotations = { [POOL_KEY]: `${CLUSTER.namespace}/${name}` };
    const machine = { version, bootstrap: { dataSecretName: secret }, infrastructureRef: { name: template } };
    await put(SECRETS, secret, { data: { value: btoa(ignitionPointer(btoa(state.token), hash)) } });
    tokens.add(`token-${name}-${hash}`);
    const ami = { id: `ami-${digest([version, spec.arch])}` };
    await put(AWS_MACHINE_TEMPLATES, template, { spec: { template: { spec: { ami } } } });
    const backing = { clusterName: INFRA_ID, replicas: spec.replicas, template: { spec: machine } };
    await put(CAPI_MACHINE_DEPLOYMENTS, name, { spec: backing }, { annotations });
    for (let index = 0; index < spec.replicas; index++) await addMachine(name, `${name}-${index}`, annotations);
  }

  while (!signal.aborted) {
    for (const pool of await management.list(HOSTED_NODE_POOLS, { namespace: CLUSTER.namespace })) {
      if (pool.spec.clusterName !== CLUSTER.name || state.skips?.(pool.spec)) continue;
      // It may have been deleted since the list.
      await reconcile(pool).catch((error) => error.status === 404 || Promise.reject(error));
    }
    for (const name of tokens) await put(SECRETS, name, { data: { token: btoa(state.token) } });
    await sleep(clock, everyMillis, signal);
  }
}
