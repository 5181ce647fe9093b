// Labels, annotations, taints and finalizers that more than one part of Tenon reads or writes.

export const HOSTNAME_LABEL = "kubernetes.io/hostname";
export const ARCH_LABEL = "kubernetes.io/arch";
export const OS_LABEL = "kubernetes.io/os";
export const ZONE_LABEL = "topology.kubernetes.io/zone";
export const REGION_LABEL = "topology.kubernetes.io/region";
export const INSTANCE_TYPE_LABEL = "node.kubernetes.io/instance-type";
export const NODE_POOL_LABEL = "karpenter.sh/nodepool";
export const CAPACITY_TYPE_LABEL = "karpenter.sh/capacity-type";
export const REGISTERED_LABEL = "karpenter.sh/registered";
export const INITIALIZED_LABEL = "karpenter.sh/initialized";
export const NODE_CLASS_LABEL = "karpenter.k8s.aws/ec2nodeclass";

/** Older or driver-specific keys that nodes carry with the same value as a stable key. */
export const LABEL_ALIASES: ReadonlyMap<string, string> = new Map([
  ["beta.kubernetes.io/arch", ARCH_LABEL],
  ["beta.kubernetes.io/os", OS_LABEL],
  ["beta.kubernetes.io/instance-type", INSTANCE_TYPE_LABEL],
  ["failure-domain.beta.kubernetes.io/zone", ZONE_LABEL],
  ["failure-domain.beta.kubernetes.io/region", REGION_LABEL],
  ["topology.ebs.csi.aws.com/zone", ZONE_LABEL],
]);

export const DO_NOT_DISRUPT_ANNOTATION = "karpenter.sh/do-not-disrupt";
export const TERMINATION_DEADLINE_ANNOTATION = "karpenter.sh/nodeclaim-termination-timestamp";
export const NODE_POOL_HASH_ANNOTATION = "karpenter.sh/nodepool-hash";
export const NODE_POOL_HASH_VERSION_ANNOTATION = "karpenter.sh/nodepool-hash-version";
export const NODE_CLASS_HASH_ANNOTATION = "karpenter.k8s.aws/ec2nodeclass-hash";
export const NODE_CLASS_HASH_VERSION_ANNOTATION = "karpenter.k8s.aws/ec2nodeclass-hash-version";
/** Hashes are compared only within one version, so a takeover in either direction restamps and drifts nothing. */
export const HASH_VERSION = "tenon-v1";
/** On a NodeClaim: the pods that it was launched for, as `namespace/name` joined by commas. */
export const PLANNED_PODS_ANNOTATION = "tenon.sh/planned-pods";

/** On the Namespace `PAUSE_NAMESPACE`: no voluntary disruption starts before this time. */
export const PAUSE_ANNOTATION = "tenon.sh/pause-disruption-until";
export const PAUSE_NAMESPACE = "kube-system";

export const UNREGISTERED_TAINT = "karpenter.sh/unregistered";
export const DISRUPTED_TAINT = "karpenter.sh/disrupted";
/** `NoSchedule`, with the NodeClaim's name as its value: keeps a new node for the pods planned on it. */
export const STEERING_TAINT = "tenon.sh/planned";
/** The node is to leave in a later wave of a move, or is empty and soon to go. */
export const LEAVING_TAINT = "tenon.sh/leaving";

export const TERMINATION_FINALIZER = "karpenter.sh/termination";
