import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import type { NodeClaimObject } from "../../api/node-claim.ts";
import type { InstanceType } from "../../model/offering.ts";
import type { Cloud } from "../cloud.ts";
import type { Sizing } from "./allocatable.ts";
import { type AwsOptions, connect } from "./api/client.ts";
import { runBackground } from "./background.ts";
import type { Catalog } from "./catalog/catalog.ts";
import { liveCatalog } from "./catalog/live.ts";
import { reachableParts } from "./catalog/refresh.ts";
import { type ClusterSettings, clusterFacts } from "./discover/cluster.ts";
import { Resolver } from "./discover/resolver.ts";
import { EKS } from "./distribution.ts";
import { instanceDrift } from "./drift.ts";
import { instanceTypeSource } from "./instance-types.ts";
import { Instances } from "./instances.ts";
import { findDenial } from "./launch/dry-run.ts";
import { Launcher } from "./launch/launcher.ts";
import { Room } from "./launch/room.ts";
import { Templates } from "./launch/templates.ts";
import { marketOf, sizingOf } from "./platform.ts";
import { Profiles } from "./profiles.ts";

export interface AwsCloudOptions extends AwsOptions, Partial<Sizing> {
  readonly cluster: ClusterSettings;
  /** Stands until AWS has answered, and wherever it does not. The embedded one by default. */
  readonly catalog?: Catalog;
  /** A name or a URL. */
  readonly interruptionQueue?: string;
  /** Leaves out the Price List API, which has no VPC endpoint in most regions. */
  readonly isolatedVpc?: boolean;
  /** Leaves out the dry runs that check a class's permissions. */
  readonly disableDryRun?: boolean;
}

/** Fetches types and prices before it resolves, so that no decision is made on estimates that AWS could have replaced. */
export async function createAwsCloud(options: AwsCloudOptions): Promise<Cloud> {
  const aws = connect(options);
  const clusterName = options.cluster.name;
  const sizing = sizingOf(options);
  const market = marketOf({ catalog: options.catalog, region: aws.region });
  const catalog = liveCatalog(aws, market.catalog, reachableParts(aws.region, options.isolatedVpc ?? false));
  const typesOf = instanceTypeSource(sizing);
  const cluster = clusterFacts(aws, options.cluster);
  const room = new Room(aws.clock);
  const instances = new Instances(aws, clusterName);
  const templates = new Templates(aws, clusterName);
  const profiles = new Profiles(aws, clusterName);

  function instanceTypes(nodeClass: Ec2NodeClassObject): readonly InstanceType[] {
    const placementGroup = resolver.placementGroupOf(nodeClass.spec);
    const reservationRoom = (id: string): number | undefined => room.placesIn(id);
    return typesOf(nodeClass, { ...market, catalog: catalog.current(), reservationRoom, placementGroup });
  }

  const resolver: Resolver = new Resolver({
    ...{ aws, cluster, room, instanceTypes },
    profileFor: (nodeClass) => profiles.resolve(nodeClass),
    findDenial: async (draft) => (options.disableDryRun ? undefined : findDenial(aws, draft, templates)),
  });
  const usualPodCounts = sizing.reservedEnis === 0 && sizing.distribution === EKS;
  const launcher = new Launcher({
    ...{ aws, clusterName, cluster, instances, templates, room, usualPodCounts, instanceTypes },
    placementGroupOf: (spec) => resolver.placementGroupOf(spec),
  });
  const { interruptionQueue } = options;
  const background = { aws, instances, templates, profiles, room, interruptionQueue, refreshPrices: catalog.refresh };
  await catalog.refresh();

  return {
    instanceTypes,
    resolveNodeClass: (nodeClass) => resolver.resolve(nodeClass),
    async releaseNodeClass(nodeClass: Ec2NodeClassObject): Promise<void> {
      await templates.release(nodeClass.metadata.name);
      await profiles.release(nodeClass);
    },
    launch: (request) => launcher.launch(request),
    get: (providerId) => instances.get(providerId),
    list: () => instances.list(),
    terminate: (providerId) => instances.terminate(providerId),
    registered: (providerId, claimName, nodeName) => instances.name(providerId, claimName, nodeName),
    async drift(claim: NodeClaimObject, nodeClass: Ec2NodeClassObject): Promise<string | undefined> {
      const instance = await instances.description(claim.status?.providerID ?? "");
      return instance && instanceDrift(instance, nodeClass, resolver.placementGroupOf(nodeClass.spec));
    },
    run: (onInterruption, signal) => runBackground(background, onInterruption, signal),
  };
}
