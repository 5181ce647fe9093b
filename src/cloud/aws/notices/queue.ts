import type { Message } from "@aws-sdk/client-sqs";
import { backoffMillis } from "../../../runtime/backoff.ts";
import { sleep } from "../../../runtime/clock.ts";
import { messageOf } from "../../../runtime/log.ts";
import type { Aws } from "../api/client.ts";
import { type Notice, noticesIn } from "./messages.ts";

const BACKOFF = { firstMillis: 1000, longestMillis: 30_000 };
/** A poll gives ten messages at most, and a spot market can take back hundreds of instances at once. */
const POLLERS = 4;
/** An empty poll that comes back at once must not spin. */
const LEAST_EMPTY_POLL_MILLIS = 1000;

export async function queueUrlOf(aws: Aws, queue: string): Promise<string> {
  if (/^https?:\/\//.test(queue)) return queue;
  return (await aws.call("sqs:GetQueueUrl", { QueueName: queue })).QueueUrl ?? "";
}

/** Runs until abort. A message goes once it is handled, or if it means nothing; otherwise SQS delivers it again. */
export async function readQueue(
  aws: Aws,
  queue: string,
  handle: (notice: Notice) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const { clock, log } = aws;
  let url: string | undefined;

  async function settle(QueueUrl: string, { Body = "", MessageId, ReceiptHandle }: Message): Promise<void> {
    try {
      const notices = noticesIn(Body);
      if (!notices) log.warn({ queue, messageId: MessageId }, "dropping a message that is not an EventBridge event");
      await Promise.all((notices ?? []).map(handle));
      await aws.call("sqs:DeleteMessage", { QueueUrl, ReceiptHandle }, signal);
    } catch (error) {
      if (!signal.aborted)
        log.warn({ queue, messageId: MessageId, error: messageOf(error) }, "an interruption will come again");
    }
  }

  async function pollOnce(): Promise<void> {
    const startMillis = clock.nowMillis();
    const QueueUrl = url ?? (await queueUrlOf(aws, queue));
    url = QueueUrl;
    const input = { QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 20, VisibilityTimeout: 20 };
    const { Messages = [] } = await aws.call("sqs:ReceiveMessage", input, signal);
    await Promise.all(Messages.map((message) => settle(QueueUrl, message)));
    if (Messages.length === 0) await clock.sleepUntil(startMillis + LEAST_EMPTY_POLL_MILLIS, signal);
  }

  async function poll(_: unknown, poller: number): Promise<void> {
    for (let failures = 0; !signal.aborted; ) {
      try {
        await pollOnce();
        failures = 0;
      } catch (error) {
        if (poller === 0 && !signal.aborted)
          log.error({ queue, error: messageOf(error) }, "cannot read the interruption queue");
        await sleep(clock, backoffMillis(BACKOFF, ++failures), signal);
      }
    }
  }

  await Promise.all(Array.from({ length: POLLERS }, poll));
}
