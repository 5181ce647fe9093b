import compare from "semver/functions/compare.js";
import parse from "semver/functions/parse.js";
import type { KubeObject } from "../api/core/meta.ts";
import { isKind } from "../api/kind.ts";
import { CLUSTER_VERSIONS, HOSTED_CLUSTERS, HOSTED_CONTROL_PLANES, type VersionStatus } from "../api/openshift.ts";

const OLDEST_CONTROL_PLANE = "4.22.0";
const MOST_MINORS_BEHIND = 2;
/** OpenShift 5.0 is the same generation as 4.23. */
const MINORS_OF_4 = 23;

/** Counts minor releases across major ones. */
function generationOf(version: string): number {
  const { major, minor } = parse(version) ?? { major: Number.NaN, minor: 0 };
  return (major - 4) * MINORS_OF_4 + minor;
}

function versionStatusOf(object: KubeObject): VersionStatus | undefined {
  if (isKind(HOSTED_CONTROL_PLANES, object)) return object.status?.versionStatus;
  if (isKind(HOSTED_CLUSTERS, object)) return object.status?.version;
  return isKind(CLUSTER_VERSIONS, object) ? object.status : undefined;
}

/** The last release that the control plane has reached in full, or the one that it is first being installed with. */
export function controlPlaneVersion(object: KubeObject | undefined): string | undefined {
  const status = object && versionStatusOf(object);
  const history = Array.isArray(status?.history) ? status.history : [];
  const version = history.find((entry) => entry?.state === "Completed")?.version ?? status?.desired?.version;
  return parse(version) ? version : undefined;
}

export function whyTooOld(controlPlane: string | undefined): string | undefined {
  if (controlPlane === undefined || generationOf(controlPlane) >= generationOf(OLDEST_CONTROL_PLANE)) return undefined;
  return `the control plane is OpenShift ${controlPlane}, and NodePools need 4.22 or later`;
}

/** Why nodes of this version should not run under that control plane. */
export function skewProblem(version: string, controlPlane: string): string | undefined {
  if (!parse(version)) return `${version} is not a version`;
  if (compare(version, controlPlane) > 0) return `${version} is newer than the control plane's ${controlPlane}`;
  if (generationOf(controlPlane) - generationOf(version) <= MOST_MINORS_BEHIND) return undefined;
  return `${version} is more than ${MOST_MINORS_BEHIND} minor releases behind the control plane's ${controlPlane}`;
}

/** Why a class that is at `current` cannot move to `wanted`. A pin that is in force stays, whatever the skew. */
export function pinProblem(wanted: string, current: string | undefined, controlPlane: string): string | undefined {
  if (wanted === current) return undefined;
  if (current !== undefined && generationOf(wanted) < generationOf(current)) {
    return `${wanted} is an older minor release than the class's ${current}; make a new class for it`;
  }
  return skewProblem(wanted, controlPlane);
}
