import { conditionOf } from "../../api/core/meta.ts";
import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import type { OpenshiftNodeClassObject } from "../../api/openshift-node-class.ts";
import { readiness } from "../../control/status/validate.ts";
import { type ConditionChange, mapPatch, withConditions } from "../../control/writes.ts";
import type { MergePatch } from "../../kube/api-server.ts";
import { skewProblem } from "../versions.ts";
import { mergeTags, mirroredStatus } from "./convert.ts";
import { releaseImageOf, type Setting } from "./setting.ts";

export interface Outcome {
  readonly setting: Setting;
  readonly derived: Ec2NodeClassObject | undefined;
  /** The release that new nodes get, where its user data and images could be read. */
  readonly version: string | undefined;
  readonly specProblem: string | undefined;
  readonly releaseProblem: string | undefined;
}

function resolution(pin: string | undefined, { setting, version, releaseProblem }: Outcome): ConditionChange {
  const type = "VersionResolved";
  const wanted = pin ?? setting.version;
  if (releaseProblem) return { type, status: "False", reason: "ResolutionFailed", message: releaseProblem };
  if (version === wanted) return { type, status: "True", reason: pin ? type : "VersionNotSpecified" };
  const message = `HyperShift has not given the user data and image of ${wanted} yet`;
  return { type, status: "Unknown", reason: "AwaitingRelease", message };
}

function skew(pin: string | undefined, { setting }: Outcome): ConditionChange {
  const type = "SupportedVersionSkew";
  const message = pin && skewProblem(pin, setting.version);
  if (message) return { type, status: "False", reason: "UnsupportedSkew", message };
  return { type, status: "True", reason: pin ? "AsExpected" : "VersionNotSpecified" };
}

function tagConflict({ spec }: OpenshiftNodeClassObject, { setting }: Outcome): ConditionChange[] {
  const type = "AWSResourceTagConflict";
  if (!spec?.tags || setting.tags.length === 0) return [];
  const { lost } = mergeTags(spec.tags, setting);
  if (lost.length === 0) return [{ type, status: "False", reason: "NoConflict" }];
  return [
    { type, status: "True", reason: "ClusterTagsWin", message: `the cluster's values replace: ${lost.join(", ")}` },
  ];
}

function derivedReadiness(derived: Ec2NodeClassObject | undefined): ConditionChange {
  const ready = conditionOf(derived?.status?.conditions, "Ready");
  return (
    ready ?? {
      type: "Ready",
      status: "Unknown",
      reason: "AwaitingReconciliation",
      message: "its EC2NodeClass is not resolved yet",
    }
  );
}

/** Brings the class's status in line with its EC2NodeClass and its release. */
export function statusPatch(
  source: OpenshiftNodeClassObject,
  outcome: Outcome,
  nowMillis: number,
): MergePatch | undefined {
  const { derived, setting, specProblem, version = source.status?.version } = outcome;
  const pin = source.spec?.version;
  const resolved = resolution(pin, outcome);
  const invalid = specProblem
    ? [{ type: "ValidationSucceeded", status: "False", reason: "InvalidSpec", message: specProblem }]
    : [];
  const changes = [
    ...(derived?.status?.conditions ?? []),
    ...invalid,
    resolved,
    skew(pin, outcome),
    ...tagConflict(source, outcome),
    readiness([...invalid, resolved, derivedReadiness(derived)]),
  ];
  const lastOfEach = [...new Map(changes.map((change) => [change.type, change])).values()];
  const conditions = withConditions(source, lastOfEach, nowMillis).filter(({ type }) =>
    changes.some((each) => each.type === type),
  );
  const release = version && { version, releaseImage: releaseImageOf(version, setting) };
  const status = JSON.parse(JSON.stringify({ ...mirroredStatus(derived?.status), ...release, conditions }));
  const patch = mapPatch<unknown>(source.status, status);
  return patch && { status: patch };
}
