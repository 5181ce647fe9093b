import { NODES } from "../../api/core/kinds.ts";
import { isTrue, millisOf, timestampOf } from "../../api/core/meta.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { CERTIFICATE_REQUESTS, type CertificateRequestObject } from "../../api/openshift.ts";
import type { Instance } from "../../cloud/cloud.ts";
import type { Context } from "../../control/context.ts";
import { counter } from "../../control/metrics.ts";
import { isLive, isOurs } from "../../control/ownership.ts";
import { watch, workQueue } from "../../control/watch.ts";
import { update } from "../../control/writes.ts";
import { unlessAborted } from "../../runtime/signals.ts";
import { type KubeletRequest, purposeOf, readRequest } from "./request.ts";

/** A kubelet gives up on a request after this long, and makes another. */
const PATIENCE_MILLIS = 15 * 60_000;
const RETRY_MILLIS = { least: 1000, most: 30_000 };
const CLOCK_SKEW_MILLIS = 60_000;
const CONCURRENCY = 20;

interface Machine {
  readonly claim: NodeClaimObject;
  readonly instance: Instance;
}

function isPending(object: CertificateRequestObject | undefined): object is CertificateRequestObject {
  return object !== undefined && !object.metadata.deletionTimestamp && !object.status?.conditions?.length;
}

/** Approves the certificate requests of Tenon's own nodes. It denies none: any other may be a machine pool's. */
export async function approveCertificates(context: Context): Promise<void> {
  const { cluster, clock, log, metrics, signal } = context;
  const requests = cluster.cache(CERTIFICATE_REQUESTS);
  await unlessAborted(requests.synced, signal);
  const machineNamed = machineFinder(context);
  const help = "Certificate requests of nodes that Tenon approved.";
  const approvals = counter(metrics, "tenon_certificate_requests_approved_total", help, ["purpose"]);

  async function reconcile(name: string): Promise<number | undefined> {
    const object = requests.get({ name });
    if (!isPending(object)) return undefined;
    const madeAtMillis = millisOf(object.metadata.creationTimestamp) ?? 0;
    const ageMillis = clock.nowMillis() - madeAtMillis;
    const request = readRequest(object);
    if (typeof request === "string") return leave(object, request);
    const machine = await machineNamed(request.nodeName);
    if (!machine) {
      // It may be ahead of the NodeClaim's provider ID, or of the instance's name.
      const waitMillis = Math.min(Math.max(ageMillis / 2, RETRY_MILLIS.least), RETRY_MILLIS.most);
      return ageMillis < PATIENCE_MILLIS ? clock.nowMillis() + waitMillis : undefined;
    }
    const mismatch = mismatchOf(context, request, machine, madeAtMillis);
    if (mismatch) return leave(object, mismatch);
    const { providerId } = machine.instance;
    const condition = {
      type: "Approved",
      status: "True",
      reason: "TenonApprove",
      message: `It matches the instance ${providerId}.`,
      lastUpdateTime: timestampOf(clock.nowMillis()),
    };
    const approval = { status: { conditions: [condition] } };
    await update(
      context,
      CERTIFICATE_REQUESTS,
      object,
      (latest) => (isPending(latest) ? approval : undefined),
      "approval",
    );
    approvals.inc({ purpose: request.purpose });
    log.info(
      { request: name, purpose: request.purpose, node: request.nodeName, providerId },
      "approved a certificate request",
    );
    return undefined;
  }

  function leave({ metadata, spec }: CertificateRequestObject, why: string): undefined {
    log.warn({ request: metadata.name, user: spec.username, why }, "left a certificate request unapproved");
  }

  const queue = workQueue(context, { name: "certificates", concurrency: CONCURRENCY, reconcile });
  watch(
    context,
    CERTIFICATE_REQUESTS,
    (after) => isPending(after) && purposeOf(after) && queue.add(after.metadata.name),
  );
  await queue.done;
}

function mismatchOf(
  { cluster, view }: Context,
  { purpose, nodeName, addresses }: KubeletRequest,
  { claim, instance }: Machine,
  madeAtMillis: number,
): string | undefined {
  if (instance.state !== "Pending" && instance.state !== "Running") return "its instance is not running";
  if (madeAtMillis < instance.launchedAtMillis - CLOCK_SKEW_MILLIS) return "it is older than its instance";
  if (purpose === "client") {
    // Every machine has the bootstrap token, so it must not yield the identity of a node that is there.
    const node = cluster.cache(NODES).get({ name: nodeName }) ?? view.nodeOf(claim);
    if (node || isTrue(claim.status?.conditions, "Registered")) return "that node has joined already";
    return isLive(claim) ? undefined : "its NodeClaim is being deleted";
  }
  const foreign = addresses.find((address) => !instance.addresses.includes(address));
  return foreign === undefined ? undefined : `${foreign} is not an address of its instance`;
}

/** Names are the cloud's word. The guest's objects only suggest which instances to ask about. */
function machineFinder({ cluster, cloud, view }: Context): (nodeName: string) => Promise<Machine | undefined> {
  /** By provider ID, for the instances that have no Node yet. Without it, a burst would ask about each for each. */
  const names = new Map<string | undefined, Promise<string | undefined>>();

  function nameOf(providerId: string): Promise<string | undefined> {
    const known = names.get(providerId);
    if (known) return known;
    const asked = cloud.get(providerId).then(
      (instance) => instance?.addresses[0],
      () => undefined,
    );
    names.set(providerId, asked);
    void asked.then((name) => name ?? names.delete(providerId));
    return asked;
  }

  async function startingClaim(nodeName: string): Promise<NodeClaimObject | undefined> {
    const claims = [...cluster.cache(NODE_CLAIMS).all()].filter(
      (claim) => claim.status?.providerID && !view.nodeOf(claim),
    );
    const ids = new Set(claims.map(({ status }) => status?.providerID));
    for (const id of names.keys()) if (!ids.has(id)) names.delete(id);
    const found = await Promise.all(claims.map(({ status }) => nameOf(status?.providerID ?? "")));
    // A name is used again once its instance is gone.
    const matches = claims.filter((_, index) => found[index] === nodeName);
    return matches.find(isLive) ?? matches[0];
  }

  return async (nodeName) => {
    const node = cluster.cache(NODES).get({ name: nodeName });
    const claim = node ? view.claimOf(node) : await startingClaim(nodeName);
    const instance = claim?.status?.providerID && isOurs(claim.spec) && (await cloud.get(claim.status.providerID));
    return claim && instance && instance.addresses[0] === nodeName ? { claim, instance } : undefined;
  };
}
