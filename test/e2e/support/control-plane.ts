import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { NAMESPACES } from "../../../src/api/core/kinds.ts";
import type { ApiServer } from "../../../src/kube/api-server.ts";
import { httpApiServer, loadEndpoint } from "../../../src/kube/http-api-server.ts";
import { loopbackCertificate } from "./certificate.ts";
import { eventually, freePorts, type Process, programPath, runProgram, startProcess } from "./processes.ts";

export interface ControlPlaneOptions {
  /** Default true. */
  readonly scheduler?: boolean;
  /** Default true. A list names the controllers to run. */
  readonly controllerManager?: boolean | readonly string[];
  readonly apiServerArgs?: readonly string[];
  readonly controllerManagerArgs?: readonly string[];
}

export interface ControlPlane {
  /** A temporary folder that goes with it. */
  readonly folder: string;
  /** An administrator's. */
  readonly kubeconfig: string;
  readonly api: ApiServer;
  kubectl(args: readonly string[], input?: string): Promise<string>;
  /** Applies manifests, given as text or as objects, and waits for any CRDs among them. */
  apply(manifests: string | readonly object[]): Promise<void>;
  /** Writes a kubeconfig for a ServiceAccount that exists, and gives its path. */
  kubeconfigFor(namespace: string, serviceAccount: string): Promise<string>;
  /** A file with a JSON line for each request that a service account made. */
  readonly auditLog: string;
  /** The times in which the API server was starting, and so refused every service account. */
  readonly startUps: readonly { fromMillis: number; untilMillis: number }[];
  stopApiServer(): Promise<void>;
  startApiServer(): Promise<void>;
  /** For a control plane that has none. `config` is merged into the KubeSchedulerConfiguration. */
  startScheduler(config?: object): Process;
  /** Has a process end with the control plane. */
  adopt(process: Process): Process;
  stop(): Promise<void>;
}

/** Those that pods, nodes and volumes need. None of them dials a node. */
const CONTROLLERS = [
  ...["deployment", "replicaset", "statefulset", "daemonset", "job", "disruption", "garbagecollector", "podgc"],
  ...["namespace", "nodelifecycle", "taint-eviction-controller", "persistentvolume-binder"],
  ...["pvc-protection", "pv-protection"],
];

/** Memory is cheaper than collections here. */
const GO_ENV = { GOGC: "200" };

const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "Metadata", userGroups: ["system:serviceaccounts"] }],
};

