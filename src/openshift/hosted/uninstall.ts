import { CONFIG_MAPS } from "../../api/core/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/core/meta.ts";
import type { Kind } from "../../api/kind.ts";
import { HOSTED_NODE_POOLS } from "../../api/machine-pools.ts";
import { NODE_CLAIMS } from "../../api/node-claim.ts";
import { ADMISSION_BINDINGS, ADMISSION_POLICIES, HOSTED_CONTROL_PLANES } from "../../api/openshift.ts";
import { annotate, removeFinalizer } from "../../control/writes.ts";
import type { Cluster } from "../../kube/cluster.ts";
import { systemClock } from "../../runtime/clock.ts";
import { POLICY_NAME } from "../classes/admission.ts";
import { classOfBootPool } from "../classes/boot-pools.ts";
import { COUNTS_ANNOTATION } from "./counts.ts";
import type { Hosting } from "./hosting.ts";
import { KARPENTER_FINALIZER, NODES_FINALIZER } from "./teardown.ts";

/** Removes what a stopped Tenon kept for a hosted cluster, and gives a line for each thing. */
export async function* uninstallHosted(guest: Cluster, hosting: Hosting): AsyncGenerator<string> {
  const { management, ref } = hosting;
  yield* remove(guest, ADMISSION_BINDINGS, { name: POLICY_NAME });
  yield* remove(guest, ADMISSION_POLICIES, { name: POLICY_NAME });
  for (const pool of await management.list(HOSTED_NODE_POOLS, { namespace: ref.namespace })) {
    if (pool.spec?.clusterName !== ref.name || classOfBootPool(pool) === undefined) continue;
    for (const { name } of pool.spec.config ?? []) yield* remove(management, CONFIG_MAPS, { ...ref, name });
    yield* remove(management, HOSTED_NODE_POOLS, pool.metadata);
  }
  const writer = { cluster: management, clock: systemClock };
  const found = hosting.plane();
  const plane = found && (await annotate(writer, HOSTED_CONTROL_PLANES, found, { [COUNTS_ANNOTATION]: null }));
  const finalizers = plane?.metadata.finalizers ?? [];
  if (!plane || !finalizers.includes(NODES_FINALIZER)) return;
  const claims = (await guest.serves(NODE_CLAIMS)) ? await guest.list(NODE_CLAIMS) : [];
  if (claims.length > 0 && !finalizers.includes(KARPENTER_FINALIZER)) {
    yield `hostedcontrolplane/${ref.name}: kept ${NODES_FINALIZER}, since nothing else would end the instances of its NodeClaims`;
    return;
  }
  await removeFinalizer(writer, HOSTED_CONTROL_PLANES, plane, NODES_FINALIZER);
  yield `hostedcontrolplane/${ref.name}: removed ${NODES_FINALIZER}`;
}

async function* remove<T extends KubeObject>(cluster: Cluster, kind: Kind<T>, ref: ObjectRef): AsyncGenerator<string> {
  if (!(await cluster.get(kind, ref))) return;
  await cluster.delete(kind, ref);
  yield `${kind.kind.toLowerCase()}/${ref.name}: deleted`;
}
