import { NODES } from "../api/core/kinds.ts";
import type { KubeObject } from "../api/core/meta.ts";
import { isKind } from "../api/kind.ts";
import { NODE_CLAIMS } from "../api/node-claim.ts";
import type { Behaviour } from "../cloud/simulated/behaviour.ts";
import { SimulatedCloud } from "../cloud/simulated/cloud.ts";
import { type Log, silentLog } from "../runtime/log.ts";
import { seededRandom } from "../runtime/random.ts";
import type { Platform } from "../snapshot/platform.ts";
import { directCluster } from "./api/direct-cluster.ts";
import { controlBudgets } from "./controllers/budgets.ts";
import { controlDaemonSets } from "./controllers/daemon-sets.ts";
import { controlDeployments } from "./controllers/deployments.ts";
import { controlJobs } from "./controllers/jobs.ts";
import { collectOrphans } from "./controllers/orphans.ts";
import { controlReplicaSets } from "./controllers/replica-sets.ts";
import { Rounds } from "./controllers/rounds.ts";
import { controlStatefulSets } from "./controllers/stateful-sets.ts";
import { type MemoryApiOptions, MemoryApiServer } from "./memory-api-server.ts";
import { Scheduler } from "./scheduler/scheduler.ts";
import { VirtualClock } from "./virtual-clock.ts";

export interface SimulatedClusterOptions extends MemoryApiOptions {
  readonly platform: Platform;
  readonly startMillis: number;
  readonly seed: number | string;
  readonly behaviour?: Partial<Behaviour>;
  readonly log?: Log;
}

const CONTROLLERS = [
  collectOrphans,
  controlDeployments,
  controlReplicaSets,
  controlStatefulSets,
  controlJobs,
  controlDaemonSets,
  controlBudgets,
];

/** Everything but the autoscaler: an API server, Kubernetes' own controllers, a scheduler and a cloud. */
export class SimulatedCluster {
  readonly clock: VirtualClock;
  readonly api: MemoryApiServer;
  readonly cloud: SimulatedCloud;
  readonly scheduler: Scheduler;
  readonly platform: Platform;

  constructor(options: SimulatedClusterOptions) {
    const { platform, behaviour, log = silentLog } = options;
    const clock = new VirtualClock(options.startMillis);
    this.clock = clock;
    this.platform = platform;
    this.api = new MemoryApiServer(clock, options);
    const rounds = new Rounds(clock);
    for (const start of CONTROLLERS) start(this.api.store, rounds);
    this.scheduler = new Scheduler(this.api.store, rounds, seededRandom(`scheduler ${options.seed}`));
    const cluster = directCluster(this.api);
    this.cloud = new SimulatedCloud({ cluster, clock, log, platform, behaviour, inMemory: true });
    // It holds no real timer, so it needs no stopping.
    void this.cloud.operate(new AbortController().signal);
  }

  /** Stores objects as given, status and all. A NodePool's Nodes and launched NodeClaims get instances. */
  async apply(objects: readonly KubeObject[]): Promise<void> {
    const stored = objects.map((object) => this.api.apply(object));
    const claims = stored.filter((object) => isKind(NODE_CLAIMS, object));
    const unmatched = new Map(claims.map((claim) => [claim.status?.providerID ?? "", claim]));
    const adoptions = stored
      .filter((object) => isKind(NODES, object))
      .map((node) => {
        const claim = unmatched.get(node.spec?.providerID ?? "");
        unmatched.delete(node.spec?.providerID ?? "");
        return this.cloud.adopt({ node, claim });
      });
    await Promise.all([...adoptions, ...[...unmatched.values()].map((claim) => this.cloud.adopt({ claim }))]);
  }
}
