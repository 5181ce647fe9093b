import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { load, YAMLException } from "js-yaml";
import { messageOf } from "../../runtime/log.ts";

/** The user has to fix how the cluster is named. The message never quotes the file, which holds credentials. */
export class KubeconfigError extends Error {}

export interface KubeconfigOptions {
  /** A path. Without it: `KUBECONFIG`, then the pod's service account, then `~/.kube/config`. */
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly serviceAccountFolder?: string;
}

type Fields = Record<string, unknown>;

/** One context, with its cluster and user in the kubeconfig's own field names, and every path absolute. */
export interface Target {
  readonly context?: string;
  readonly server: string;
  readonly namespace?: string;
  readonly cluster: Fields;
  readonly user: Fields;
}

const SERVICE_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";
const PATH_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

/** Finds the cluster that the user named. Unlike kubectl, it never guesses at localhost:8080. */
export function findTarget(options: KubeconfigOptions): Target {
  const { kubeconfig, context, env = process.env } = options;
  if (kubeconfig !== undefined) return fromFiles([kubeconfig], context);
  if (env.KUBECONFIG) {
    const present = env.KUBECONFIG.split(delimiter).filter((path) => existsSync(path));
    if (present.length === 0) throw new KubeconfigError(`KUBECONFIG names no file that exists: ${env.KUBECONFIG}`);
    return fromFiles(present, context);
  }
  const own = context === undefined && fromPod(env, options.serviceAccountFolder ?? SERVICE_ACCOUNT_FOLDER);
  if (own) return own;
  const usual = join(env.HOME ?? homedir(), ".kube", "config");
  if (existsSync(usual)) return fromFiles([usual], context);
  throw new KubeconfigError(`no cluster is named: pass --kubeconfig, set KUBECONFIG, or create ${usual}`);
}

function fromPod(env: NodeJS.ProcessEnv, folder: string): Target | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(folder, "token");
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
  const namespaceFile = join(folder, "namespace");
  return {
    server,
    namespace: existsSync(namespaceFile) ? readFileSync(namespaceFile, "utf8").trim() : undefined,
    cluster: { server, "certificate-authority": join(folder, "ca.crt") },
    user: { tokenFile },
  };
}

/** As with kubectl, the first file to define a name wins. */
function fromFiles(paths: readonly string[], wanted: string | undefined): Target {
  const files = paths.map((path) => ({ path, content: readKubeconfig(path) }));
  const fail = (problem: string): KubeconfigError => new KubeconfigError(`${paths.join(", ")}: ${problem}`);

  function find(sort: "context" | "cluster" | "user", name: unknown): Fields {
    const known: unknown[] = [];
    for (const { path, content } of files) {
      const entries = content[`${sort}s`];
      for (const entry of Array.isArray(entries) ? entries : []) {
        if (entry?.name === name) return withAbsolutePaths(entry[sort] ?? {}, dirname(path));
        known.push(entry?.name);
      }
    }
    throw fail(`there is no ${sort} "${name}"${known.length > 0 ? `, only ${known.join(", ")}` : ""}`);
  }

  const name = wanted ?? files.map(({ content }) => content["current-context"]).find(Boolean);
  if (typeof name !== "string") throw fail("current-context is not set; set it, or pass --context");
  const context = find("context", name);
  const cluster = find("cluster", context.cluster);
  const { server } = cluster;
  if (typeof server !== "string" || !/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw fail(`cluster "${context.cluster}": server must be a URL that starts with https://`);
  }
  const namespace = typeof context.namespace === "string" ? context.namespace : undefined;
  return { context: name, server, namespace, cluster, user: context.user ? find("user", context.user) : {} };
}

function readKubeconfig(path: string): Fields {
  let content: unknown;
  try {
    const text = readFileSync(path, "utf8");
    content = text.trim() ? load(text) : {};
  } catch (error) {
    if (!(error instanceof YAMLException)) throw new KubeconfigError(`cannot read the kubeconfig: ${messageOf(error)}`);
    throw new KubeconfigError(`${path}:${(error.mark?.line ?? 0) + 1}: the kubeconfig is not valid YAML`);
  }
  if (typeof content !== "object" || content === null) throw new KubeconfigError(`${path}: this is not a kubeconfig`);
  return content as Fields;
}

function withAbsolutePaths(fields: Fields, folder: string): Fields {
  const result = { ...fields };
  for (const field of PATH_FIELDS) {
    const path = result[field];
    if (typeof path === "string" && path) result[field] = resolve(folder, path);
  }
  const exec = result.exec as { command?: unknown } | undefined;
  if (typeof exec?.command === "string" && exec.command.includes("/")) {
    result.exec = { ...exec, command: resolve(folder, exec.command) };
  }
  return result;
}
