import { sleep } from "../../../runtime/clock.ts";
import type { Aws } from "./client.ts";

const WINDOW_MILLIS = 50;
/** EC2 takes 200 values in a filter. */
const MOST_KEYS = 200;

/** Gathers the keys that are asked for within a moment into one call, whose result each caller gets. */
export function batched<R>({ clock, signal }: Aws, send: (keys: string[]) => Promise<R>): (key: string) => Promise<R> {
  let open: { keys: Set<string>; result: Promise<R> } | undefined;
  return (key: string): Promise<R> => {
    if (!open || open.keys.size >= MOST_KEYS) {
      const keys = new Set<string>();
      const result = sleep(clock, WINDOW_MILLIS, signal).then(() => {
        if (open?.keys === keys) open = undefined;
        return send([...keys]);
      });
      open = { keys, result };
    }
    open.keys.add(key);
    return open.result;
  };
}
