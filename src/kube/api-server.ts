import type { KubeObject, ObjectRef } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";

/** The API server's refusal. Status 0 means that no reply came, so the call may or may not have taken effect. */
export class ApiError extends Error {
  readonly status: number;
  /** The `reason` of the Status object, such as `AlreadyExists` or `Conflict`. */
  readonly reason: string;

  constructor(status: number, reason: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
    this.reason = reason;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export interface Scope {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

/** A JSON merge patch: `null` removes a field and a list is replaced whole. `metadata.resourceVersion` is a condition. */
export type MergePatch = Readonly<Record<string, unknown>>;
export type Subresource = "status" | "approval";

export interface DeleteOptions {
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly gracePeriodSeconds?: number;
}

export interface WatchEvent<T> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: T;
}

export interface Page<T> {
  /** Each has its `apiVersion` and `kind`. They can be read once, and that may fail as a call does. */
  readonly items: Iterable<T>;
  readonly resourceVersion: string;
  readonly continueToken?: string;
}

/** One API server, reached over HTTP or held in memory. Every failure is an `ApiError`. */
export interface ApiServer {
  /** False where its CRD is not installed. */
  serves(kind: Kind): Promise<boolean>;
  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): Promise<T | undefined>;
  /** `onNext` may hear the next page's token early, before this page is parsed. */
  listPage<T extends KubeObject>(
    kind: Kind<T>,
    scope: Scope,
    continueToken?: string,
    onNext?: (continueToken: string) => void,
  ): Promise<Page<T>>;
  /** Resolves when the stream ends or on abort. Rejects with status 410 where the version is too old. */
  watch<T extends KubeObject>(
    kind: Kind<T>,
    scope: Scope,
    resourceVersion: string,
    onEvent: (event: WatchEvent<T>) => void,
    signal: AbortSignal,
  ): Promise<void>;
  create<T extends KubeObject>(kind: Kind<T>, object: T): Promise<T>;
  patch<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef, patch: MergePatch, subresource?: Subresource): Promise<T>;
  /** Gives the object where it lingers, for a finalizer or a grace period. One that is gone already is no error. */
  delete<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef, options?: DeleteOptions): Promise<T | undefined>;
  /** Rejects with status 429 where a PodDisruptionBudget forbids it, and is never retried here. */
  evict(pod: ObjectRef & { uid?: string }): Promise<void>;
}
