import { setMaxListeners } from "node:events";
import { sleep } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/log.ts";
import type { Interruption } from "../cloud.ts";
import type { Aws } from "./api/client.ts";
import type { Instances } from "./instances.ts";
import type { Room } from "./launch/room.ts";
import type { Templates } from "./launch/templates.ts";
import type { Notice } from "./notices/messages.ts";
import { blockNotices, statusNotices } from "./notices/polled.ts";
import { readQueue } from "./notices/queue.ts";
import type { Profiles } from "./profiles.ts";

const MINUTE_MILLIS = 60_000;

export interface BackgroundParts {
  readonly aws: Aws;
  readonly instances: Instances;
  readonly templates: Templates;
  readonly profiles: Profiles;
  readonly room: Room;
  readonly interruptionQueue?: string;
  /** Fetches the parts of the catalog that are due. */
  refreshPrices(): Promise<void>;
}

export async function runBackground(
  parts: BackgroundParts,
  onInterruption: (notice: Interruption) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const { aws, instances, templates, profiles, room, interruptionQueue } = parts;
  const { clock, log } = aws;
  setMaxListeners(0, signal);

  async function every(minutes: number, job: string, work: () => Promise<void>): Promise<void> {
    let lastFailure: string | undefined;
    while (!signal.aborted) {
      const failure = await work().then(() => undefined, messageOf);
      if (failure && failure !== lastFailure && !signal.aborted) log.warn({ error: failure }, `could not ${job}`);
      lastFailure = failure;
      await sleep(clock, minutes * MINUTE_MILLIS, signal);
    }
  }

  async function report({ instanceId, kind, message }: Notice): Promise<void> {
    const instance = await instances.recent(instanceId);
    if (!instance) return;
    if (kind === "ReservationEnding" && instance.reservationId)
      room.takePlaces(instance.reservationId, Number.POSITIVE_INFINITY);
    await onInterruption({ providerId: instance.providerId, kind, message });
  }

  async function reportAll(notices: Promise<Notice[]>): Promise<void> {
    await Promise.all((await notices).map(report));
  }

  async function sweepProfiles(): Promise<void> {
    const live = await instances.descriptions();
    // An empty listing may be EC2's mistake, and would make every profile look unused.
    if (live.length > 0) await profiles.sweep(new Set(live.map((instance) => instance.IamInstanceProfile?.Arn)));
  }

  if (!interruptionQueue) log.warn({}, "no interruption queue is set, so spot instances will end without a drain");
  await Promise.all([
    interruptionQueue && readQueue(aws, interruptionQueue, report, signal),
    every(1, "read the instances' status checks", () => reportAll(statusNotices(aws))),
    every(1, "drain ending Capacity Blocks", () =>
      reportAll(blockNotices(room.reservations(), () => instances.list(), clock.nowMillis())),
    ),
    every(5, "refresh prices", parts.refreshPrices),
    every(10, "sweep launch templates", () => templates.sweep()),
    every(30, "sweep instance profiles", sweepProfiles),
  ]);
}
