import { NODES } from "../api/core/kinds.ts";
import { type KubeObject, keyOf, timestampOf } from "../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { isKind } from "../api/kind.ts";
import { ARCH_LABEL, NODE_POOL_LABEL } from "../api/names.ts";
import { CRON_JOBS, JOBS, ofKind } from "../manifests/kinds.ts";
import type { Settings } from "../model/settings.ts";
import { plural } from "../report/text.ts";
import { seededRandom } from "../runtime/random.ts";
import type { Platform } from "../snapshot/platform.ts";
import { nodeNameOf } from "./controllers/daemon-sets.ts";
import { Meter } from "./measure/meter.ts";
import { Player } from "./play.ts";
import type { SimulationResult } from "./result.ts";
import type { Scenario } from "./scenario/scenario.ts";
import { ClusterAutoscaler } from "./setups/baseline/cluster-autoscaler.ts";
import { MachinePools } from "./setups/baseline/machine-pools.ts";
import type { Usage } from "./setups/derive.ts";
import { choiceOf, withClaims } from "./setups/dump.ts";
import type { Setup } from "./setups/setup.ts";
import { startTenon } from "./setups/tenon.ts";
import { SimulatedCluster } from "./simulated-cluster.ts";

export interface RunOptions {
  readonly platform: Platform;
  readonly settings: Settings;
  /** Called often, with the share of the run that is done. */
  readonly onProgress?: (setup: Setup, share: number) => void;
}

const PROGRESS_STEPS = 500;

/** Plays a scenario under one set-up. The same arguments always give the same result. */
export async function simulate(
  scenario: Scenario,
  setup: Setup,
  options: RunOptions,
): Promise<{ result: SimulationResult; usage: Usage }> {
  const { seed, startMillis, warmUpMillis, durationMillis } = scenario;
  const { platform, settings } = options;
  const cluster = new SimulatedCluster({
    platform,
    seed,
    startMillis: startMillis - warmUpMillis,
    behaviour: scenario.cloud,
  });
  const meter = new Meter(cluster, scenario);
  const player = new Player(cluster, meter, scenario, () => pools.upgrade());
  await cluster.apply(initialObjects(setup, cluster));
  const warnings = meterGivenNodes(cluster, meter);
  const pools = new MachinePools(cluster, meter, setup.machinePools);
  player.start(scenario);
  if (setup.autoscaler === "ClusterAutoscaler")
    new ClusterAutoscaler(cluster, pools, meter, seededRandom(`expander ${seed}`));
  const tenon = setup.autoscaler === "Tenon" ? startTenon(cluster, meter, settings, scenario) : undefined;

  const passing = passTime(cluster, warmUpMillis + durationMillis, (share) => {
    meter.look();
    options.onProgress?.(setup, share);
  });
  await Promise.race([passing, tenon?.done ?? passing]);

  const stuck = cluster.scheduler.unschedulable().filter(({ object }) => !nodeNameOf(object));
  const unschedulable = stuck.map(({ object }) => {
    const pod = keyOf(object.metadata);
    return { pod, message: tenon?.explanations.get(pod) ?? "No node had a place for it at the end." };
  });
  warnings.push(...[...(tenon?.errors ?? [])].map((error) => `Tenon logged an error: ${error}`));
  const { name, title, assumptions } = setup;
  const about = {
    scenario: scenario.name,
    setup: name,
    title,
    seed,
    start: timestampOf(startMillis),
    durationSeconds: durationMillis / 1000,
  };
  return {
    result: { version: 1, ...about, assumptions, ...meter.finish(), unschedulable, warnings },
    usage: pools.usage,
  };
}

async function passTime(
  { clock }: SimulatedCluster,
  millis: number,
  onProgress: (share: number) => void,
): Promise<void> {
  const start = clock.nowMillis();
  for (let step = 1; step <= PROGRESS_STEPS; step++) {
    await clock.advance(start + Math.round((millis * step) / PROGRESS_STEPS) - clock.nowMillis());
    onProgress(step / PROGRESS_STEPS);
  }
}

/** Jobs are left to the scenario, which starts their runs. */
function initialObjects({ objects }: Setup, { cloud, platform }: SimulatedCluster): KubeObject[] {
  const classes = ofKind(EC2_NODE_CLASSES, objects);
  const lasting = objects.filter((object) => !isKind(JOBS, object) && !isKind(CRON_JOBS, object));
  return withClaims(lasting, ({ spec }, labels) => {
    const nodeClass = classes.find(({ metadata }) => metadata.name === spec.template.spec.nodeClassRef.name);
    return labels[ARCH_LABEL] && cloud.imageId(nodeClass ?? platform.defaultNodeClass, labels[ARCH_LABEL]);
  });
}

/** The nodes of the input that belong to no NodePool just stay. Gives warnings. */
function meterGivenNodes({ api, platform }: SimulatedCluster, meter: Meter): string[] {
  let unpriced = 0;
  for (const node of api.store.all(NODES)) {
    const choice = choiceOf(node, platform);
    if (!choice) unpriced++;
    if (node.metadata.labels?.[NODE_POOL_LABEL]) continue;
    const { zone = "", capacityType = "on-demand", pricePerHour = 0, priceIsEstimate = false } = choice?.offering ?? {};
    const instanceType = choice?.instanceType.name ?? "unknown";
    meter.started({
      name: node.metadata.name,
      pool: "",
      instanceType,
      zone,
      capacityType,
      pricePerHour,
      priceIsEstimate,
    });
  }
  return unpriced > 0
    ? [`The cost leaves out ${plural(unpriced, "node")} whose instance type is not in the catalog.`]
    : [];
}
