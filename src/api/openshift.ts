// What Tenon reads of a hosted OpenShift cluster, beside node classes and machine pools. Others define these kinds.
import type { Condition, KubeObject, StringMap } from "./core/meta.ts";
import { clusterKind, type Kind, namespacedKind } from "./kind.ts";

const HYPERSHIFT = "hypershift.openshift.io/v1beta1";

export interface VersionStatus {
  desired?: { version?: string };
  /** Newest first. */
  history?: { state?: string; version?: string }[];
}

export interface ResourceTag {
  key: string;
  value: string;
  overridePolicy?: string;
}

export interface HostedControlPlaneObject extends KubeObject {
  spec?: { infraID?: string; platform?: { aws?: { resourceTags?: ResourceTag[] } } };
  status?: {
    versionStatus?: VersionStatus;
    autoNode?: { nodeCount?: number; nodeClaimCount?: number; vcpus?: number };
  };
}

export interface HostedClusterObject extends KubeObject {
  status?: { version?: VersionStatus };
}

export interface ClusterVersionObject extends KubeObject {
  status?: VersionStatus;
}

export interface SecretObject extends KubeObject {
  /** In base64. */
  data?: StringMap;
}

export interface CertificateRequestObject extends KubeObject {
  spec: {
    /** PEM, in base64. */
    request: string;
    signerName: string;
    usages?: string[];
    /** The API server sets these two. */
    username?: string;
    groups?: string[];
  };
  status?: { conditions?: (Condition & { lastUpdateTime?: string })[] };
}

export const HOSTED_CONTROL_PLANES: Kind<HostedControlPlaneObject> = namespacedKind(
  HYPERSHIFT,
  "HostedControlPlane",
  "hostedcontrolplanes",
);
export const HOSTED_CLUSTERS: Kind<HostedClusterObject> = namespacedKind(HYPERSHIFT, "HostedCluster", "hostedclusters");
export const CAPI_CLUSTERS: Kind = namespacedKind("cluster.x-k8s.io/v1beta2", "Cluster", "clusters");
export const CLUSTER_VERSIONS: Kind<ClusterVersionObject> = clusterKind(
  "config.openshift.io/v1",
  "ClusterVersion",
  "clusterversions",
);
export const SECRETS: Kind<SecretObject> = namespacedKind("v1", "Secret", "secrets");
export const CERTIFICATE_REQUESTS: Kind<CertificateRequestObject> = clusterKind(
  "certificates.k8s.io/v1",
  "CertificateSigningRequest",
  "certificatesigningrequests",
);
