import type { Ec2NodeClassObject } from "../api/ec2-node-class.ts";
import { CAPACITY_TYPE_LABEL } from "../api/names.ts";
import type { Distribution } from "../cloud/aws/distribution.ts";
import { LABELS } from "../cloud/aws/names.ts";
import { type Ec2PlatformOptions, ec2Platform } from "../cloud/aws/platform.ts";
import { describeField } from "../manifests/input-error.ts";
import type { Requirement } from "../model/requirements.ts";
import type { Platform } from "../snapshot/platform.ts";
import { DEFAULT_CLASS } from "./classes/convert.ts";
import { derivedClass } from "./classes/offline.ts";
import { configHashOf } from "./ignition.ts";
import { poolFaults } from "./pool-rules.ts";

const GIB = 1024 ** 3;
const PLATFORM_NAMESPACES = new Set(["openshift-ingress", "openshift-image-registry", "openshift-monitoring"]);
/** `NotIn` also passes a machine pool's node, which has no such label. */
const NOT_SPOT: readonly Requirement[] = [{ key: CAPACITY_TYPE_LABEL, operator: "NotIn", values: ["spot"] }];
const RESERVED = { kubeReserved: {}, systemReserved: { cpu: 500, memory: GIB, "ephemeral-storage": GIB } };

/** Whether a namespace holds OpenShift's ingress, image registry or monitoring. */
function isPlatformNamespace(namespace: string): boolean {
  return PLATFORM_NAMESPACES.has(namespace);
}

/** Red Hat OpenShift Service on AWS, with hosted control planes. */
export const ROSA: Distribution = {
  defaultNodeClass: derivedClass(DEFAULT_CLASS, {}),
  poolRequirements: [{ key: LABELS.cpu, operator: "Gte", values: ["4"] }],
  podRequirements: (namespace) => (isPlatformNamespace(namespace) ? NOT_SPOT : []),
  // Pods get their addresses from an overlay network, so network interfaces set no limit.
  defaultMaxPods: () => 250,
  reserved: () => RESERVED,
  userDataIdentity: (userData) => configHashOf(userData) ?? userData,
};

export function rosaPlatform(options: Ec2PlatformOptions = {}): Platform {
  const platform = ec2Platform({ ...options, distribution: ROSA });
  return {
    ...platform,
    nodeClassHash: (nodeClass) => platform.nodeClassHash(withoutKubeletOfIgnition(nodeClass)),
    poolRefusal(pool): string | undefined {
      const [fault] = poolFaults(pool);
      return fault && `${describeField(fault.path)} ${fault.message}. ${fault.fix}`;
    },
  };
}

/** Kubelet settings take effect with the Ignition configuration that follows them. Hashing both would roll nodes twice. */
function withoutKubeletOfIgnition(nodeClass: Ec2NodeClassObject): Ec2NodeClassObject {
  const { spec } = nodeClass;
  return configHashOf(spec.userData ?? "") ? { ...nodeClass, spec: { ...spec, kubelet: undefined } } : nodeClass;
}
