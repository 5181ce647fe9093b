import type { InstanceStatus } from "@aws-sdk/client-ec2";
import type { Instance } from "../../cloud.ts";
import { type Aws, listAll } from "../api/client.ts";
import { isExpiring } from "../discover/reservations.ts";
import type { ReservationStatus } from "../spec.ts";
import { filter } from "../tags.ts";
import type { Notice } from "./messages.ts";

/** Shorter failures often heal by themselves. */
const IMPAIRED_MILLIS = 120_000;
const EVENT_CODES = ["instance-reboot", "system-reboot", "system-maintenance", "instance-retirement", "instance-stop"];
const TROUBLE = [
  filter("event.code", ...EVENT_CODES),
  filter("instance-status.status", "impaired"),
  filter("system-status.status", "impaired"),
];

function noticesOf(
  { InstanceId: instanceId = "", Events = [], ...checks }: InstanceStatus,
  nowMillis: number,
): Notice[] {
  const details = [...(checks.InstanceStatus?.Details ?? []), ...(checks.SystemStatus?.Details ?? [])];
  if (
    details.some(
      ({ Status, ImpairedSince }) => Status === "failed" && Number(ImpairedSince) <= nowMillis - IMPAIRED_MILLIS,
    )
  ) {
    return [{ instanceId, kind: "Impaired", message: "The instance has failed EC2's status checks for two minutes" }];
  }
  // An event that is over stays listed for a week, marked in its description.
  const event = Events.find(({ Description = "" }) => !/^\[(Completed|Cancell?ed)\]/.test(Description));
  return event ? [{ instanceId, kind: "Maintenance", message: `EC2 has scheduled ${event.Code}` }] : [];
}

/** Scheduled events and failed status checks, which show without a queue. They are those of the whole account. */
export async function statusNotices(aws: Aws): Promise<Notice[]> {
  const listings = TROUBLE.map((trouble) =>
    listAll(
      aws,
      "ec2:DescribeInstanceStatus",
      { Filters: [trouble], MaxResults: 1000 },
      (page) => page.InstanceStatuses,
    ),
  );
  const statuses = new Map((await Promise.all(listings)).flat().map((status) => [status.InstanceId, status]));
  return [...statuses.values()].flatMap((status) => noticesOf(status, aws.clock.nowMillis()));
}

export async function blockNotices(
  reservations: readonly ReservationStatus[],
  list: () => Promise<Instance[]>,
  nowMillis: number,
): Promise<Notice[]> {
  const ending = reservations.filter((reservation) => isExpiring(reservation, nowMillis));
  if (ending.length === 0) return [];
  return (await list()).flatMap(({ providerId, reservationId, state }): Notice[] => {
    const block = ending.find(({ id }) => id === reservationId);
    if (!block || state === "Terminating") return [];
    const instanceId = providerId.slice(providerId.lastIndexOf("/") + 1);
    return [
      { instanceId, kind: "ReservationEnding", message: `The Capacity Block ${block.id} ends at ${block.endTime}` },
    ];
  });
}
