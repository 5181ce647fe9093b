import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import * as core from "../../src/api/core/kinds.ts";
import type { KubeObject } from "../../src/api/core/meta.ts";
import type { NodeObject } from "../../src/api/core/node.ts";
import type { PodObject } from "../../src/api/core/pod.ts";
import { MACHINE_POOL_KINDS } from "../../src/api/machine-pools.ts";
import { ApiError, type ApiServer, type Subresource } from "../../src/kube/api-server.ts";
import { SNAPSHOT_KINDS } from "../../src/snapshot/create-store.ts";

const KINDS = [...SNAPSHOT_KINDS, core.LEASES, core.EVENTS, core.CONFIG_MAPS, core.VOLUME_ATTACHMENTS].filter(
  (kind) => !MACHINE_POOL_KINDS.includes(kind),
);
const PATH =
  /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+)(?=\/))?(?:\/([^/]+))?(?:\/([^/]+))?(?:\/([^/]+))?$/;

const list = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, index) => make(index));
const fieldsOf = (count: number): object =>
  Object.fromEntries(list(count, (index) => [`k:{"name":"FIELD_${index}"}`, { ".": {}, "f:name": {}, "f:value": {} }]));
const MANAGED_FIELDS = ["kube-controller-manager", "kubelet"].map((manager) => ({
  manager,
  operation: "Update",
  apiVersion: "v1",
  time: "2026-03-01T00:00:00Z",
  fieldsType: "FieldsV1",
  fieldsV1: { "f:spec": fieldsOf(24) },
}));
const PROBE = {
  httpGet: { path: "/healthz", port: 8080, scheme: "HTTP" },
  timeoutSeconds: 1,
  periodSeconds: 10,
  successThreshold: 1,
  failureThreshold: 3,
};
const CONTAINER = {
  env: list(12, (index) => ({
    name: `SERVICE_SETTING_${index}`,
    value: `https://dependency-${index}.svc.cluster.local:8443`,
  })),
  volumeMounts: [
    { name: "kube-api-access", readOnly: true, mountPath: "/var/run/secrets/kubernetes.io/serviceaccount" },
  ],
  livenessProbe: PROBE,
  readinessProbe: PROBE,
  terminationMessagePath: "/dev/termination-log",
  imagePullPolicy: "IfNotPresent",
};
const CONTAINER_STATUS = {
  state: { running: { startedAt: "2026-03-01T00:00:00Z" } },
  ready: true,
  restartCount: 0,
  imageID: `sha256:${"f".repeat(64)}`,
  containerID: `containerd://${"e".repeat(64)}`,
};
const TOKEN_SOURCES = [
  { serviceAccountToken: { expirationSeconds: 3607, path: "token" } },
  { configMap: { name: "kube-root-ca.crt", items: [{ key: "ca.crt", path: "ca.crt" }] } },
];
const IMAGES = list(40, (index) => ({
  names: [`123456789012.dkr.ecr.us-east-1.amazonaws.com/service-${index}@sha256:${"d".repeat(64)}`],
  sizeBytes: 123_456_789,
}));

/** Adds the bulk that real objects have and Tenon has no use for. Stored with it, they would take gigabytes. */
function atFullSize(object: KubeObject): object {
  const metadata = { ...object.metadata, managedFields: MANAGED_FIELDS };
  if (object.kind === "Node")
    return { ...object, metadata, status: { ...(object as NodeObject).status, images: IMAGES } };
  if (object.kind !== "Pod") return { ...object, metadata };
  const { spec, status } = object as PodObject;
  const volumes = [
    { name: `kube-api-access-${metadata.uid?.slice(-5)}`, projected: { sources: TOKEN_SOURCES, defaultMode: 420 } },
  ];
  return {
    ...object,
    metadata,
    spec: { ...spec, volumes, containers: spec.containers.map((each) => ({ ...each, ...CONTAINER })) },
    status: {
      ...status,
      containerStatuses: status?.containerStatuses?.map((each) => ({ ...each, ...CONTAINER_STATUS })),
    },
  };
}

export interface Served {
  readonly url: string;
  /** Each write but those to Leases, as `METHOD path`. */
  readonly writes: readonly string[];
  listedBytes(): number;
  close(): void;
}

/** Serves an API server in memory over HTTP, on loopback, in the dialect that Tenon speaks. */
export async function serveOverHttp(api: ApiServer): Promise<Served> {
  const writes: string[] = [];
  let listedBytes = 0;

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<object | undefined> {
    const { pathname, searchParams: query } = new URL(request.url ?? "", "http://127.0.0.1");
    const [, coreVersion, groupVersion, namespace, plural, name, part] = PATH.exec(pathname) ?? [];
    const kinds = KINDS.filter(({ apiVersion }) => apiVersion === (coreVersion ?? groupVersion));
    if (!plural) return { resources: kinds.map((each) => ({ name: each.plural })) };
    const kind = kinds.find((each) => each.plural === plural);
    if (!kind) throw new ApiError(404, "NotFound", `${pathname} is not served`);
    const ref = { namespace, name: name ?? "" };

    if (request.method !== "GET") {
      if (kind !== core.LEASES) writes.push(`${request.method} ${pathname}`);
      const body = (await json(request)) as KubeObject & Record<string, unknown>;
      if (request.method === "PATCH")
        return atFullSize(await api.patch(kind, ref, body, part as Subresource | undefined));
      if (request.method === "DELETE") return (await api.delete(kind, ref)) ?? {};
      return part === "eviction" ? api.evict(ref).then(() => ({})) : atFullSize(await api.create(kind, body));
    }
    if (name) {
      const found = await api.get(kind, ref);
      if (!found) throw new ApiError(404, "NotFound", `${pathname} does not exist`);
      return atFullSize(found);
    }
    const scope = {
      namespace,
      labelSelector: query.get("labelSelector") ?? undefined,
      fieldSelector: query.get("fieldSelector") ?? undefined,
    };
    if (!query.has("watch")) {
      const { items, resourceVersion, continueToken } = await api.listPage(
        kind,
        scope,
        query.get("continue") ?? undefined,
      );
      return { metadata: { resourceVersion, continue: continueToken }, items: Array.from(items, atFullSize) };
    }
    const stop = new AbortController();
    response.on("close", () => stop.abort()).flushHeaders();
    const send = (event: object): void => void response.write(`${JSON.stringify(event)}\n`);
    await api
      .watch(
        kind,
        scope,
        query.get("resourceVersion") ?? "",
        ({ type, object }) => send({ type, object: atFullSize(object) }),
        stop.signal,
      )
      .catch((error: ApiError) => send({ type: "ERROR", object: { code: error.status } }));
    return undefined;
  }

  const server = createServer(async (request, response) => {
    try {
      const reply = await answer(request, response);
      const text = reply && JSON.stringify(reply);
      if (reply && "items" in reply) listedBytes += text?.length ?? 0;
      response.end(text);
    } catch (error) {
      const { status = 500, reason, message } = error as ApiError;
      response.writeHead(status).end(JSON.stringify({ reason, message }));
    }
  });
  // As kube-apiserver. Node.js closes an idle connection after 5 s.
  server.keepAliveTimeout = 90_000;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    writes,
    listedBytes: () => listedBytes,
    close: () => server.close().closeAllConnections(),
  };
}
