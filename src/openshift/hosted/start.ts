import { keyOf } from "../../api/core/meta.ts";
import { HOSTED_CLUSTERS, HOSTED_CONTROL_PLANES, type HostedControlPlaneObject } from "../../api/openshift.ts";
import { InputError } from "../../manifests/input-error.ts";
import type { Runtime } from "../../operate/connection.ts";
import { backoffMillis } from "../../runtime/backoff.ts";
import { sleep } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/log.ts";
import { unlessAborted } from "../../runtime/signals.ts";
import { refuseOldControlPlane } from "../findings.ts";
import { controlPlaneVersion } from "../versions.ts";
import type { Hosting } from "./hosting.ts";

const RETRY = { firstMillis: 500, longestMillis: 10_000 };

/** Waits until the control plane shows its name and version, and gives the name. Throws where Tenon cannot serve it. */
export async function awaitControlPlane(
  hosting: Hosting,
  { clock, log, signal }: Pick<Runtime, "clock" | "log" | "signal">,
): Promise<string | undefined> {
  for (let attempt = 1; !signal.aborted; attempt++) {
    const found = await readPlane(hosting).catch(messageOf);
    if (typeof found !== "string") {
      refuseOldControlPlane(found);
      if (!found.spec?.platform?.aws) {
        throw new InputError({ object: `HostedCluster/${keyOf(hosting.ref)}`, message: "is not on AWS" });
      }
      await unlessAborted(hosting.synced, signal);
      return found.spec.infraID;
    }
    log.warn({ why: found }, "cannot start yet");
    await sleep(clock, backoffMillis(RETRY, attempt), signal);
  }
  return undefined;
}

async function readPlane(hosting: Hosting): Promise<HostedControlPlaneObject> {
  const { management, ref, namespace } = hosting;
  await hosting.probe();
  const absent = (kind: string, key: string): Error => new Error(`the management cluster has no ${kind} ${key}`);
  if (!(await management.get(HOSTED_CLUSTERS, ref))) throw absent(HOSTED_CLUSTERS.kind, keyOf(ref));
  const planeRef = { namespace, name: ref.name };
  const plane = await management.get(HOSTED_CONTROL_PLANES, planeRef);
  if (!plane) throw absent(HOSTED_CONTROL_PLANES.kind, keyOf(planeRef));
  if (plane.spec?.infraID && controlPlaneVersion(plane)) return plane;
  throw new Error(`HostedControlPlane ${keyOf(planeRef)} does not show its infraID and version yet`);
}
