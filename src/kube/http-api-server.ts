import { setImmediate } from "node:timers/promises";
import { PODS } from "../api/core/kinds.ts";
import type { KubeObject, ObjectRef } from "../api/core/meta.ts";
import { groupOf, type Kind } from "../api/kind.ts";
import {
  ApiError,
  type ApiServer,
  type DeleteOptions,
  hasStatus,
  type MergePatch,
  type Page,
  type Scope,
  type Subresource,
  type WatchEvent,
} from "./api-server.ts";
import { lingers } from "./deletion.ts";
import type { Endpoint } from "./http/endpoint.ts";
import { parseList } from "./http/list-reply.ts";
import { createTransport, parseJson, type TransportOptions } from "./http/transport.ts";

export { type Endpoint, loadEndpoint } from "./http/endpoint.ts";
export { KubeconfigError } from "./http/kubeconfig.ts";

export interface HttpOptions extends TransportOptions {
  readonly pageSize?: number;
}

type WatchLine<T> = WatchEvent<T> | { type: "ERROR"; object: { code?: number; reason?: string; message?: string } };

const SHORTEST_WATCH_SECONDS = 300;

/** Each has a rate limit of its own. Those of one endpoint share its connections. */
export function httpApiServer(endpoint: Endpoint, options: HttpOptions = {}): ApiServer {
  const { call, read, stream } = createTransport(endpoint, options);
  const { pageSize = 500 } = options;

  return {
    async serves(kind: Kind): Promise<boolean> {
      const found = await orAbsent(call<{ resources?: { name: string }[] }>({ method: "GET", path: groupPath(kind) }));
      return found?.resources?.some(({ name }) => name === kind.plural) ?? false;
    },

    async get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): Promise<T | undefined> {
      return orAbsent(call<T>({ method: "GET", path: objectPath(kind, ref) }));
    },

    async listPage<T extends KubeObject>(
      kind: Kind<T>,
      scope: Scope,
      continueToken?: string,
      onNext?: (continueToken: string) => void,
    ): Promise<Page<T>> {
      const path = queryPath(kind, scope, { limit: pageSize, continue: continueToken });
      const { items, metadata } = parseList<T>(await read({ method: "GET", path }));
      if (metadata.continue && onNext) {
        onNext(metadata.continue);
        // Reading the items blocks, so the request has to leave first.
        await setImmediate();
      }
      return {
        items: asKind(kind, items ?? []),
        resourceVersion: metadata.resourceVersion,
        continueToken: metadata.continue || undefined,
      };
    },

    async watch<T extends KubeObject>(
      kind: Kind<T>,
      scope: Scope,
      resourceVersion: string,
      onEvent: (event: WatchEvent<T>) => void,
      signal: AbortSignal,
    ): Promise<void> {
      // Spread out, so that the watches do not all end together.
      const timeoutSeconds = Math.round(SHORTEST_WATCH_SECONDS * (1 + Math.random()));
      const path = queryPath(kind, scope, { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds });
      await stream(path, (line) => onEvent(eventOf(parseJson<WatchLine<T>>(line))), signal);
    },

    async create<T extends KubeObject>(kind: Kind<T>, object: T): Promise<T> {
      return call({ method: "POST", path: collectionPath(kind, namespaceOf(kind, object.metadata)), body: object });
    },

    async patch<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef, body: MergePatch, part?: Subresource): Promise<T> {
      return call({ method: "PATCH", path: objectPath(kind, ref) + (part ? `/${part}` : ""), body });
    },

    async delete<T extends KubeObject>(
      kind: Kind<T>,
      ref: ObjectRef,
      given: DeleteOptions = {},
    ): Promise<T | undefined> {
      const { uid, resourceVersion, gracePeriodSeconds } = given;
      const body = { preconditions: { uid, resourceVersion }, gracePeriodSeconds };
      const reply = await orAbsent(call<T>({ method: "DELETE", path: objectPath(kind, ref), body }));
      return reply?.kind === kind.kind && reply.metadata.deletionTimestamp && lingers(reply) ? reply : undefined;
    },

    async evict({ name, namespace, uid }: ObjectRef & { uid?: string }): Promise<void> {
      const metadata = { name, namespace };
      const body = { apiVersion: "policy/v1", kind: "Eviction", metadata, deleteOptions: { preconditions: { uid } } };
      await call({ method: "POST", path: `${objectPath(PODS, metadata)}/eviction`, body, refusable: true });
    },
  };
}

function* asKind<T extends KubeObject>({ apiVersion, kind }: Kind<T>, items: Iterable<T>): Generator<T> {
  for (const item of items) yield Object.assign(item, { apiVersion, kind });
}

function eventOf<T>(line: WatchLine<T>): WatchEvent<T> {
  if (line.type !== "ERROR") return line;
  const { code = 500, reason = "", message = "the watch failed" } = line.object;
  throw new ApiError(code, reason, message);
}

async function orAbsent<T>(reply: Promise<T>): Promise<T | undefined> {
  try {
    return await reply;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

function groupPath({ apiVersion }: Kind): string {
  return `/${groupOf(apiVersion) ? "apis" : "api"}/${apiVersion}`;
}

function collectionPath(kind: Kind, namespace: string | undefined): string {
  const within = kind.namespaced && namespace ? `/namespaces/${segment(namespace)}` : "";
  return `${groupPath(kind)}${within}/${kind.plural}`;
}

function objectPath(kind: Kind, ref: ObjectRef): string {
  return `${collectionPath(kind, namespaceOf(kind, ref))}/${segment(ref.name)}`;
}

function namespaceOf(kind: Kind, { name, namespace }: ObjectRef): string | undefined {
  if (kind.namespaced && !namespace) throw new ApiError(400, "BadRequest", `${kind.kind} "${name}" needs a namespace`);
  return namespace;
}

/** An empty name would turn a deletion into one of the whole collection. */
function segment(name: string): string {
  if (!name || /^\.\.?$|[/%]/.test(name)) throw new ApiError(400, "BadRequest", `"${name}" cannot name an object`);
  return encodeURIComponent(name);
}

function queryPath(kind: Kind, scope: Scope, more: Record<string, string | number | boolean | undefined>): string {
  const { namespace, labelSelector, fieldSelector } = scope;
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ labelSelector, fieldSelector, ...more })) {
    if (value) query.set(name, String(value));
  }
  return `${collectionPath(kind, namespace)}?${query}`;
}
