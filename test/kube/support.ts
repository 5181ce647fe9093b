import { onTestFinished } from "vitest";
import { MemoryApiServer } from "../../src/simulate/memory-api-server.ts";
import { VirtualClock } from "../../src/simulate/virtual-clock.ts";

/** An API server in memory, a clock, a log that is kept, and a signal that aborts when the test ends. */
export function inMemory(options = {}, startMillis = 0) {
  const clock = new VirtualClock(startMillis);
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const lines = [];
  const at = (level) => (fields, message) => lines.push({ level, message, ...fields });
  const log = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
  return { clock, stop, signal: stop.signal, log, lines, server: new MemoryApiServer(clock, options) };
}

/** The server with some methods replaced. Later changes to `overrides` take effect. */
export function overriding(server, overrides) {
  return new Proxy({}, { get: (_, name) => overrides[name] ?? server[name]?.bind(server) });
}

export const configMap = (name, data = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "default", ...metadata },
  data,
});
