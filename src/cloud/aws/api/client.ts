import { setMaxListeners } from "node:events";
import type { EC2ClientConfig } from "@aws-sdk/client-ec2";
import { backoffMillis } from "../../../runtime/backoff.ts";
import { type Clock, sleep } from "../../../runtime/clock.ts";
import type { Log } from "../../../runtime/log.ts";
import type { Random } from "../../../runtime/random.ts";
import { rateLimiter } from "../../../runtime/rate-limit.ts";
import { ACTIONS, type Action, CLIENTS, type Input, type Output } from "./actions.ts";
import { AwsError, NOT_SENT } from "./errors.ts";

/** Leaves room for uneven delivery, and for others in the account. */
const SHARE_OF_RATE = 0.9;
const TRIES = 4;
const READING = /:(Describe|Get|List)/;
const BACKOFF = { firstMillis: 500, longestMillis: 8000 };
/** The request's is above the 20 s for which SQS holds a poll. */
const TIMEOUTS = { connectionTimeout: 5000, requestTimeout: 45_000, throwOnRequestTimeout: true };

// The SDK is pinned, so its notice about later releases is no news for an operator, and would break the JSON log.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

export interface AwsOptions {
  readonly region: string;
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly random?: Random;
  /** Why this process may change nothing now, such as a lost Lease. Asked just before each call that could. */
  readonly objection?: () => string | undefined;
  /** For every client, over the SDK's own settings. */
  readonly sdk?: Pick<EC2ClientConfig, "endpoint" | "credentials" | "requestHandler">;
}

/** The one way out to AWS. Waits and retries are on the Clock, never inside the SDK. */
export interface Aws {
  readonly region: string;
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** Rejects with an `AwsError`. */
  call<A extends Action>(action: A, input: Input<A>, signal?: AbortSignal): Promise<Output<A>>;
}

interface Sender {
  send(command: unknown, options: { abortSignal: AbortSignal }): Promise<unknown>;
}

/** The Price List API has only a few homes. */
function pricingRegion(region: string): string {
  const homes: Record<string, string> = { ap: "ap-south-1", eu: "eu-central-1", cn: "cn-northwest-1" };
  return homes[region.slice(0, 2)] ?? "us-east-1";
}

/** From `AWS_REGION` or the shared configuration, as the AWS command line finds it. */
export function configuredRegion(): Promise<string | undefined> {
  return new CLIENTS.ec2({}).config.region().catch(() => process.env.AWS_DEFAULT_REGION);
}

export function connect({ region, clock, log, signal, random = Math.random, objection, sdk }: AwsOptions): Aws {
  const clients = new Map<string, Sender>();
  const limiters = new Map<Action, (signal: AbortSignal) => Promise<void>>();
  setMaxListeners(0, signal);

  function clientFor(action: Action): Sender {
    const service = action.slice(0, action.indexOf(":")) as keyof typeof CLIENTS;
    const config = {
      region: service === "pricing" ? pricingRegion(region) : region,
      maxAttempts: 1,
      requestHandler: TIMEOUTS,
      // Otherwise SQS would pass over a configured endpoint.
      useQueueUrlAsEndpoint: false,
      ...sdk,
    };
    const client = clients.get(service) ?? new (CLIENTS[service] as unknown as new (config: object) => Sender)(config);
    clients.set(service, client);
    return client;
  }

  function turnFor(action: Action, abort: AbortSignal): Promise<void> {
    const { burst, perSecond } = ACTIONS[action][1];
    const limiter = limiters.get(action) ?? rateLimiter(clock, perSecond * SHARE_OF_RATE, burst * SHARE_OF_RATE);
    limiters.set(action, limiter);
    return limiter(abort);
  }

  async function call<A extends Action>(action: A, input: Input<A>, abort: AbortSignal = signal): Promise<Output<A>> {
    const Command = ACTIONS[action][0] as unknown as new (input: Input<A>) => unknown;
    let mayHaveRun = false;
    for (let tries = 1; ; tries++) {
      await turnFor(action, abort);
      try {
        const reason = abort.aborted ? "Tenon is stopping" : !READING.test(action) && objection?.();
        if (reason) throw Object.assign(new Error(reason), { name: NOT_SENT });
        return (await clientFor(action).send(new Command(input), { abortSignal: abort })) as Output<A>;
      } catch (cause) {
        const error: AwsError = new AwsError(action, cause, mayHaveRun);
        if (error.kind !== "Transient" || tries === TRIES || error.code === NOT_SENT || abort.aborted) throw error;
        mayHaveRun = error.mayHaveRun;
        log.debug({ action, tries, error: error.message }, "repeating an AWS call");
        await sleep(clock, backoffMillis(BACKOFF, tries) * (0.5 + random() / 2), abort);
      }
    }
  }

  return { region, clock, log, signal, call };
}

/** Every page or an error, never a part. A page may be empty and still have a successor. */
export async function listAll<A extends Action, T>(
  aws: Aws,
  action: A,
  input: Input<A>,
  itemsOf: (page: Output<A>) => readonly T[] | undefined,
): Promise<T[]> {
  const items: T[] = [];
  let position = {};
  for (;;) {
    const page = await aws.call(action, { ...input, ...position });
    items.push(...(itemsOf(page) ?? []));
    const { NextToken, Marker } = page as { NextToken?: string; Marker?: string };
    if (!NextToken && !Marker) return items;
    position = NextToken ? { NextToken } : { Marker };
  }
}
