import { CLUSTER_LIMITS, LIMIT_MIRROR_ANNOTATION } from "../api/cluster-limit.ts";
import type { KubeObject } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import { CLUSTER_VERSIONS } from "../api/openshift.ts";
import { OPENSHIFT_NODE_CLASSES } from "../api/openshift-node-class.ts";
import { planStep } from "../decide/plan.ts";
import { settle } from "../decide/settle.ts";
import { standIns } from "../manifests/complete/stand-ins.ts";
import { type Completed, completeManifests } from "../manifests/complete.ts";
import { describeProblem, InputError, MOST_PROBLEMS, type Problem } from "../manifests/input-error.ts";
import { ofKind } from "../manifests/kinds.ts";
import { type Manifests, readManifests } from "../manifests/read.ts";
import { namedZones } from "../manifests/zones.ts";
import type { ClusterLimit } from "../model/limit.ts";
import type { Settings } from "../model/settings.ts";
import type { Snapshot } from "../model/snapshot.ts";
import type { Planned } from "../report/plan-view.ts";
import { createSnapshotStore } from "../snapshot/create-store.ts";
import type { Platform } from "../snapshot/platform.ts";
import { readClusterLimit } from "../snapshot/read-limits.ts";
import type { LiveObjects } from "./live-objects.ts";
import { marketFor } from "./market.ts";
import { type InputOptions, type PlatformOptions, settingsOf } from "./options.ts";
import { type Profile, profileOf } from "./profile.ts";

/** All that a command has to know of its input. */
export interface Inputs {
  /** With the pods that workloads yield, and with stand-ins. */
  readonly objects: readonly KubeObject[];
  readonly platform: Platform;
  readonly snapshot: Snapshot;
  readonly warnings: readonly string[];
}

/** How a command other than `plan` wants its input. */
export interface Reading {
  /** Adds no NodePool or node class to input that has none. */
  readonly withoutStandIns?: boolean;
  /** To list in a cluster too, where that is allowed. */
  readonly moreKinds?: readonly Kind[];
}

export interface Given extends PlatformOptions, Reading {
  readonly manifests: Manifests;
  readonly live?: LiveObjects;
  readonly outsideLimits?: readonly ClusterLimit[];
  readonly settings: Settings;
  readonly nowMillis: number;
}

/** Refuses objects of files that the platform could not use. In a cluster, their status says so already. */
export function review(
  { written, objects }: Omit<Completed, "warnings">,
  profile: Profile,
  { locate }: Manifests,
): string[] {
  const findingsOf = profile.reviewer(objects);
  const errors: Problem[] = [];
  const warnings: string[] = [];
  for (const object of written) {
    for (const finding of findingsOf(object)) {
      if (finding.severity === "warning") warnings.push(describeProblem(locate(object, finding)).replace("\n ", ""));
      else if (errors.length <= MOST_PROBLEMS) errors.push(locate(object, finding));
    }
  }
  if (errors.length > 0) throw new InputError(...errors);
  return warnings;
}

/** The controller shows the limits of its file and ConfigMap as objects, which is all that a preview can see of them. */
function mirroredLimits(objects: readonly KubeObject[]): ClusterLimit[] {
  return ofKind(CLUSTER_LIMITS, objects).flatMap((limit) => {
    const source = limit.metadata.annotations?.[LIMIT_MIRROR_ANNOTATION];
    return source === undefined ? [] : readClusterLimit(limit, source);
  });
}

/** Does no I/O but to read the catalog file, if one is named. */
export function inputsOf(given: Given): Inputs {
  const { manifests, live, settings } = given;
  const completed = completeManifests(manifests, live?.objects);
  const warnings = [...(live?.warnings ?? []), ...completed.warnings];
  const profile = profileOf(given, marketFor(given, namedZones(completed.objects), warnings));
  const { platform } = profile;
  if (manifests.objects.length === 0 && !live) warnings.push("The input holds no Kubernetes object.");
  const findings = review(completed, profile, manifests);
  const derived = profile.derive(completed.objects, manifests.objects);
  const added = given.withoutStandIns ? [] : standIns(derived, platform.defaultNodeClass, warnings);
  const objects = [...derived, ...added];
  const store = createSnapshotStore({ platform, settings, pending: "Unbound" });
  for (const object of objects) store.put(object);
  store.observe({ outsideLimits: given.outsideLimits ?? mirroredLimits(objects) });
  return { objects, platform, snapshot: store.snapshot(given.nowMillis), warnings: [...warnings, ...findings] };
}

async function readLimitFile(file: string): Promise<ClusterLimit[]> {
  const limits = ofKind(CLUSTER_LIMITS, (await readManifests([file])).objects);
  if (limits.length === 0) throw new InputError({ file, message: "holds no ClusterLimit" });
  return limits.map((limit) => readClusterLimit(limit, `file ${file}`));
}

async function readCluster(
  { kubeconfig, context, filename, profile }: InputOptions,
  { moreKinds = [] }: Reading,
): Promise<LiveObjects> {
  const { httpApiServer, loadEndpoint } = await import("../kube/http-api-server.ts");
  const { liveObjects } = await import("./live-objects.ts");
  const kinds = new Set([...moreKinds, ...(profile === "rosa" ? [CLUSTER_VERSIONS, OPENSHIFT_NODE_CLASSES] : [])]);
  return liveObjects(httpApiServer(await loadEndpoint({ kubeconfig, context })), filename !== undefined, [...kinds]);
}

/** Reads what the flags of `addInputOptions` name. */
export async function readInputs(options: InputOptions, reading: Reading = {}): Promise<Inputs> {
  const { filename = [], fromCluster, limitFile } = options;
  if (filename.length === 0 && !fromCluster) {
    throw new InputError({ message: "there is no input", fix: "Give manifests with -f PATH, or use --from-cluster." });
  }
  if (!fromCluster && (options.kubeconfig ?? options.context) !== undefined) {
    throw new InputError({ message: "--kubeconfig and --context need --from-cluster" });
  }
  const manifests = await readManifests(filename);
  const outsideLimits = limitFile === undefined ? undefined : await readLimitFile(limitFile);
  const live = fromCluster ? await readCluster(options, reading) : undefined;
  const nowMillis = options.now ?? Date.now();
  return inputsOf({ ...options, ...reading, manifests, live, outsideLimits, settings: settingsOf(options), nowMillis });
}

/** One step of the controller, or with `untilSettled` as many as change anything. */
export function planOn({ snapshot, warnings }: Inputs, untilSettled = false): Planned {
  const start = performance.now();
  const plan = untilSettled ? settle(snapshot) : planStep(snapshot);
  return { snapshot, plan, warnings, solveMillis: performance.now() - start };
}
