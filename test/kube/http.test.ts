import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { CONFIG_MAPS } from "../../src/api/core/kinds.ts";
import { httpApiServer, KubeconfigError, loadEndpoint } from "../../src/kube/http-api-server.ts";
import { listAll } from "../../src/kube/list.ts";
import { loopbackCertificate } from "../e2e/support/certificate.ts";
import { configMap } from "./support.ts";

const certificate = await loopbackCertificate();
const ref = { name: "a", namespace: "default" };
const never = new AbortController().signal;
const ok = (_request, response) => response.end(JSON.stringify(configMap("a")));

function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), "tenon-http-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

const kubeconfigOf = (server, user = { token: "first" }, name = "test") => ({
  "current-context": name,
  contexts: [{ name, context: { cluster: name, user: name } }],
  clusters: [{ name, cluster: { server, "certificate-authority": "ca.crt" } }],
  users: [{ name, user }],
});

async function serve(handle, { user, ca = certificate.cert, ...options } = {}) {
  const seen = { requests: [], connections: 0 };
  const server = createServer(certificate, (request, response) => {
    seen.requests.push(request);
    handle(request, response, seen.requests.length);
  });
  server.on("connection", () => seen.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const folder = folderOf({ config: kubeconfigOf(`https://127.0.0.1:${port}`, user), "ca.crt": ca, token: "first\n" });
  return { seen, folder, port, api: httpApiServer(loadEndpoint({ kubeconfig: join(folder, "config") }), options) };
}

describe("calls", () => {
  test("share a connection, and read compressed replies", async () => {
    const { api, seen } = await serve((_request, response) =>
      response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(JSON.stringify(configMap("a")))),
    );
    for (let count = 0; count < 5; count++) expect(await api.get(CONFIG_MAPS, ref)).toEqual(configMap("a"));
    expect(seen.connections).toBe(1);
  });

  test("wait as long as a 429 asks, then go again", async () => {
    const times = [];
    const { api } = await serve((request, response, count) => {
      times.push(Date.now());
      return count === 1 ? response.writeHead(429, { "retry-after": "1" }).end() : ok(request, response);
    });
    await api.create(CONFIG_MAPS, configMap("a"));
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(1000);
  });

  test("give up on endless 429s, and never repeat a refused eviction", async () => {
    const { api, seen } = await serve((_request, response) => response.writeHead(429, { "retry-after": "0" }).end());
    await expect(api.evict(ref)).rejects.toMatchObject({ status: 429 });
    expect(seen.requests).toHaveLength(1);
    await expect(api.get(CONFIG_MAPS, ref)).rejects.toMatchObject({ status: 429 });
  });

  test("repeat a read whose connection was cut, but never a write", async () => {
    const { api, seen } = await serve((request, response, count) =>
      count === 2 ? ok(request, response) : request.socket.destroy(),
    );
    expect(await api.get(CONFIG_MAPS, ref)).toBeDefined();
    await expect(api.create(CONFIG_MAPS, configMap("a"))).rejects.toMatchObject({ status: 0 });
    expect(seen.requests).toHaveLength(3);
  });

  test.each([
    { when: "before its headers", handle: () => undefined },
    { when: "within its body", handle: (_request, response) => response.write("{") },
  ])("time out on a reply that stalls $when", async ({ handle }) => {
    const { api } = await serve(handle, { timeoutMillis: 500 });
    await expect(api.get(CONFIG_MAPS, ref)).rejects.toMatchObject({ status: 0 });
  });

  test("report a proxy's page, and do not quote a broken reply", async () => {
    const { api } = await serve((_request, response, count) =>
      count === 1 ? response.writeHead(502).end("Bad Gateway") : response.end('{"userData": secret'),
    );
    await expect(api.get(CONFIG_MAPS, ref)).rejects.toMatchObject({
      status: 502,
      message: expect.stringContaining("Bad Gateway"),
    });
    await expect(api.get(CONFIG_MAPS, ref)).rejects.toThrow(/^the API server's reply is not JSON$/);
  });

  test("believe no 403 or 404 from a server that was silent, until it is ready", async () => {
    let [state, status] = ["down", 403];
    const { api, seen } = await serve((request, response) => {
      if (state === "down") return request.socket.destroy();
      if (request.url === "/readyz") return response.writeHead(state === "ready" ? 200 : 500).end();
      response.writeHead(status).end();
    });
    await expect(api.patch(CONFIG_MAPS, ref, {})).rejects.toMatchObject({ status: 0 });
    state = "starting";
    await expect(api.patch(CONFIG_MAPS, ref, {})).rejects.toMatchObject({ status: 425 });
    status = 404;
    await expect(api.serves(CONFIG_MAPS)).rejects.toMatchObject({ status: 425 });

    state = "ready";
    seen.requests.length = 0;
    expect([await api.serves(CONFIG_MAPS), await api.serves(CONFIG_MAPS)]).toEqual([false, false]);
    expect(seen.requests.map(({ url }) => url)).toEqual(["/api/v1", "/readyz", "/api/v1", "/api/v1"]);
  });

  test.each(["", ".", "..", "a/b"])("are not sent for the name %j", async (name) => {
    const { api, seen } = await serve(ok);
    await expect(api.delete(CONFIG_MAPS, { ...ref, name })).rejects.toMatchObject({ status: 400 });
    expect(seen.requests).toEqual([]);
  });

  test("that write are held back by an objection that came while they waited their turn", async () => {
    let objection;
    const { api, seen } = await serve(ok, { qps: 0.5, burst: 1, objection: () => objection });
    await api.get(CONFIG_MAPS, ref);
    const waiting = api.create(CONFIG_MAPS, configMap("a"));
    objection = "not the leader";
    await expect(waiting).rejects.toMatchObject({ status: 423, message: "not sent: not the leader" });
    expect(seen.requests).toHaveLength(1);
  });
});

describe("a list", () => {
  const pageOf = (name, next) =>
    JSON.stringify({ metadata: { resourceVersion: "1", continue: next }, items: [configMap(name, { text: "é" })] });
  const tokenOf = ({ url }) => new URL(url, "https://127.0.0.1").searchParams.get("continue") ?? "a";
  const following = { a: "b", b: "c" };
  const inTurn = (request, response) => response.end(pageOf(tokenOf(request), following[tokenOf(request)]));

  test("asks once for each page, and keeps its text", async () => {
    const { api, seen } = await serve(inTurn);
    const { items } = await listAll(api, CONFIG_MAPS);
    expect(items.map(({ metadata, data }) => metadata.name + data.text)).toEqual(["aé", "bé", "cé"]);
    expect(seen.requests.map(tokenOf)).toEqual(["a", "b", "c"]);
  });

  test("asks for the next page before it parses one, and for no more after a bad one", async () => {
    const { api, seen } = await serve((request, response, count) =>
      count === 1 ? response.end(pageOf("a", "b").slice(0, -9)) : inTurn(request, response),
    );
    await expect(listAll(api, CONFIG_MAPS)).rejects.toMatchObject({ reason: "BadReply" });
    await expect.poll(() => seen.requests.length).toBe(2);
    await api.get(CONFIG_MAPS, ref);
    expect(seen.requests.map(tokenOf)).toEqual(["a", "b", "a"]);
  });

  test("starts over where a page that was asked for early has expired", async () => {
    const { api } = await serve((request, response, count) =>
      count === 2 ? response.writeHead(410).end() : inTurn(request, response),
    );
    expect((await listAll(api, CONFIG_MAPS)).items).toHaveLength(3);
  });
});

describe("a watch", () => {
  const line = (name) => `${JSON.stringify({ type: "ADDED", object: configMap(name) })}\n`;

  test("joins lines and characters that come in pieces, and ends when the connection falls silent", async () => {
    const bytes = Buffer.from(line("é") + line("b") + line("cut").slice(0, 20));
    const cut = bytes.indexOf("é") + 1;
    const { api } = await serve(
      (_request, response) => {
        response.write(bytes.subarray(0, cut));
        setTimeout(() => response.write(bytes.subarray(cut)), 20);
      },
      { silenceMillis: 2000 },
    );
    const names = [];
    await api.watch(CONFIG_MAPS, {}, "1", ({ object }) => names.push(object.metadata.name), never);
    expect(names).toEqual(["é", "b"]);
  });

  test("stays open for as long as it hears anything, and ends quietly on abort", async () => {
    const { api } = await serve(
      (_request, response) => {
        const timer = setInterval(() => response.write(line("a")), 100);
        response.on("close", () => clearInterval(timer));
      },
      { silenceMillis: 1500 },
    );
    const stop = new AbortController();
    let heard = 0;
    await api.watch(CONFIG_MAPS, {}, "1", () => ++heard === 20 && stop.abort(), stop.signal);
    expect(heard).toBeGreaterThanOrEqual(20);
  });

  test("rejects with the status of an error event", async () => {
    const { api } = await serve((_request, response) => response.write('{"type":"ERROR","object":{"code":410}}\n'));
    await expect(api.watch(CONFIG_MAPS, {}, "1", () => undefined, never)).rejects.toMatchObject({ status: 410 });
  });
});

describe("credentials", () => {
  const accepting = (valid) => (request, response) =>
    request.headers.authorization === `Bearer ${valid.token}` ? ok(request, response) : response.writeHead(401).end();

  test("a token that was rotated on disk is read again when the old one is refused", async () => {
    const valid = { token: "first" };
    const { api, folder } = await serve(accepting(valid), { user: { tokenFile: "token" } });
    await api.get(CONFIG_MAPS, ref);
    valid.token = "second";
    await expect(api.get(CONFIG_MAPS, ref)).rejects.toMatchObject({ status: 401 });
    writeFileSync(join(folder, "token"), "second");
    expect(await api.create(CONFIG_MAPS, configMap("a"))).toBeDefined();
  });

  test("a credential plugin supplies the token", async () => {
    const script = 'console.log(JSON.stringify({ status: { token: "plugged" } }))';
    const user = {
      exec: { apiVersion: "client.authentication.k8s.io/v1", command: process.execPath, args: ["-e", script] },
    };
    const { api } = await serve(accepting({ token: "plugged" }), { user });
    expect(await api.get(CONFIG_MAPS, ref)).toBeDefined();
  });

  test("in a pod they are the service account's", async () => {
    const { port } = await serve(accepting({ token: "own" }));
    const serviceAccountFolder = folderOf({ token: "own", namespace: "tenon", "ca.crt": certificate.cert });
    const env = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: `${port}` };
    const endpoint = loadEndpoint({ env, serviceAccountFolder });
    expect(endpoint.namespace).toBe("tenon");
    expect(await httpApiServer(endpoint).get(CONFIG_MAPS, ref)).toBeDefined();
  });

  test("are not sent to a server that another authority signed", async () => {
    const { api, seen } = await serve(ok, { ca: (await loopbackCertificate()).cert });
    await expect(api.get(CONFIG_MAPS, ref)).rejects.toThrow(/certificate/);
    expect(seen.requests).toEqual([]);
  });
});