/** Real etcd, kube-apiserver with RBAC, kube-scheduler and kube-controller-manager, all on loopback. Call `stop`. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  // Another process may take a port between our finding it free and the server's binding it.
  for (let attempt = 1; ; attempt++) {
    try {
      return await startOnce(options);
    } catch (error) {
      if (attempt === 3 || !String(error).includes("address already in use")) throw error;
    }
  }
}

async function startOnce(options: ControlPlaneOptions): Promise<ControlPlane> {
  const folder = mkdtempSync(join(tmpdir(), "tenon-e2e-"));
  const removeFolder = () => rmSync(folder, { recursive: true, force: true });
  process.once("exit", removeFolder);
  const processes: Process[] = [];
  const [etcdPort, peerPort, port] = (await freePorts(3)) as [number, number, number];
  const etcdUrl = `http://127.0.0.1:${etcdPort}`;

  function file(name: string, content: string | object): string {
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
    return join(folder, name);
  }

  function adopt(process: Process): Process {
    processes.push(process);
    return process;
  }

  function start(program: string, args: readonly string[]): Process {
    return adopt(startProcess(programPath(program), args, GO_ENV));
  }

  const { cert, key } = await loopbackCertificate();
  const [certFile, keyFile] = [file("tls.crt", cert), file("tls.key", key)];
  const adminToken = randomUUID();

  function writeKubeconfig(name: string, token: string, namespace?: string): string {
    return file(`${name}.kubeconfig`, {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "test",
      contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace } }],
      clusters: [{ name: "test", cluster: { server: `https://127.0.0.1:${port}`, "certificate-authority": certFile } }],
      users: [{ name: "test", user: { token } }],
    });
  }

  const kubeconfig = writeKubeconfig("admin", adminToken);
  const api = httpApiServer(loadEndpoint({ kubeconfig }), { qps: 2000, burst: 2000 });
  const auditLog = join(folder, "audit.log");
  let etcd: Process;
  let apiServer: Process;

  const startUps: { fromMillis: number; untilMillis: number }[] = [];

  async function startApiServer(): Promise<void> {
    const fromMillis = Date.now();
    apiServer = start("kube-apiserver", [
      `--etcd-servers=${etcdUrl}`,
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      `--secure-port=${port}`,
      `--tls-cert-file=${certFile}`,
      `--tls-private-key-file=${keyFile}`,
      `--token-auth-file=${file("tokens.csv", `${adminToken},admin,admin,system:masters\n`)}`,
      "--authorization-mode=RBAC",
      "--service-account-issuer=https://kubernetes.default.svc",
      `--service-account-key-file=${keyFile}`,
      `--service-account-signing-key-file=${keyFile}`,
      "--service-cluster-ip-range=10.96.0.0/16",
      "--endpoint-reconciler-type=none",
      // Simulated nodes have no address of this type, so `kubectl logs` and `exec` fail before anything is dialled.
      "--kubelet-preferred-address-types=ExternalDNS",
      "--disable-admission-plugins=ServiceAccount",
      "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
      "--allow-privileged",
      "--enable-priority-and-fairness=false",
      "--profiling=false",
      `--audit-policy-file=${file("audit-policy.json", AUDIT_POLICY)}`,
      `--audit-log-path=${auditLog}`,
      "--audit-log-maxsize=2000",
      ...(options.apiServerArgs ?? []),
    ]);
    const needs = [etcd, apiServer];
    await eventually("the API server answers", () => api.get(NAMESPACES, { name: "default" }), { needs });
    await eventually("the API server is ready", () => kubectl(["get", "--raw", "/readyz"]), { needs });
    startUps.push({ fromMillis, untilMillis: Date.now() });
  }

  function kubectl(args: readonly string[], input?: string): Promise<string> {
    return runProgram(programPath("kubectl"), [`--kubeconfig=${kubeconfig}`, ...args], input, { HOME: folder });
  }

  async function apply(manifests: string | readonly object[]): Promise<void> {
    const text =
      typeof manifests === "string" ? manifests : JSON.stringify({ apiVersion: "v1", kind: "List", items: manifests });
    const names = await kubectl(["apply", "--server-side", "--force-conflicts", "-o", "name", "-f", "-"], text);
    const crds = names.split("\n").filter((name) => name.startsWith("customresourcedefinition"));
    if (crds.length === 0) return;
    await eventually("the CRDs are served", () => kubectl(["wait", "--for=condition=Established", ...crds]));
  }

  async function kubeconfigFor(namespace: string, serviceAccount: string): Promise<string> {
    const token = await kubectl(["create", "token", serviceAccount, "--namespace", namespace, "--duration=6h"]);
    return writeKubeconfig(`${namespace}.${serviceAccount}`, token.trim(), namespace);
  }

  function startScheduler(more: object = {}): Process {
    const config = file("scheduler.json", {
      apiVersion: "kubescheduler.config.k8s.io/v1",
      kind: "KubeSchedulerConfiguration",
      clientConnection: { kubeconfig, qps: 2000, burst: 2000 },
      leaderElection: { leaderElect: false },
      ...more,
    });
    return start("kube-scheduler", [`--config=${config}`, "--secure-port=0"]);
  }

  function startControllerManager(controllers: readonly string[]): void {
    start("kube-controller-manager", [
      `--kubeconfig=${kubeconfig}`,
      `--controllers=${controllers.join(",")}`,
      "--leader-elect=false",
      "--secure-port=0",
      "--kube-api-qps=1000",
      "--kube-api-burst=1000",
      `--flex-volume-plugin-dir=${join(folder, "flex")}`,
      ...(options.controllerManagerArgs ?? []),
    ]);
  }

  async function stop(): Promise<void> {
    await Promise.all(processes.map((process) => process.stop()));
    process.off("exit", removeFolder);
    removeFolder();
  }

  try {
    etcd = start("etcd", [
      `--data-dir=${join(folder, "etcd")}`,
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=http://127.0.0.1:${peerPort}`,
      `--initial-advertise-peer-urls=http://127.0.0.1:${peerPort}`,
      `--initial-cluster=default=http://127.0.0.1:${peerPort}`,
      "--unsafe-no-fsync",
    ]);
    await startApiServer();
    const { scheduler = true, controllerManager = true } = options;
    if (scheduler) startScheduler();
    if (controllerManager) startControllerManager(controllerManager === true ? CONTROLLERS : controllerManager);
  } catch (error) {
    await stop();
    throw error;
  }
  const stopApiServer = async () => void (await apiServer.stop());
  return {
    folder,
    kubeconfig,
    api,
    auditLog,
    startUps,
    kubectl,
    apply,
    kubeconfigFor,
    startApiServer,
    stopApiServer,
    startScheduler,
    adopt,
    stop,
  };
}
