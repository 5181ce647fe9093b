import { isAscii } from "node:buffer";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { sleep, systemClock } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/log.ts";
import { rateLimiter } from "../../runtime/rate-limit.ts";
import { childController } from "../../runtime/signals.ts";
import { ApiError } from "../api-server.ts";
import { requireNoObjection } from "../guard-writes.ts";
import { type Credentials, closeIdleConnections, type Endpoint } from "./endpoint.ts";
import { StartUpDoubt } from "./start-up.ts";

export interface TransportOptions {
  /** Requests a second; watches are free. */
  readonly qps?: number;
  readonly burst?: number;
  /** For each attempt of a call that is not a watch. */
  readonly timeoutMillis?: number;
  /** A watch that has said nothing for this long is ended. A healthy one has a bookmark about every minute. */
  readonly silenceMillis?: number;
  /** Fails every call, also those that wait their turn or are under way. */
  readonly signal?: AbortSignal;
  /** Asked just before each write is sent, after any wait for its turn. A reason fails the call. */
  readonly objection?: () => string | undefined;
  /** Hears of each attempt. Status 0 means that no reply came. */
  readonly onRequest?: (method: string, status: number) => void;
}

export interface Call {
  readonly method: "GET" | "POST" | "PATCH" | "DELETE";
  readonly path: string;
  readonly body?: unknown;
  /** Status 429 is this call's answer, not a request to slow down. */
  readonly refusable?: boolean;
}

export interface Transport {
  call<T>(call: Call): Promise<T>;
  /** As `call`, with the reply not yet parsed. */
  read(call: Call): Promise<string>;
  /** Hands over each line of a response, until it ends, falls silent, or the signal aborts. */
  stream(path: string, onLine: (line: string) => void, signal: AbortSignal): Promise<void>;
}

const MOST_ATTEMPTS = 6;
const LONGEST_RETRY_AFTER_SECONDS = 30;
const inflate = promisify(gunzip);

export function createTransport(endpoint: Endpoint, options: TransportOptions): Transport {
  const { qps = 200, burst = 300, timeoutMillis = 65_000, silenceMillis = 90_000, onRequest } = options;
  const lifetime = options.signal ?? new AbortController().signal;
  const takeTurn = rateLimiter(systemClock, qps, burst);
  const doubt = new StartUpDoubt(systemClock, () => once({ method: "GET", path: "/readyz" }, textOf));

  /** Repeats a request only where it is certain to have had no effect. */
  async function exchange<T>(call: Call, watch: boolean, signal: AbortSignal, read: Reader<T>): Promise<T> {
    let renewed = false;
    for (let attempt = 1; ; attempt++) {
      if (!watch) await takeTurn(signal);
      const credentials = await endpoint.credentials().catch(noCredentials);
      if (signal.aborted) throw new ApiError(0, "Aborted", `${describe(call)}: not sent, as Tenon is stopping`);
      if (call.method !== "GET") requireNoObjection(options.objection?.());
      const limits = { signal, timeoutMillis: watch ? silenceMillis : timeoutMillis, watch };
      let response: IncomingMessage | undefined;
      try {
        response = await send(endpoint.url, credentials, call, limits);
        if ((response.statusCode ?? 0) < 300) return await read(response);
        throw refusal(call, response.statusCode ?? 0, await textOf(response));
      } catch (cause) {
        const error = cause instanceof ApiError ? cause : noReply(endpoint.url, call, cause);
        if (error.status === 0 && !signal.aborted) {
          // What killed one connection has likely killed those that lie idle beside it.
          closeIdleConnections(credentials.agent);
          doubt.noteSilence();
        }
        if (attempt === MOST_ATTEMPTS || signal.aborted) throw error;
        const seconds = retryAfterSeconds(call, error, response);
        if (error.status === 401 && !renewed) {
          renewed = true;
          endpoint.refused(credentials);
        } else if (seconds !== undefined) {
          await sleep(systemClock, seconds * 1000, signal);
        } else if (!(attempt === 1 && call.method === "GET" && !response && isReset(cause))) {
          throw error;
        }
      } finally {
        onRequest?.(call.method, response?.statusCode ?? 0);
      }
    }
  }

  async function once<T>(request: Call, read: Reader<T>): Promise<T> {
    const controller = childController(lifetime);
    try {
      return await exchange(request, false, controller.signal, read);
    } finally {
      controller.abort("done");
    }
  }

  function read(request: Call): Promise<string> {
    return doubt.around(() => once(request, textOf));
  }

  async function call<T>(request: Call): Promise<T> {
    return parseJson(await read(request));
  }

  async function stream(path: string, onLine: (line: string) => void, signal: AbortSignal): Promise<void> {
    const controller = childController(lifetime);
    const stop = (): void => controller.abort("done");
    signal.addEventListener("abort", stop);
    try {
      if (signal.aborted) return;
      await exchange({ method: "GET", path }, true, controller.signal, (response) => readLines(response, onLine));
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      signal.removeEventListener("abort", stop);
      stop();
    }
  }

  return { call, read, stream };
}

