import type { Registry } from "prom-client";
import { counter } from "../control/metrics.ts";
import type { ApiServer } from "../kube/api-server.ts";
import type { Cluster } from "../kube/cluster.ts";
import { connectCluster } from "../kube/connect.ts";
import { guardWrites } from "../kube/guard-writes.ts";
import { type Endpoint, type HttpOptions, httpApiServer } from "../kube/http-api-server.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Log } from "../runtime/log.ts";
import type { Authority } from "./authority.ts";

/** What lasts for as long as the process. */
export interface Runtime {
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics: Registry;
  readonly authority: Authority;
  /** Aborts on shutdown. */
  readonly signal: AbortSignal;
}

/** One cluster, as the controller reaches it. */
export interface Connection {
  /** Its writes fail, unsent, unless the runtime's authority allows them. */
  readonly cluster: Cluster;
  /** For the Lease alone: it waits behind no other call, and gives up soon enough to try again within a term. */
  readonly leaseApi: ApiServer;
}

const LEASE_TIMEOUT_MILLIS = 4000;

export function connect(endpoint: Endpoint, runtime: Runtime, rate: Pick<HttpOptions, "qps" | "burst">): Connection {
  const { objection } = runtime.authority;
  const help = "Requests to the API server. Code 0 means that no reply came.";
  const requests = counter(runtime.metrics, "tenon_api_requests_total", help, ["method", "code"]);
  const onRequest = (method: string, code: number): void => requests.inc({ method, code });
  // Checked twice: a write that is refused at once uses no turn, and one that waited for its turn may be too late.
  const api = guardWrites(httpApiServer(endpoint, { ...rate, objection, onRequest }), objection);
  return {
    cluster: connectCluster(api, runtime),
    leaseApi: httpApiServer(endpoint, { timeoutMillis: LEASE_TIMEOUT_MILLIS, onRequest }),
  };
}
