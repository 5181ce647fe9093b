import type { Hosting } from "../hosted/hosting.ts";
import { controlPlaneVersion } from "../versions.ts";
import type { ClusterFacts } from "./convert.ts";

const PROFILE_ANNOTATION = "hypershift.openshift.io/aws-karpenter-default-instance-profile";
const TAG_SUFFIXES: Readonly<Record<string, string>> = { Multi: "multi", ARM64: "aarch64" };

/** All that the classes take from the hosted control plane. */
export interface Setting extends ClusterFacts {
  readonly version: string;
  /** The images of the releases that the control plane has run, by version. */
  readonly images: Readonly<Record<string, string>>;
  /** How the tags of its releases end. */
  readonly tagSuffix: string;
}

/** `undefined` while the classes are not Tenon's to keep, or the control plane shows too little. */
export function settingOf(hosting: Hosting): Setting | undefined {
  const [plane, cluster] = [hosting.plane(), hosting.cluster()];
  const [infraId, version] = [plane?.spec?.infraID, controlPlaneVersion(plane)];
  if (!plane || !cluster || !infraId || !version) return undefined;
  if (hosting.hasKarpenterOperator() || hosting.deletedAtMillis() !== undefined) return undefined;
  const { desired = {}, history = [] } = plane.status?.versionStatus ?? {};
  const releases = [desired, ...history].flatMap(({ version, image }) => (version && image ? [[version, image]] : []));
  return {
    infraId,
    // HyperShift gives its own machines the second.
    instanceProfile: plane.metadata.annotations?.[PROFILE_ANNOTATION] || `${infraId}-worker-profile`,
    tags: plane.spec?.platform?.aws?.resourceTags ?? [],
    version,
    images: Object.fromEntries(releases),
    tagSuffix: TAG_SUFFIXES[cluster.status?.payloadArch ?? ""] ?? "x86_64",
  };
}

/** A release that the control plane never ran is looked for by its tag, in the control plane's own repository. */
export function releaseImageOf(version: string, setting: Setting): string | undefined {
  const repository = setting.images[setting.version]?.replace(/(:[^/@]+)?(@.*)?$/, "");
  return setting.images[version] ?? (repository && `${repository}:${version}-${setting.tagSuffix}`);
}
