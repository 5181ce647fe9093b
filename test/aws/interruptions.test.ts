import { expect, test } from "vitest";
import { NOW_MILLIS, times } from "../support/objects.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import { OWNED, openAccount, refuseNext } from "./support/account.ts";
import { ec2Event, healthEvent, SPOT_WARNING } from "./support/events.ts";

async function withInstance(options = {}) {
  const account = await openAccount(options);
  return { ...account, instance: account.ec2.addInstance({ tags: OWNED }) };
}

const stateChange = (state) => (id) => ec2Event("EC2 Instance State-change Notification", id, { state });

test.each([
  ["a spot warning", (id) => ec2Event(SPOT_WARNING, id), "Spot"],
  ["rebalance advice", (id) => ec2Event("EC2 Instance Rebalance Recommendation", id), "Rebalance"],
  [
    "a reclaimed reservation",
    (id) => ec2Event("EC2 Capacity Reservation Instance Interruption Warning", id),
    "ReservationEnding",
  ],
  ["a stop", stateChange("stopping"), "Stopping"],
  ["a start", stateChange("running"), undefined],
  ["scheduled maintenance", (id) => healthEvent(id, "scheduledChange"), "Maintenance"],
  ["other news of AWS Health", (id) => healthEvent(id, "issue"), undefined],
  ["a warning about somebody else's instance", () => ec2Event(SPOT_WARNING, "i-0abc"), undefined],
  ["a warning whose id is a wildcard", () => ec2Event(SPOT_WARNING, "i-*"), undefined],
])("%s is read within two seconds, and deleted", async (_story, eventFor, kind) => {
  const { aws, clock, lead, instance } = await withInstance();
  const notices = lead();
  aws.send(eventFor(instance.id));
  await clock.advance(2 * SECOND);
  expect(notices).toMatchObject(kind ? [{ kind, providerId: instance.providerId }] : []);
  expect(aws.messages).toEqual([]);
});

test("unreadable messages do not block the queue", async () => {
  const { aws, clock, lead, instance } = await withInstance();
  for (const body of ["", "{", "null", "[]", '{"detail":7}', ...times(50, String)]) aws.send(body);
  aws.send(ec2Event(SPOT_WARNING, instance.id));
  const notices = lead();
  await clock.advance(2 * SECOND);
  expect([notices.length, aws.messages.length]).toEqual([1, 0]);
});

test("a notice whose handler rejects comes again, also after an outage of the queue", async () => {
  const { aws, clock, lead, instance } = await withInstance();
  refuseNext(aws, "sqs:ReceiveMessage", "AccessDenied", 8);
  aws.send(ec2Event(SPOT_WARNING, instance.id));
  let tries = 0;
  const notices = lead(async () => {
    if (++tries === 1) throw new Error("the API server is down");
  });
  await clock.advance(40 * SECOND);
  expect([tries, notices.length, aws.messages.length]).toEqual([2, 1, 0]);
});

test("scheduled events and lasting failures of status checks show without a queue", async () => {
  const { ec2, clock, lead } = await openAccount({ interruptionQueue: undefined });
  const [retiring, done, failing] = times(3, () => ec2.addInstance({ tags: OWNED }));
  const foreign = ec2.addInstance({});
  const event = (description) => ({ eventsSet: [{ code: "instance-retirement", description }] });
  const details = [{ status: "failed", impairedSince: new Date(NOW_MILLIS) }];
  ec2.statuses = [
    { instanceId: retiring.id, ...event("degraded hardware") },
    { instanceId: foreign.id, ...event("degraded hardware") },
    { instanceId: done.id, ...event("[Completed] degraded hardware") },
    { instanceId: failing.id, systemStatus: { status: "impaired", details } },
  ];
  const notices = lead();
  await clock.advance(30 * SECOND);
  expect(notices).toMatchObject([{ providerId: retiring.providerId, kind: "Maintenance" }]);
  await clock.advance(2 * MINUTE);
  expect(notices.filter(({ kind }) => kind !== "Maintenance")).toMatchObject([
    { providerId: failing.providerId, kind: "Impaired" },
  ]);
});
