import type { Ec2NodeClassObject } from "../api/ec2-node-class.ts";
import type { NodeClaimObject } from "../api/node-claim.ts";
import type { NodePool } from "../model/node-pool.ts";
import type { InstanceType } from "../model/offering.ts";
import type { Labels, Requirement } from "../model/requirements.ts";

/** What a snapshot needs to know of the cloud and of the Kubernetes distribution. */
export interface Platform {
  /** Must give the same array until something in it changes. */
  instanceTypes(nodeClass: Ec2NodeClassObject): readonly InstanceType[];
  /** Changes exactly when the class's nodes have to be replaced. */
  nodeClassHash(nodeClass: Ec2NodeClassObject): string;
  /** The class that stands in where files hold none. It also prices the nodes of others. */
  readonly defaultNodeClass: Ec2NodeClassObject;
  /** Label keys that only the cloud sets. */
  readonly providerKeys: ReadonlySet<string>;
  /** Set where no machine pool in sight can be another cluster's, whatever the Nodes suggest. */
  readonly ownsAllMachinePools?: boolean;
  /** Added to every NodePool. */
  readonly poolRequirements: readonly Requirement[];
  /** Why the distribution does not allow this NodePool. */
  poolRefusal?(pool: Pick<NodePool, "replicas" | "labels" | "requirements">): string | undefined;
  /** Rules for a NodePool's node that is to hold such a pod. */
  podRequirements(namespace: string, labels: Labels): readonly Requirement[];
  /** Drift that shows from the two objects alone, such as an image that the class no longer selects. */
  drift(claim: NodeClaimObject, nodeClass: Ec2NodeClassObject): string | undefined;
}
