import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import type { Labels, Requirement } from "../../model/requirements.ts";
import type { Resources } from "../../model/resources.ts";
import type { MachineType } from "./catalog/catalog.ts";
import type { ImageFamily } from "./family.ts";

/** Where the node class's own `kubelet` settings name a resource, they win over these. */
export interface Reserved {
  readonly kubeReserved: Resources;
  readonly systemReserved: Resources;
}

export interface NodeShape {
  readonly type: MachineType;
  readonly family: ImageFamily;
  /** The pods that its network interfaces have addresses for. */
  readonly eniPods: number;
}

/** What depends on the Kubernetes distribution that runs on the instances. */
export interface Distribution {
  readonly defaultNodeClass: Ec2NodeClassObject;
  readonly poolRequirements: readonly Requirement[];
  podRequirements(namespace: string, labels: Labels): readonly Requirement[];
  /** Where the class sets no `maxPods`. */
  defaultMaxPods(shape: NodeShape): number;
  reserved(shape: NodeShape, maxPods: number): Reserved;
  /** The part of user data whose change replaces nodes. */
  userDataIdentity(userData: string): string;
}

const MIB = 1024 ** 2;
const WINDOWS_MAX_PODS = 110;
const DISCOVERED = [{ tags: { "karpenter.sh/discovery": "*" } }];

/** 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest. */
function reservedMillicores(vcpus: number): number {
  const coresIn = (from: number, to: number): number => Math.max(Math.min(vcpus, to) - from, 0);
  return 60 * coresIn(0, 1) + 10 * coresIn(1, 2) + 5 * coresIn(2, 4) + Math.floor(2.5 * coresIn(4, vcpus));
}

export const EKS: Distribution = {
  defaultNodeClass: {
    apiVersion: "karpenter.k8s.aws/v1",
    kind: "EC2NodeClass",
    metadata: { name: "default" },
    spec: {
      role: "KarpenterNodeRole",
      amiSelectorTerms: [{ alias: "al2023@latest" }],
      subnetSelectorTerms: DISCOVERED,
      securityGroupSelectorTerms: DISCOVERED,
      metadataOptions: {
        httpEndpoint: "enabled",
        httpProtocolIPv6: "disabled",
        httpPutResponseHopLimit: 1,
        httpTokens: "required",
      },
    },
  },
  poolRequirements: [],
  podRequirements: () => [],
  defaultMaxPods: ({ family, eniPods }: NodeShape): number => (family.windowsBuild ? WINDOWS_MAX_PODS : eniPods),
  reserved({ type, family, eniPods }: NodeShape, maxPods: number): Reserved {
    // Amazon Linux sizes the reservation from the interfaces, whatever `maxPods` says.
    const pods = family.boot === "Toml" || family.boot === "PowerShell" ? maxPods : eniPods;
    const memory = (11 * pods + 255) * MIB;
    return {
      kubeReserved: { cpu: reservedMillicores(type.vcpus), memory, "ephemeral-storage": 1024 * MIB },
      systemReserved: {},
    };
  },
  userDataIdentity: (userData: string): string => userData,
};
