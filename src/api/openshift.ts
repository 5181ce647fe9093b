// What Tenon reads of a hosted OpenShift cluster, beside node classes and machine pools. Others define these kinds.
import type { Condition, KubeObject, StringMap } from "./core/meta.ts";
import { clusterKind, type Kind, namespacedKind } from "./kind.ts";

const HYPERSHIFT = "hypershift.openshift.io/v1beta1";
const ADMISSION = "admissionregistration.k8s.io/v1";

export interface VersionStatus {
  desired?: { version?: string; image?: string };
  /** Newest first. */
  history?: { state?: string; version?: string; image?: string }[];
}

export interface ResourceTag {
  key: string;
  value: string;
  overridePolicy?: string;
}

export interface NodeCounts {
  nodeCount: number;
  nodeClaimCount: number;
  vcpus: number;
}

export interface HostedControlPlaneObject extends KubeObject {
  spec?: {
    infraID?: string;
    autoNode?: { provisionerConfig?: { name?: string } };
    platform?: { aws?: { resourceTags?: ResourceTag[] } };
  };
  status?: {
    versionStatus?: VersionStatus;
    autoNode?: Partial<NodeCounts>;
  };
}

export interface HostedClusterObject extends KubeObject {
  spec?: { infraID?: string };
  status?: { version?: VersionStatus; payloadArch?: string };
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
export const ADMISSION_POLICIES: Kind<KubeObject & { spec: object }> = clusterKind(
  ADMISSION,
  "ValidatingAdmissionPolicy",
  "validatingadmissionpolicies",
);
export const ADMISSION_BINDINGS: Kind<KubeObject & { spec: object }> = clusterKind(
  ADMISSION,
  "ValidatingAdmissionPolicyBinding",
  "validatingadmissionpolicybindings",
);
export const SELF_REVIEWS: Kind<KubeObject & { status?: { userInfo?: { username?: string } } }> = clusterKind(
  "authentication.k8s.io/v1",
  "SelfSubjectReview",
  "selfsubjectreviews",
);
