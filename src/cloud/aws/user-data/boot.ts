import type { Taint } from "../../../api/core/node.ts";
import type { Labels } from "../../../model/requirements.ts";
import type { Kubelet } from "../kubelet.ts";

/** What a node must know of the cluster to join it. */
export interface ClusterIdentity {
  readonly name: string;
  readonly endpoint: string;
  /** PEM, in base64. */
  readonly caBundle?: string;
  readonly serviceCidr?: string;
  /** Left out, the image works it out from the service range. */
  readonly dnsAddress?: string;
}

/** What each family's user data is written from. */
export interface Boot {
  readonly cluster: ClusterIdentity;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly kubelet: Kubelet;
  /** `spec.kubelet` as written, with the fields that only AL2023 takes. */
  readonly rawKubelet: Readonly<Record<string, unknown>>;
  readonly raid0: boolean;
  /** The user's own user data, or nothing. */
  readonly own: string;
}

/** User data that no node could boot from. */
export class UserDataError extends Error {}
