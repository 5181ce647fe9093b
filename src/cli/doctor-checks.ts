import { CLUSTER_LIMITS } from "../api/cluster-limit.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../api/ec2-node-class.ts";
import { NODE_CLAIMS } from "../api/node-claim.ts";
import { NODE_POOLS } from "../api/node-pool.ts";
import { type Check, checkAws } from "../cloud/aws/doctor.ts";
import { httpApiServer, loadEndpoint } from "../kube/http-api-server.ts";
import { listAll } from "../kube/list.ts";
import { ofKind } from "../manifests/kinds.ts";
import { readManifests } from "../manifests/read.ts";
import { printable, wrap } from "../report/text.ts";
import { systemClock } from "../runtime/clock.ts";
import { messageOf, silentLog } from "../runtime/log.ts";
import { type AwsFlags, awsRegion, awsSettingsOf } from "./aws-options.ts";
import type { ClusterOptions, OutputOptions } from "./options.ts";
import { EXIT, print, terminalLayout } from "./output.ts";

export interface DoctorOptions extends AwsFlags, ClusterOptions, OutputOptions {
  readonly filename?: readonly string[];
}

const KINDS = [NODE_POOLS, NODE_CLAIMS, EC2_NODE_CLASSES, CLUSTER_LIMITS];
const INDENT = " ".repeat(9);

async function checkCluster({
  kubeconfig,
  context,
}: DoctorOptions): Promise<{ check: Check; classes: Ec2NodeClassObject[] }> {
  const name = "CRDs";
  try {
    const api = httpApiServer(await loadEndpoint({ kubeconfig, context }));
    const served = await Promise.all(KINDS.map((kind) => api.serves(kind)));
    const missing = KINDS.filter((_, index) => !served[index]);
    const classes = missing.includes(EC2_NODE_CLASSES) ? [] : (await listAll(api, EC2_NODE_CLASSES)).items;
    if (missing.length === 0) return { check: { name, status: "ok", message: "all are installed" }, classes };
    const status = missing.every((kind) => kind === CLUSTER_LIMITS) ? "warning" : "failed";
    const message = `the cluster lacks ${missing.map(({ kind }) => kind).join(", ")}`;
    return { check: { name, status, message, fix: "Run: tenon crds | kubectl apply --server-side -f -" }, classes };
  } catch (error) {
    const fix = "Give --kubeconfig, or check files alone with -f.";
    return { check: { name, status: "failed", message: messageOf(error), fix }, classes: [] };
  }
}

function tableOf(checks: readonly Check[]): string {
  const { width } = terminalLayout();
  const lines = checks.flatMap(({ name, status, message, fix }) => {
    const [first = "", ...rest] = [`${name}: ${message}`, ...(fix ? [fix] : [])].flatMap((text) =>
      wrap(printable(text), width, INDENT),
    );
    return [status.padEnd(INDENT.length) + first.trimStart(), ...rest];
  });
  return `${lines.join("\n")}\n`;
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const { filename, kubeconfig, context } = options;
  const settings = { ...awsSettingsOf(options), region: await awsRegion() };
  const written = filename && ofKind(EC2_NODE_CLASSES, (await readManifests(filename)).objects);
  const cluster = !filename || kubeconfig || context ? await checkCluster(options) : undefined;
  const classes = written ?? cluster?.classes ?? [];
  const runtime = { clock: systemClock, log: silentLog, signal: new AbortController().signal };
  const checks = [...(cluster ? [cluster.check] : []), ...(await checkAws({ ...settings, ...runtime }, classes))];
  if (classes.length === 0) {
    checks.push({
      name: "EC2NodeClass",
      status: "warning",
      message: "there is none, so no selector or launch was checked",
    });
  }
  await print(
    options,
    () => ({ checks }),
    () => tableOf(checks),
  );
  if (checks.some(({ status }) => status === "failed")) process.exitCode = EXIT.failed;
}
