import { readFileSync } from "node:fs";
import type { Agent, OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node";
import { findTarget, KubeconfigError, type KubeconfigOptions, type Target } from "./kubeconfig.ts";

export interface Credentials {
  /** Keeps connections open, and holds the certificates. */
  readonly agent: Agent;
  readonly headers: OutgoingHttpHeaders;
  readonly auth?: string;
}

/** Where an API server is, and how to prove who we are. */
export interface Endpoint {
  readonly url: URL;
  /** The pod's own, or the context's. */
  readonly namespace?: string;
  credentials(): Promise<Credentials>;
  /** Says that the server refused these, so that the next call fetches new ones. */
  refused(credentials: Credentials): void;
}

/** Tokens and certificates are rotated on disk well before they expire. */
const REREAD_MILLIS = 60_000;
/** Long enough for a plugin that has a person sign in. */
const LONGEST_PLUGIN_MILLIS = 120_000;

/** Throws a `KubeconfigError` where no cluster is named. Opens no connection, and runs no credential plugin yet. */
export function loadEndpoint(options: KubeconfigOptions = {}): Endpoint {
  const first = findTarget(options);
  let current: { promise: Promise<Credentials>; value?: Credentials; untilMillis: number } | undefined;
  /** Kept while the kubeconfig is the same, since it remembers what a credential plugin gave. */
  let library: { text: string; config: KubeConfig } | undefined;
  let pool: { certificates: string; agent: Agent } | undefined;
  let target = first;

  async function read(): Promise<Credentials> {
    target = reread(options, target);
    const text = singleContext(target);
    if (library?.text !== text) library = { text, config: await parse(text) };
    const request: RequestOptions = {};
    await withinTime(library.config.applyToHTTPSOptions(request));
    const certificates = [request.ca, request.cert, request.key].join("\n");
    if (pool?.certificates !== certificates) {
      // Requests under way finish on the old agent, which then closes their connections.
      if (pool) retire(pool.agent);
      pool = { certificates, agent: Object.assign(request.agent as Agent, { keepAlive: true }) };
    }
    return {
      agent: pool.agent,
      headers: { ...(request.headers as OutgoingHttpHeaders) },
      auth: request.auth ?? undefined,
    };
  }

  async function credentials(): Promise<Credentials> {
    if (!current || Date.now() >= current.untilMillis) {
      current = { promise: read(), untilMillis: Date.now() + REREAD_MILLIS };
    }
    const attempt = current;
    try {
      attempt.value = await attempt.promise;
      return attempt.value;
    } catch (error) {
      if (current === attempt) current = undefined;
      throw error;
    }
  }

  function refused(stale: Credentials): void {
    if (current?.value !== stale) return;
    current = undefined;
    library = undefined;
  }

  return { url: new URL(first.server), namespace: first.namespace, credentials, refused };
}

/** A kubeconfig that is half written, or now names another server, leaves us with the one we had. */
function reread(options: KubeconfigOptions, known: Target): Target {
  try {
    const fresh = findTarget({ ...options, context: known.context });
    return fresh.server === known.server ? fresh : known;
  } catch (error) {
    if (error instanceof KubeconfigError) return known;
    throw error;
  }
}

/** Bridges two things that kubectl takes and the library does not: `tokenFile`, and plain HTTP as of `kubectl proxy`. */
function singleContext({ server, cluster, user }: Target): string {
  const token = typeof user.tokenFile === "string" ? readFileSync(user.tokenFile, "utf8").trim() : user.token;
  const plain = server.startsWith("http:");
  return JSON.stringify({
    "current-context": "only",
    contexts: [{ name: "only", context: { cluster: "only", user: "only" } }],
    clusters: [{ name: "only", cluster: plain ? { ...cluster, "insecure-skip-tls-verify": true } : cluster }],
    // Like kubectl, send no credentials in the clear.
    users: [{ name: "only", user: plain ? {} : { ...user, token } }],
  });
}

async function parse(text: string): Promise<KubeConfig> {
  // It takes most of a second to load, which commands that read only files should not pay.
  const { KubeConfig } = await import("@kubernetes/client-node/dist/config.js");
  const config = new KubeConfig();
  config.loadFromString(text);
  return config;
}

/** Every call waits for the credentials, so a plugin that hangs would stop them all for good. */
function withinTime(plugin: Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("the credential plugin does not answer")), LONGEST_PLUGIN_MILLIS);
    plugin.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function retire(agent: Agent): void {
  Object.assign(agent, { keepAlive: false });
  closeIdleConnections(agent);
}

export function closeIdleConnections(agent: Agent): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}
