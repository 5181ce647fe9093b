import type { KubeObject } from "../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { isKind } from "../api/kind.ts";
import type { Ec2PlatformOptions } from "../cloud/aws/platform.ts";
import { ec2Platform } from "../cloud/aws/platform.ts";
import { nodeClassProblems } from "../cloud/aws/problems.ts";
import type { FieldProblem } from "../manifests/input-error.ts";
import type { Platform } from "../snapshot/platform.ts";
import type { PlatformOptions } from "./options.ts";

export interface Finding extends FieldProblem {
  readonly severity: "error" | "warning";
}

/** What `--profile` chooses. */
export interface Profile {
  readonly platform: Platform;
  /** What the platform has against an object that its schema accepts. */
  findings(object: KubeObject): readonly Finding[];
}

const BY_NAME: Record<NonNullable<PlatformOptions["profile"]>, (market: Ec2PlatformOptions) => Profile> = {
  eks: (market) => ({
    platform: ec2Platform(market),
    findings: (object) => (isKind(EC2_NODE_CLASSES, object) ? nodeClassProblems(object) : []),
  }),
};

export function profileOf({ profile = "eks" }: PlatformOptions, market: Ec2PlatformOptions): Profile {
  return BY_NAME[profile](market);
}
