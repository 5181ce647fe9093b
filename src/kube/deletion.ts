import type { KubeObject } from "../api/core/meta.ts";

/** Whether an object that was told to go is still there, for a finalizer or a grace period. */
export function lingers({ metadata }: KubeObject): boolean {
  return (metadata.finalizers?.length ?? 0) > 0 || (metadata.deletionGracePeriodSeconds ?? 0) > 0;
}
