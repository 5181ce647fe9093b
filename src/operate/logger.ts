import pino from "pino";
import type { Log } from "../runtime/log.ts";

export type LogLevel = "debug" | "info" | "warn" | "error";

/** Nothing logs these on purpose. This is for the day when somebody passes a whole object. */
const SECRET_FIELD =
  /^(user_?data|authorization|password|token|secretaccesskey|sessiontoken|credentials)$|last-applied-configuration$/i;
const DEEPEST = 8;

function withoutSecrets(value: unknown, depth = 0): unknown {
  if (typeof value !== "object" || value === null) return value;
  // An SDK's error carries its request.
  if (value instanceof Error) return value.message;
  if (depth === DEEPEST) return "[too deep]";
  if (Array.isArray(value)) return value.map((item) => withoutSecrets(item, depth + 1));
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [
      key,
      SECRET_FIELD.test(key) ? "[redacted]" : withoutSecrets(part, depth + 1),
    ]),
  );
}

/** One JSON object a line, with the `level`, `time` and `message` fields of Karpenter's logs. */
export function createLogger(level: LogLevel, destination: pino.DestinationStream = pino.destination(1)): Log {
  const options: pino.LoggerOptions = {
    level,
    base: null,
    messageKey: "message",
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: {
      level: (label) => ({ level: label.toUpperCase() }),
      log: (fields) => withoutSecrets(fields) as Record<string, unknown>,
    },
  };
  return pino(options, destination);
}
