// The resources of OpenShift's Machine API, Cluster API and HyperShift that describe machine pools. Others define them.
import type { Condition, KubeObject, ResourceList, StringMap } from "./core/meta.ts";
import type { Taint } from "./core/node.ts";
import { clusterKind, type Kind, namespacedKind } from "./kind.ts";

const MACHINE_API = "machine.openshift.io/v1beta1";
const CLUSTER_API = "cluster.x-k8s.io/v1beta2";

/** Bounds for `--machine-pools scale` that do not make a platform start Cluster Autoscaler. */
export const MIN_REPLICAS_ANNOTATION = "tenon.sh/min-replicas";
export const MAX_REPLICAS_ANNOTATION = "tenon.sh/max-replicas";
/** On a pool: Tenon adds no replica before this time, because a machine failed. */
export const BACKED_OFF_ANNOTATION = "tenon.sh/backed-off-until";
/** On a pool, written together with the lower replica count: the Machines that it was lowered for. */
export const REMOVED_MACHINES_ANNOTATION = "tenon.sh/removed-machines";
/** On a machine pool's Node: when Tenon began to drain it. */
export const SCALING_IN_ANNOTATION = "tenon.sh/scaling-in-since";

export interface AwsProviderSpec {
  instanceType?: string;
  placement?: { availabilityZone?: string };
  spotMarketOptions?: object | null;
  blockDevices?: { deviceName?: string; ebs?: { volumeSize?: number } }[];
}

export interface MachineSpec {
  providerID?: string;
  metadata?: { labels?: StringMap };
  taints?: Taint[];
  providerSpec?: { value?: AwsProviderSpec };
  clusterName?: string;
  failureDomain?: string;
  infrastructureRef?: { name?: string };
  bootstrap?: { dataSecretName?: string };
  version?: string;
}

export interface MachineObject extends KubeObject {
  spec?: MachineSpec;
  status?: {
    phase?: string;
    nodeRef?: { name?: string };
    errorMessage?: string;
    failureMessage?: string;
    deprecated?: { v1beta1?: { failureMessage?: string } };
  };
}

/** A MachineSet of either API, or a MachineDeployment. */
export interface MachineSetObject extends KubeObject {
  spec?: {
    replicas?: number;
    clusterName?: string;
    template?: { metadata?: { labels?: StringMap }; spec?: MachineSpec };
  };
}

export interface AwsMachineTemplateObject extends KubeObject {
  spec?: {
    template?: {
      spec?: {
        instanceType?: string;
        ami?: { id?: string };
        spotMarketOptions?: object;
        rootVolume?: { size?: number };
      };
    };
  };
  status?: { capacity?: ResourceList };
}

export interface HostedNodePoolObject extends KubeObject {
  spec?: {
    clusterName?: string;
    replicas?: number;
    autoScaling?: { min?: number; max: number };
    pausedUntil?: string;
    nodeLabels?: StringMap;
    taints?: Taint[];
    platform?: { aws?: { instanceType?: string; placement?: { marketType?: string }; rootVolume?: { size?: number } } };
    config?: { name: string }[];
  };
  status?: { conditions?: Condition[] };
}

export interface MachineAutoscalerObject extends KubeObject {
  spec: { minReplicas: number; maxReplicas: number; scaleTargetRef: { kind: string; name: string } };
}

export interface ClusterAutoscalerObject extends KubeObject {
  spec?: {
    resourceLimits?: {
      maxNodesTotal?: number;
      cores?: { max: number };
      /** GiB. */
      memory?: { max: number };
    };
    scaleDown?: { enabled?: boolean; unneededTime?: string; delayAfterAdd?: string; utilizationThreshold?: string };
    skipNodesWithLocalStorage?: boolean;
    podPriorityThreshold?: number;
    maxNodeProvisionTime?: string;
  };
}

export const MACHINE_SETS: Kind<MachineSetObject> = namespacedKind(MACHINE_API, "MachineSet", "machinesets");
export const MACHINES: Kind<MachineObject> = namespacedKind(MACHINE_API, "Machine", "machines");
export const CAPI_MACHINE_DEPLOYMENTS: Kind<MachineSetObject> = namespacedKind(
  CLUSTER_API,
  "MachineDeployment",
  "machinedeployments",
);
export const CAPI_MACHINE_SETS: Kind<MachineSetObject> = namespacedKind(CLUSTER_API, "MachineSet", "machinesets");
export const CAPI_MACHINES: Kind<MachineObject> = namespacedKind(CLUSTER_API, "Machine", "machines");
export const AWS_MACHINE_TEMPLATES: Kind<AwsMachineTemplateObject> = namespacedKind(
  "infrastructure.cluster.x-k8s.io/v1beta2",
  "AWSMachineTemplate",
  "awsmachinetemplates",
);
export const HOSTED_NODE_POOLS: Kind<HostedNodePoolObject> = namespacedKind(
  "hypershift.openshift.io/v1beta1",
  "NodePool",
  "nodepools",
);
export const MACHINE_AUTOSCALERS: Kind<MachineAutoscalerObject> = namespacedKind(
  "autoscaling.openshift.io/v1beta1",
  "MachineAutoscaler",
  "machineautoscalers",
);
export const CLUSTER_AUTOSCALERS: Kind<ClusterAutoscalerObject> = clusterKind(
  "autoscaling.openshift.io/v1",
  "ClusterAutoscaler",
  "clusterautoscalers",
);

/** With a hosted control plane, these are in the management cluster. */
export const MANAGEMENT_POOL_KINDS: readonly Kind[] = [
  HOSTED_NODE_POOLS,
  CAPI_MACHINE_DEPLOYMENTS,
  CAPI_MACHINE_SETS,
  CAPI_MACHINES,
  AWS_MACHINE_TEMPLATES,
];
export const MACHINE_POOL_KINDS: readonly Kind[] = [
  MACHINE_SETS,
  MACHINES,
  MACHINE_AUTOSCALERS,
  CLUSTER_AUTOSCALERS,
  ...MANAGEMENT_POOL_KINDS,
];
