import "reflect-metadata";
import { Pkcs10CertificateRequest, SubjectAlternativeNameExtension } from "@peculiar/x509";
import type { CertificateRequestObject } from "../../api/openshift.ts";

/** What a kubelet asks for, where the request is in order as far as it shows by itself. */
export interface KubeletRequest {
  /** A client certificate lets a machine join. A serving one lets the API server reach its kubelet. */
  readonly purpose: "client" | "serving";
  readonly nodeName: string;
  /** The DNS names and addresses that the certificate would be good for. */
  readonly addresses: readonly string[];
}

const CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client-kubelet";
const SERVING_SIGNER = "kubernetes.io/kubelet-serving";
const BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
const NODE_PREFIX = "system:node:";
const NODES_GROUP = "system:nodes";
const KEY_USAGES = ["digital signature", "key encipherment"];
const ONE_BLOCK = /^-----BEGIN CERTIFICATE REQUEST-----\r?\n([A-Za-z0-9+/=\r\n]+)-----END CERTIFICATE REQUEST-----\s*$/;

/** `undefined` for others' business, such as a renewal of a client certificate, which Kubernetes approves itself. */
export function purposeOf({ spec }: CertificateRequestObject): KubeletRequest["purpose"] | undefined {
  if (spec.signerName === SERVING_SIGNER) return "serving";
  return spec.signerName === CLIENT_SIGNER && spec.username === BOOTSTRAPPER ? "client" : undefined;
}

/** Takes only what leaves no room for the signer to read something else than we do. */
function parse(encoded: string): { subject: Record<string, string[]>[]; addresses: string[] } | undefined {
  const block = ONE_BLOCK.exec(Buffer.from(encoded, "base64").toString())?.[1];
  try {
    const { subjectName, attributes, extensions } = new Pkcs10CertificateRequest(Buffer.from(block ?? "", "base64"));
    const [alternatives, ...others] = extensions;
    if (attributes.flatMap(({ values }) => values).length > 1 || others.length > 0) return undefined;
    if (alternatives && !(alternatives instanceof SubjectAlternativeNameExtension)) return undefined;
    const names = alternatives?.names.items ?? [];
    if (names.some(({ type }) => type !== "dns" && type !== "ip")) return undefined;
    return { subject: subjectName.toJSON(), addresses: names.map(({ value }) => value) };
  } catch {
    return undefined;
  }
}

/** The request, or what is wrong with it. */
export function readRequest(object: CertificateRequestObject): KubeletRequest | string {
  const { request, usages = [], username, groups = [] } = object.spec;
  const [purpose, parsed] = [purposeOf(object), parse(request)];
  if (!purpose || !parsed) return "it is not a request that a kubelet would make";
  const { subject, addresses } = parsed;
  const parts = subject
    .flatMap(Object.entries)
    .flatMap(([key, values]) => values.map((value: string) => `${key}=${value}`));
  const user = parts.find((part) => part.startsWith(`CN=${NODE_PREFIX}`))?.slice("CN=".length);
  if (!user || parts.length !== 2 || !parts.includes(`O=${NODES_GROUP}`)) return "its subject is not that of a node";
  const usage = purpose === "client" ? "client auth" : "server auth";
  if (!usages.includes(usage) || usages.some((each) => each !== usage && !KEY_USAGES.includes(each))) {
    return `its usages are not those of a ${purpose} certificate`;
  }
  if (purpose === "client" && addresses.length > 0) return "a client certificate takes no addresses";
  if (purpose === "serving" && addresses.length === 0) return "it names no address";
  if (purpose === "serving" && (username !== user || !groups.includes(NODES_GROUP))) {
    return "it was not made by the node that it names";
  }
  return { purpose, nodeName: user.slice(NODE_PREFIX.length), addresses };
}
