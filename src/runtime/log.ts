type Write = (fields: Readonly<Record<string, unknown>>, message: string) => void;

/** The part of pino that Tenon uses, so that the simulator can stand in for it. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}

const discard: Write = () => undefined;
export const silentLog: Log = { debug: discard, info: discard, warn: discard, error: discard };

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