describe("finding the cluster", () => {
  test("with no kubeconfig anywhere, no address is guessed", () => {
    const HOME = folderOf({});
    expect(() => loadEndpoint({ env: { HOME } })).toThrow("no cluster is named");
    expect(() => loadEndpoint({ env: { HOME, KUBECONFIG: join(HOME, "absent") } })).toThrow("names no file");
  });

  test("KUBECONFIG's files are merged, and the first to speak wins", () => {
    const folder = folderOf({
      a: kubeconfigOf("https://127.0.0.1:1", {}, "a"),
      b: kubeconfigOf("https://127.0.0.1:2", {}, "b"),
    });
    const env = { KUBECONFIG: ["absent", "a", "b"].map((name) => join(folder, name)).join(delimiter) };
    expect(loadEndpoint({ env }).url.port).toBe("1");
    expect(loadEndpoint({ env, context: "b" }).url.port).toBe("2");
    expect(() => loadEndpoint({ env, context: "c" })).toThrow('there is no context "c", only a, b');
  });

  test.each([
    { content: "users:\n- token: hunter2\n   x: [", problem: /config:\d+: the kubeconfig is not valid YAML$/ },
    { content: "", problem: /current-context is not set/ },
    { content: "hunter2", problem: /this is not a kubeconfig$/ },
    { content: kubeconfigOf("example.com"), problem: /server must be a URL/ },
  ])("a bad kubeconfig is refused without being quoted: $problem", ({ content, problem }) => {
    const load = () => loadEndpoint({ kubeconfig: join(folderOf({ config: content }), "config") });
    expect(load).toThrow(KubeconfigError);
    expect(load).toThrow(problem);
  });
});
