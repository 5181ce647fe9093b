import { messageOf } from "../../../runtime/log.ts";
import { CloudError } from "../../cloud.ts";

const UNAUTHORIZED =
  /^(UnauthorizedOperation|AccessDenied|AuthFailure|CredentialsProviderError|InvalidClientTokenId|UnrecognizedClient|ExpiredToken|SignatureDoesNotMatch|OptInRequired|PendingVerification|Blocked)/;
/** Our own code, for a call that was held back. */
export const NOT_SENT = "NotSent";
const DEFERRED =
  /^(NotSent|RequestLimitExceeded|RequestResourceCountExceeded|Throttl|TooManyRequests|RequestThrottled)/;
const OUTAGE = /^(InternalError|InternalFailure|ServiceUnavailable|Unavailable|RequestExpired|RequestTimeout)/;

export function kindOfCode(code: string): CloudError["kind"] {
  if (UNAUTHORIZED.test(code)) return "Unauthorized";
  return DEFERRED.test(code) || OUTAGE.test(code) ? "Transient" : "Invalid";
}

/** The encoded part is hundreds of characters that differ each time, so it would rewrite conditions for ever. */
export function briefly(message: string): string {
  return message.replace(/\s*Encoded authorization failure message:.*/s, "");
}

export class AwsError extends CloudError {
  readonly code: string;
  /** False only where AWS refused the call, and every earlier try of it. */
  readonly mayHaveRun: boolean;

  constructor(action: string, cause: unknown, earlierMayHaveRun: boolean) {
    const { name = "Error", $metadata } = (cause ?? {}) as { name?: string; $metadata?: { httpStatusCode?: number } };
    const status = $metadata?.httpStatusCode ?? 0;
    const refused = DEFERRED.test(name) || UNAUTHORIZED.test(name) || (status >= 400 && status < 500 && status !== 408);
    const mayHaveRun = earlierMayHaveRun || !refused;
    const kind = !refused || status === 429 ? "Transient" : kindOfCode(name);
    super(kind, `${action}: ${name === "Error" ? "" : `${name}: `}${briefly(messageOf(cause))}`, { cause });
    this.code = name;
    this.mayHaveRun = mayHaveRun;
  }
}

export function hasCode(error: unknown, pattern: RegExp): error is AwsError {
  return error instanceof AwsError && pattern.test(error.code);
}

/** For `.catch`: turns the errors with such a code into `undefined`. */
export function ignoring(pattern: RegExp): (error: unknown) => undefined {
  return (error: unknown): undefined => {
    if (hasCode(error, pattern)) return undefined;
    throw error;
  };
}

export function isKind(error: unknown, ...kinds: CloudError["kind"][]): error is CloudError {
  return error instanceof CloudError && kinds.includes(error.kind);
}
