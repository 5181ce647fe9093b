import * as z from "zod";
import type { Interruption } from "../../cloud.ts";

/** An interruption before it is known whose instance it is about. */
export interface Notice extends Omit<Interruption, "providerId"> {
  readonly instanceId: string;
}

const ENDING_STATES = ["stopping", "stopped", "shutting-down", "terminated"];

const eventSchema = z.object({
  source: z.string(),
  "detail-type": z.string(),
  detail: z.object({
    "instance-id": z.string().optional(),
    state: z.string().optional(),
    service: z.string().optional(),
    eventTypeCode: z.string().optional(),
    eventTypeCategory: z.string().optional(),
    affectedEntities: z.array(z.object({ entityValue: z.string() })).optional(),
  }),
});

type Event = z.output<typeof eventSchema>;

function meaningOf({ source, "detail-type": type, detail }: Event): Omit<Notice, "instanceId"> | undefined {
  switch (`${source}: ${type}`) {
    case "aws.ec2: EC2 Spot Instance Interruption Warning":
      return { kind: "Spot", message: "EC2 takes this spot instance back in two minutes" };
    case "aws.ec2: EC2 Instance Rebalance Recommendation":
      return { kind: "Rebalance", message: "EC2 may soon take this spot instance back" };
    case "aws.ec2: EC2 Capacity Reservation Instance Interruption Warning":
      return { kind: "ReservationEnding", message: "The reservation's owner takes this capacity back in two minutes" };
    case "aws.ec2: EC2 Instance State-change Notification":
      return ENDING_STATES.includes(detail.state ?? "")
        ? { kind: "Stopping", message: `The instance is ${detail.state}` }
        : undefined;
    case "aws.health: AWS Health Event":
      if (detail.service !== "EC2" || detail.eventTypeCategory !== "scheduledChange") return undefined;
      return { kind: "Maintenance", message: `AWS has scheduled ${detail.eventTypeCode ?? "maintenance"}` };
    default:
      return undefined;
  }
}

/** None for an EventBridge event that calls for nothing, and `undefined` for a body that is not one. */
export function noticesIn(body: string): Notice[] | undefined {
  let event: Event;
  try {
    event = eventSchema.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
  const meaning = meaningOf(event);
  const { "instance-id": instanceId = "", affectedEntities } = event.detail;
  const ids = affectedEntities?.map(({ entityValue }) => entityValue) ?? [instanceId];
  // An id goes into a filter, where a wildcard would match other instances.
  return meaning ? ids.filter((id) => /^i-[0-9a-z]+$/.test(id)).map((id) => ({ ...meaning, instanceId: id })) : [];
}