type Reader<T> = (response: IncomingMessage) => Promise<T>;

function send(
  url: URL,
  { agent, auth, headers }: Credentials,
  { method, path, body }: Call,
  { signal, timeoutMillis, watch }: { signal: AbortSignal; timeoutMillis: number; watch: boolean },
): Promise<IncomingMessage> {
  const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
  const request = (url.protocol === "https:" ? httpsRequest : httpRequest)(url, {
    method,
    path: url.pathname.replace(/\/$/, "") + path,
    agent,
    auth,
    headers: {
      ...headers,
      accept: "application/json",
      "user-agent": "tenon",
      ...(!watch && { "accept-encoding": "gzip" }),
      ...(payload && {
        "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
        "content-length": payload.length,
      }),
    },
  });
  const timer = setTimeout(() => request.destroy(new Error(`timed out after ${timeoutMillis} ms`)), timeoutMillis);
  const abort = (): void => void request.destroy(new Error("aborted"));
  signal.addEventListener("abort", abort);
  request.on("close", () => {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  });
  return new Promise((resolve, reject) => {
    request.on("error", reject);
    request.on("response", (response) => {
      // Paused first, or this listener would start the flow before the reader is there.
      if (watch) response.pause().on("data", () => timer.refresh());
      resolve(response);
    });
    request.end(payload);
  });
}

async function textOf(response: IncomingMessage): Promise<string> {
  // `buffer` of node:stream/consumers goes through a Blob, which copies each page of a list twice more.
  const sent = Buffer.concat(await response.toArray());
  const bytes = response.headers["content-encoding"] === "gzip" ? await inflate(sent) : sent;
  // The same text for ASCII, and much faster to decode.
  return bytes.toString(isAscii(bytes) ? "latin1" : "utf8");
}

/** A broken connection just ends the stream: the caller goes on from the last whole line. */
async function readLines(response: IncomingMessage, onLine: (line: string) => void): Promise<void> {
  const chunks: AsyncIterator<string> = response.setEncoding("utf8")[Symbol.asyncIterator]();
  let rest = "";
  try {
    for (;;) {
      const chunk = await chunks.next().catch(() => undefined);
      if (!chunk || chunk.done) return;
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) if (line) onLine(line);
    }
  } finally {
    response.destroy();
  }
}

/** The parser's own message quotes its input, which may hold user data. */
export function parseJson<T>(text: string): T {
  try {
    return JSON.parse(text);
  } catch {
    throw new ApiError(0, "BadReply", "the API server's reply is not JSON");
  }
}

function retryAfterSeconds(
  call: Call,
  { status }: ApiError,
  response: IncomingMessage | undefined,
): number | undefined {
  const header = Number.parseInt(response?.headers["retry-after"] ?? "", 10);
  const seconds = Math.min(header, LONGEST_RETRY_AFTER_SECONDS);
  if (status === 429 && !call.refusable) return seconds >= 0 ? seconds : 1;
  return status === 503 && call.method === "GET" && seconds >= 0 ? seconds : undefined;
}

/** The server closed an idle connection just as we took it. */
function isReset(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === "ECONNRESET" || code === "EPIPE";
}

function describe({ method, path }: Call): string {
  return `${method} ${path.split("?")[0]}`;
}

function refusal(call: Call, status: number, text: string): ApiError {
  try {
    const { reason, message } = JSON.parse(text);
    if (typeof message === "string") return new ApiError(status, reason ?? "", message);
  } catch {
    // A proxy on the way answers in HTML or plain text.
  }
  return new ApiError(status, "", `${describe(call)}: status ${status}: ${text.trim().slice(0, 200)}`);
}

function noReply(url: URL, call: Call, cause: unknown): ApiError {
  const why = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
  return new ApiError(0, "NoReply", `${describe(call)}: no reply from ${url.origin}: ${why}`, { cause });
}

function noCredentials(cause: unknown): never {
  // A plugin's output that does not parse is quoted by the parser, and may hold a token.
  const why = cause instanceof SyntaxError ? "the credential plugin did not print JSON" : messageOf(cause);
  throw new ApiError(401, "Unauthorized", `cannot get credentials for the API server: ${why}`);
}
