import fc from "fast-check";
import { expect, test } from "vitest";
import { noticesIn } from "../../src/cloud/aws/notices/messages.ts";
import { check, damaged } from "./support.ts";

const instanceId = fc.stringMatching(/^i-[0-9a-f]{17}$/);
const ec2 =
  (type, detail = {}) =>
  (id) => ({ source: "aws.ec2", "detail-type": type, detail: { ...detail, "instance-id": id } });
const health = (eventTypeCategory) => (id) => ({
  source: "aws.health",
  "detail-type": "AWS Health Event",
  detail: { service: "EC2", eventTypeCategory, affectedEntities: [{ entityValue: "vol-1" }, { entityValue: id }] },
});
const event = fc.constantFrom(
  ["Spot", ec2("EC2 Spot Instance Interruption Warning")],
  ["Rebalance", ec2("EC2 Instance Rebalance Recommendation")],
  ["ReservationEnding", ec2("EC2 Capacity Reservation Instance Interruption Warning")],
  ["Stopping", ec2("EC2 Instance State-change Notification", { state: "stopping" })],
  [undefined, ec2("EC2 Instance State-change Notification", { state: "running" })],
  ["Maintenance", health("scheduledChange")],
  [undefined, health("accountNotification")],
);

test("an SQS message gives its notice, whatever other fields it has", () => {
  const extra = fc.dictionary(
    fc.constantFrom("id", "time", "resources", "constructor", "instance-action"),
    fc.jsonValue(),
  );
  check(
    fc.property(event, instanceId, extra, extra, ([kind, make], id, outer, inner) => {
      const { detail, ...rest } = make(id);
      const body = JSON.stringify({ ...outer, ...rest, detail: { ...inner, ...detail } });
      expect(noticesIn(body)).toMatchObject(kind ? [{ kind, instanceId: id }] : []);
    }),
  );
});

test("a damaged message never names an instance that it does not hold, nor a pattern of them", () => {
  const bodies = fc.tuple(event, instanceId).map(([[, make], id]) => JSON.stringify(make(id)));
  check(
    fc.property(fc.oneof(damaged(bodies, [...'*?"{}[],: ', "null"]), fc.json()), (body) => {
      for (const { instanceId: id } of noticesIn(body) ?? []) {
        expect(id).toMatch(/^i-\w+$/);
        expect(body).toContain(`"${id}"`);
      }
    }),
  );
});
