import type { KubeObject } from "./meta.ts";
import type { NodeSelector } from "./pod.ts";

export interface PersistentVolumeClaimObject extends KubeObject {
  spec?: { volumeName?: string; storageClassName?: string; accessModes?: string[] };
  status?: { phase?: string };
}

export interface PersistentVolumeObject extends KubeObject {
  spec?: {
    nodeAffinity?: { required?: NodeSelector };
    csi?: { driver: string; volumeHandle?: string };
    awsElasticBlockStore?: { volumeID: string };
    local?: { path: string };
    hostPath?: { path: string };
    storageClassName?: string;
  };
  status?: { phase?: string };
}

export interface StorageClassObject extends KubeObject {
  provisioner: string;
  volumeBindingMode?: string;
  allowedTopologies?: { matchLabelExpressions?: { key: string; values: string[] }[] }[];
}

export interface CsiNodeObject extends KubeObject {
  spec?: { drivers?: { name: string; allocatable?: { count?: number } }[] | null };
}

export interface VolumeAttachmentObject extends KubeObject {
  spec: { nodeName: string; attacher?: string; source?: { persistentVolumeName?: string } };
}
