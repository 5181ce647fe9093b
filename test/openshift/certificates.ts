import "reflect-metadata";
import { webcrypto } from "node:crypto";
import { Pkcs10CertificateRequestGenerator, SubjectAlternativeNameExtension } from "@peculiar/x509";

export const BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const keys = await webcrypto.subtle.generateKey(signingAlgorithm, true, ["sign", "verify"]);

/** What a kubelet asks for, unless the options say otherwise. `purpose` is `client` or `serving`. */
export async function certificateRequest(name, purpose, nodeName, options = {}) {
  const isClient = purpose === "client";
  const own = [
    { type: "dns", value: nodeName },
    { type: "ip", value: "127.0.0.1" },
  ];
  const {
    subject = `O=system:nodes, CN=system:node:${nodeName}`,
    names = isClient ? [] : own,
    more = [],
    ...spec
  } = options;
  const extensions = [...(names.length > 0 ? [new SubjectAlternativeNameExtension(names)] : []), ...more];
  const request = await Pkcs10CertificateRequestGenerator.create({ name: subject, keys, signingAlgorithm, extensions });
  return {
    apiVersion: "certificates.k8s.io/v1",
    kind: "CertificateSigningRequest",
    metadata: { name },
    spec: {
      request: btoa(`${request.toString("pem")}\n`),
      signerName: isClient ? "kubernetes.io/kube-apiserver-client-kubelet" : "kubernetes.io/kubelet-serving",
      usages: ["digital signature", isClient ? "client auth" : "server auth"],
      username: isClient ? BOOTSTRAPPER : `system:node:${nodeName}`,
      groups: isClient ? [] : ["system:nodes"],
      ...spec,
    },
  };
}

export const isApproved = (request) => request.status?.conditions?.some(({ type }) => type === "Approved") ?? false;
