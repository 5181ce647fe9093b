import type { KubeObject } from "../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { isKind } from "../api/kind.ts";
import { OPENSHIFT_NODE_CLASSES } from "../api/openshift-node-class.ts";
import type { Ec2PlatformOptions } from "../cloud/aws/platform.ts";
import { ec2Platform } from "../cloud/aws/platform.ts";
import { nodeClassProblems } from "../cloud/aws/problems.ts";
import { withDerivedClasses } from "../openshift/classes/offline.ts";
import { type Finding, rosaReviewer } from "../openshift/findings.ts";
import { rosaPlatform } from "../openshift/rosa.ts";
import type { Platform } from "../snapshot/platform.ts";
import type { PlatformOptions } from "./options.ts";

/** What `--profile` chooses. */
export interface Profile {
  readonly platform: Platform;
  /** Gives what the platform has against one of these objects, which its schema accepts. Throws if it refuses them all. */
  reviewer(objects: readonly KubeObject[]): (object: KubeObject) => readonly Finding[];
  /** The objects with what the platform's controllers would make of those that were `written` in files. */
  derive(objects: readonly KubeObject[], written: readonly KubeObject[]): readonly KubeObject[];
}

const NEEDS_ROSA: Finding = {
  severity: "error",
  path: ["kind"],
  message: "is only for OpenShift",
  fix: "Add --profile rosa.",
};

function eksFindings(object: KubeObject): readonly Finding[] {
  if (isKind(OPENSHIFT_NODE_CLASSES, object)) return [NEEDS_ROSA];
  return isKind(EC2_NODE_CLASSES, object) ? nodeClassProblems(object) : [];
}

const BY_NAME: Record<NonNullable<PlatformOptions["profile"]>, (market: Ec2PlatformOptions) => Profile> = {
  eks: (market) => ({ platform: ec2Platform(market), reviewer: () => eksFindings, derive: (objects) => objects }),
  rosa: (market) => ({ platform: rosaPlatform(market), reviewer: rosaReviewer, derive: withDerivedClasses }),
};

export function profileOf({ profile = "eks" }: PlatformOptions, market: Ec2PlatformOptions): Profile {
  return BY_NAME[profile](market);
}
