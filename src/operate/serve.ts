import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { Registry } from "prom-client";
import { messageOf } from "../runtime/log.ts";

interface Reply {
  readonly status: number;
  readonly body: string;
  readonly contentType?: string;
}
type Routes = ReadonlyMap<string, () => Reply | Promise<Reply>>;

export interface ServeOptions {
  /** Every interface where it is absent. */
  readonly address?: string;
  /** 0 turns either off. They may be the same. */
  readonly metricsPort: number;
  readonly probePort: number;
  readonly metrics: Registry;
  /** Why the process is not ready, if it is not. */
  unready(): string | undefined;
}

/** Serves `/healthz`, `/readyz` and `/metrics`. Gives a function that stops it. */
export async function serveProbesAndMetrics(options: ServeOptions): Promise<() => void> {
  const { address, metricsPort, probePort, metrics } = options;
  const ready = (why = options.unready()): Reply => ({ status: why ? 503 : 200, body: `${why ?? "ok"}\n` });
  const scrape = async (): Promise<Reply> => ({
    status: 200,
    body: await metrics.metrics(),
    contentType: metrics.contentType,
  });
  const servers: Server[] = [];
  const stop = (): void => {
    for (const server of servers) server.close().closeAllConnections();
  };

  for (const port of new Set([probePort, metricsPort].filter((each) => each !== 0))) {
    const routes = new Map<string, () => Reply | Promise<Reply>>();
    if (port === probePort) routes.set("/healthz", () => ({ status: 200, body: "ok\n" })).set("/readyz", ready);
    if (port === metricsPort) routes.set("/metrics", scrape);
    try {
      const server = serverOf(routes);
      await once(server.listen(port, address), "listening");
      servers.push(server);
    } catch (cause) {
      stop();
      const flag = port === probePort ? "--health-probe-port" : "--metrics-port";
      throw new Error(`cannot listen on port ${port}; choose another with ${flag}: ${messageOf(cause)}`, { cause });
    }
  }
  return stop;
}

function serverOf(routes: Routes): Server {
  return createServer(async (request, response) => {
    const { status, body, contentType = "text/plain" } = await answer(routes, request.url?.split("?")[0] ?? "");
    response.writeHead(status, { "content-type": contentType }).end(body);
  });
}

async function answer(routes: Routes, path: string): Promise<Reply> {
  try {
    return (await routes.get(path)?.()) ?? { status: 404, body: `try ${[...routes.keys()].join(" or ")}\n` };
  } catch (error) {
    return { status: 500, body: `${messageOf(error)}\n` };
  }
}
