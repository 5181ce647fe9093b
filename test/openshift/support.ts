import { HOSTED_CONTROL_PLANES, SELF_REVIEWS } from "../../src/api/openshift.ts";
import { runController } from "../../src/control/controller.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { Hosting } from "../../src/openshift/hosted/hosting.ts";
import { hostedLoops } from "../../src/openshift/hosted/loops.ts";
import { hostedView } from "../../src/openshift/hosted/routing.ts";
import { heldByFinalizer } from "../../src/openshift/hosted/teardown.ts";
import { rosaPlatform } from "../../src/openshift/rosa.ts";
import { MemoryApiServer } from "../../src/simulate/memory-api-server.ts";
import { createWorld } from "../support/world.ts";
import { CLUSTER, controlPlane, hostedCluster, PLANE, runHyperShift, versionStatus } from "./hosting.ts";

const platform = { ...rosaPlatform(), ownsAllMachinePools: true };

/** Tenon in hosted mode, with the world as its guest. `managed` goes to the management cluster. */
export async function hosted(objects = [], { managed = [], behaviour, seed, limitConfigMap, ...options } = {}) {
  const world = await createWorld(objects, { platform, behaviour, seed });
  const management = new MemoryApiServer(world.clock, { freeze: true });
  for (const object of [hostedCluster(), controlPlane(), ...managed]) management.apply(object);
  const state = { token: "first-token" };
  const hyperShift = world.start(({ clock, log, signal }) => {
    const [own, guest] = [management, world.api].map((api) => connectCluster(api, { clock, log, signal }));
    return runHyperShift({ management: own, guest, clock, signal, state, everyMillis: 10_000 });
  });
  const tenon = world.start(async (given) => {
    const hosting = new Hosting(connectCluster(management, given), CLUSTER);
    const create = async (kind, object) =>
      kind === SELF_REVIEWS ? { status: { userInfo: { username: "tenon" } } } : given.cluster.create(kind, object);
    await hosting.synced;
    await runController({
      ...given,
      cluster: hostedView({ ...given.cluster, create }, hosting),
      cloud: heldByFinalizer(given.cloud, hosting),
      limits: { namespace: PLANE.namespace, limitConfigMap },
      loops: hostedLoops(hosting),
    });
  }, options);
  const plane = () => management.store.get(HOSTED_CONTROL_PLANES, PLANE);
  const upgrade = (...versions) =>
    management.patch(HOSTED_CONTROL_PLANES, PLANE, { status: { versionStatus: versionStatus(...versions) } }, "status");
  return { world, management, tenon, hyperShift, state, plane, upgrade };
}
