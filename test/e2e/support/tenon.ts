import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { customResourceDefinitions } from "../../../src/api/crds.ts";
import type { ControlPlane } from "./control-plane.ts";
import { eventually, freePorts, type Process, programPath, ROOT, runProgram, startProcess } from "./processes.ts";

/** What ships, so `npm run build` comes first. */
export const TENON = [join(ROOT, "dist/cli/main.js")];

export interface TenonOptions {
  /** After `run --cloud simulated`; a later flag wins. */
  readonly args?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /** By default that of the chart's ServiceAccount, as `installTenon` gives it. */
  readonly kubeconfig?: string;
  /** Default true. */
  readonly awaitReady?: boolean;
}

export interface Tenon extends Process {
  logs(): Record<string, unknown>[];
  /** Resolves with the first line that has this message. */
  logged(message: string): Promise<Record<string, unknown>>;
  readonly metricsAddress: string;
  metrics(): Promise<string>;
  probe(path: "/healthz" | "/readyz"): Promise<Response>;
}

const installed = new WeakMap<ControlPlane, Promise<string>>();

export function renderChart(values: object = {}, release = "tenon"): Promise<string> {
  const all = { cloud: "simulated", image: { repository: "registry.invalid/tenon" }, ...values };
  const args = ["template", release, join(ROOT, "chart"), "--namespace=kube-system", "--values=-"];
  return runProgram(programPath("helm"), args, JSON.stringify(all));
}

/** Applies the chart with no replicas and no hooks, and gives the kubeconfig of its ServiceAccount. */
export async function installChart(plane: ControlPlane, values: object = {}, release = "tenon"): Promise<string> {
  await plane.apply(await renderChart({ replicas: 0, cleanupOnUninstall: false, ...values }, release));
  return plane.kubeconfigFor("kube-system", release);
}

/** Installs Tenon's CRDs and the chart, once for a control plane. Call it first to apply NodePools, or to set values. */
export function installTenon(plane: ControlPlane, values: object = {}): Promise<string> {
  if (!installed.has(plane)) {
    installed.set(
      plane,
      plane.apply(customResourceDefinitions()).then(() => installChart(plane, values)),
    );
  }
  return installed.get(plane)!;
}

/** Starts `tenon run`, which ends with the control plane. `stop()` kills it; `stop("SIGTERM")` asks. */
export async function startTenon(plane: ControlPlane, options: TenonOptions = {}): Promise<Tenon> {
  const kubeconfig = options.kubeconfig ?? (await installTenon(plane));
  const [metricsPort, probePort] = await freePorts(2);
  const ports = ["--bind-address=127.0.0.1", `--metrics-port=${metricsPort}`, `--health-probe-port=${probePort}`];
  const args = [...TENON, "run", "--cloud=simulated", `--kubeconfig=${kubeconfig}`, ...ports, ...(options.args ?? [])];
  const env = { HOME: plane.folder, AWS_EC2_METADATA_DISABLED: "true", ...options.env };
  const child = plane.adopt(startProcess(process.execPath, args, env));
  const needs = [child];
  const logs = () => (child.output().match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
  const tenon: Tenon = {
    ...child,
    logs,
    logged: (message) =>
      eventually(`Tenon logs "${message}"`, () => logs().find((line) => line.message === message), { needs }),
    metricsAddress: `127.0.0.1:${metricsPort}`,
    metrics: async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text(),
    probe: (path) => fetch(`http://127.0.0.1:${probePort}${path}`),
  };
  if (options.awaitReady ?? true)
    await eventually("Tenon is ready", async () => (await tenon.probe("/readyz")).ok, { needs });
  return tenon;
}

/** What service accounts have asked of the API server, as the server itself recorded it. */
export function auditedRequests(plane: ControlPlane) {
  const lines = existsSync(plane.auditLog) ? readFileSync(plane.auditLog, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => {
    const { user, verb, requestURI, annotations, requestReceivedTimestamp } = JSON.parse(line);
    const at = Date.parse(requestReceivedTimestamp);
    const isEarly = plane.startUps.some(({ fromMillis, untilMillis }) => fromMillis <= at && at <= untilMillis);
    const forbidden = !isEarly && annotations?.["authorization.k8s.io/decision"] === "forbid";
    return { account: user.username.split(":").at(-1), verb, path: requestURI.split("?")[0], forbidden };
  });
}

/** Expect this to be empty: Tenon works around some refusals, which would hide a permission that the chart lacks. */
export function forbiddenRequests(plane: ControlPlane): string[] {
  const refused = auditedRequests(plane).filter(({ forbidden }) => forbidden);
  return [...new Set(refused.map(({ verb, path }) => `${verb} ${path}`))];
}

/** The sum of a metric's series that carry these labels; `undefined` where there is none. */
export function metricValue(text: string, name: string, labels: Record<string, string> = {}): number | undefined {
  const wanted = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
  const lines = text
    .split("\n")
    .filter((line) => line.split(/[{ ]/)[0] === name && wanted.every((each) => line.includes(each)));
  return lines.length === 0 ? undefined : lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}
