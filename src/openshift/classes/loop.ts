import type { KubeObject } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { AWS_MACHINE_TEMPLATES, CAPI_MACHINE_DEPLOYMENTS, HOSTED_NODE_POOLS } from "../../api/machine-pools.ts";
import { OPENSHIFT_NODE_CLASSES } from "../../api/openshift-node-class.ts";
import type { Context } from "../../control/context.ts";
import { watch, workQueue } from "../../control/watch.ts";
import { unlessAborted } from "../../runtime/signals.ts";
import type { Hosting } from "../hosted/hosting.ts";
import { classOfBootPool } from "./boot-pools.ts";
import { DEFAULT_CLASS } from "./convert.ts";
import { ClassKeeper } from "./keeper.ts";
import { settingOf } from "./setting.ts";

/** Turns each OpenshiftEC2NodeClass into an EC2NodeClass, unless AutoNode's own operator is there to do it. */
export async function runNodeClasses(context: Context, hosting: Hosting): Promise<void> {
  const { cluster, log, signal } = context;
  const sources = cluster.cache(OPENSHIFT_NODE_CLASSES);
  await unlessAborted(sources.synced, signal);
  const keeper = new ClassKeeper(context, hosting);

  async function reconcile(name: string): Promise<number | undefined> {
    const setting = settingOf(hosting);
    return setting && keeper.reconcile(name, setting);
  }

  const queue = workQueue(context, { name: "openshift-nodeclasses", reconcile });
  const addAll = (): void => {
    const objects = [...sources.all(), ...cluster.cache(EC2_NODE_CLASSES).all()];
    const orphans = [...cluster.cache(HOSTED_NODE_POOLS).all()].flatMap((pool) => classOfBootPool(pool) ?? []);
    for (const name of [DEFAULT_CLASS, ...objects.map(({ metadata }) => metadata.name), ...orphans]) queue.add(name);
  };
  let last: string | undefined;
  hosting.onChange(() => {
    const yields = hosting.hasKarpenterOperator();
    const current = JSON.stringify([yields, settingOf(hosting)]);
    if (current === last) return;
    last = current;
    if (yields) log.info({}, "leaving the node classes to karpenter-operator, which is running");
    addAll();
  }, signal);
  watch(context, OPENSHIFT_NODE_CLASSES, (after, before) => queue.add((after ?? before)?.metadata.name ?? ""));
  watch(context, EC2_NODE_CLASSES, (after, before) => queue.add((after ?? before)?.metadata.name ?? ""));
  const addClassOf = (pool: KubeObject | undefined): void => {
    const name = pool && classOfBootPool(pool);
    if (name) queue.add(name);
  };
  watch(context, HOSTED_NODE_POOLS, (after, before) => addClassOf(after ?? before));
  watch(context, CAPI_MACHINE_DEPLOYMENTS, (after) =>
    addClassOf(after && cluster.cache(HOSTED_NODE_POOLS).get({ ...hosting.ref, name: after.metadata.name })),
  );
  watch(context, AWS_MACHINE_TEMPLATES, (_, before) => before ?? addAll());
  await queue.done;
}
