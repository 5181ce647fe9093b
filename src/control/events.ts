import { EVENTS } from "../api/core/kinds.ts";
import { type KubeObject, keyOf, timestampOf } from "../api/core/meta.ts";
import type { EventObject } from "../api/core/misc.ts";
import { extend } from "../model/extend.ts";
import { sleep } from "../runtime/clock.ts";
import { messageOf } from "../runtime/log.ts";
import type { Context, Events } from "./context.ts";

/** Half of the time for which the API server keeps an event, so that a lasting problem always shows. */
export const EVENT_REPEAT_MILLIS = 30 * 60_000;
/** Events share the API client with the writes that matter, so in a burst they wait, and past this many are dropped. */
const MOST_WAITING = 5000;
const WRITES_PER_SECOND = 25;
const MOST_REMEMBERED = 50_000;
const LONGEST_MESSAGE = 1024;

type Dependencies = Pick<Context, "cluster" | "clock" | "log" | "random" | "signal">;

export function createEvents(dependencies: Dependencies): Events {
  const { cluster, clock, log, signal } = dependencies;
  /** Oldest first. */
  const recent = new Map<string, number>();
  // Apart and in this order, so that a flood of pods holds up no news of a node, and good news no bad.
  const others: EventObject[] = [];
  const floods = new Map<string, EventObject[]>(["FailedScheduling", "Nominated"].map((reason) => [reason, []]));
  const next = (): EventObject | undefined => [others, ...floods.values()].find(({ length }) => length > 0)?.shift();
  let writing = false;

  async function writeAll(): Promise<void> {
    writing = true;
    for (let event = next(), written = 1; event && !signal.aborted; event = next(), written++) {
      try {
        await cluster.create(EVENTS, event);
      } catch (error) {
        log.debug({ reason: event.reason, error: messageOf(error) }, "could not write an event");
      }
      if (written % WRITES_PER_SECOND === 0) await sleep(clock, 1000, signal);
    }
    writing = false;
  }

  function forgetOld(nowMillis: number): void {
    for (const [key, millis] of recent) {
      if (nowMillis - millis < EVENT_REPEAT_MILLIS && recent.size < MOST_REMEMBERED) return;
      recent.delete(key);
    }
  }

  return {
    record(about: KubeObject, type: EventObject["type"], reason: string, message: string): void {
      const queue = floods.get(reason) ?? others;
      if (queue.length >= MOST_WAITING) return;
      forgetOld(clock.nowMillis());
      const key = [about.metadata.uid ?? keyOf(about.metadata), reason, message].join(" ");
      if (recent.has(key)) return;
      recent.set(key, clock.nowMillis());
      queue.push(extend(eventAbout(about, dependencies), { type, reason, message: message.slice(0, LONGEST_MESSAGE) }));
      if (!writing) void writeAll();
    },
  };
}

function eventAbout(
  { apiVersion, kind, metadata: { name, namespace, uid } }: KubeObject,
  { clock, random }: Dependencies,
): Omit<EventObject, "type" | "reason" | "message"> {
  const now = timestampOf(clock.nowMillis());
  const suffix = clock.nowMillis().toString(16).replace(".", "") + Math.floor(random() * 2 ** 32).toString(16);
  return {
    apiVersion: EVENTS.apiVersion,
    kind: EVENTS.kind,
    metadata: { name: `${name.slice(0, 200).replace(/[.-]+$/, "")}.${suffix}`, namespace: namespace ?? "default" },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    // Dashboards and alerts select events by this source.
    source: { component: "karpenter" },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
}
