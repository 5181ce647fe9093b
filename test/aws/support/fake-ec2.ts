// EC2 with what moto lacks: client tokens, capacity errors, reservations, paging and eventual consistency.
// Each action takes and gives the names of the wire format.
import { embeddedCatalog } from "../../../src/cloud/aws/catalog/embedded.ts";
import { passes, Refusal, tagMap, tagSet } from "./wire.ts";

const DISCOVERY = { "karpenter.sh/discovery": "test" };
const SOLD = /^(m5|c5|m6g|g5|c5n)\./;
const tagsFor = (request, type) => tagMap(request.TagSpecification?.find((each) => each.ResourceType === type)?.Tag);

export class FakeEc2 {
  zones: string[];
  subnets;
  groups = [{ id: "sg-1", name: "nodes", tags: DISCOVERY }];
  images = [];
  reservations = [];
  placementGroups = [];
  instances = [];
  templates = [];
  /** In the wire format of DescribeInstanceStatus. */
  statuses = [];
  types = embeddedCatalog().types.filter(({ name }) => SOLD.test(name));
  /** How long a new instance stays out of every answer. */
  lagMillis = 0;
  /** The most items on a page, whatever the caller asks for. */
  pageSize = 1000;
  /** Gives the error code with which a fleet fails on `{ type, zone, market }`, if it does. */
  capacityError = (_choice) => undefined;
  #fleets = new Map();
  #ids = 0;
  #clock;

  constructor(clock, region) {
    this.#clock = clock;
    this.zones = ["a", "b", "c"].map((letter) => region + letter);
    this.subnets = this.zones.map((zone) => ({ id: `subnet-${zone.at(-1)}`, zone, free: 4000, tags: DISCOVERY }));
  }

  addInstance(fields) {
    const id = `i-${String(++this.#ids).padStart(17, "0")}`;
    const usual = { type: "m5.large", zone: this.zones[0], subnet: "subnet-a", groups: ["sg-1"], tags: {} };
    const instance = { id, launchedAt: this.#clock.nowMillis(), ...usual, ...fields };
    this.instances.push(instance);
    return Object.assign(instance, { providerId: `aws:///${instance.zone}/${instance.id}` });
  }

  stateOf({ launchedAt, endedAt }) {
    const now = this.#clock.nowMillis();
    if (endedAt !== undefined) return now < endedAt + 30_000 ? "shutting-down" : "terminated";
    return now < launchedAt + 5000 ? "pending" : "running";
  }

  #visible() {
    const now = this.#clock.nowMillis();
    return this.instances.filter(
      (each) => now >= each.launchedAt + this.lagMillis && !(now > each.endedAt + 3_600_000),
    );
  }

  #page({ NextToken = 0, MaxResults = 1000 }, name, items) {
    const end = Number(NextToken) + Math.min(MaxResults, this.pageSize);
    return { [name]: items.slice(Number(NextToken), end), nextToken: end < items.length ? end : undefined };
  }

  DescribeSubnets(request) {
    const found = this.subnets.filter(({ id, tags }) => passes(request.Filter, tags, { "subnet-id": id }));
    const wire = ({ id, zone, free }) => ({
      subnetId: id,
      availabilityZone: zone,
      availabilityZoneId: `az-${zone.at(-1)}`,
      availableIpAddressCount: free,
    });
    return this.#page(request, "subnetSet", found.map(wire));
  }

  DescribeSecurityGroups(request) {
    const found = this.groups.filter(({ id, name, tags }) =>
      passes(request.Filter, tags, { "group-id": id, "group-name": name }),
    );
    return this.#page(
      request,
      "securityGroupInfo",
      found.map(({ id, name }) => ({ groupId: id, groupName: name })),
    );
  }

  DescribeImages(request) {
    const found = this.images.filter(
      ({ id, name, owner = "amazon", tags = {}, deprecatedAt }) =>
        passes(request.Filter, tags, { "image-id": id, name, state: "available" }) &&
        (request.Owner?.includes(owner) ?? true) &&
        (!deprecatedAt || request.IncludeDeprecated === "true"),
    );
    const wire = ({ id, name, arch = "x86_64", createdAt = "2026-01-01", deprecatedAt }) => ({
      imageId: id,
      name,
      architecture: arch,
      creationDate: createdAt,
      deprecationTime: deprecatedAt,
    });
    return this.#page(request, "imagesSet", found.map(wire));
  }

  DescribeCapacityReservations(request) {
    const ids = request.CapacityReservationId;
    if (ids?.some((id) => !this.reservations.some((each) => each.id === id)))
      throw new Refusal("InvalidCapacityReservationId.NotFound");
    const fields = ({ state = "active" }) => ({
      state,
      "owner-id": "111122223333",
      "instance-match-criteria": "targeted",
    });
    const found = this.reservations.filter(
      (each) => (ids?.includes(each.id) ?? true) && passes(request.Filter, each.tags ?? {}, fields(each)),
    );
    const wire = ({ id, type, zone, free, kind, endsAt, interruptible }) => ({
      ...{ capacityReservationId: id, instanceType: type, availabilityZone: zone, availableInstanceCount: free },
      ...{ ownerId: "111122223333", instanceMatchCriteria: "targeted", reservationType: kind, interruptible },
      endDate: endsAt && new Date(endsAt),
    });
    return this.#page(request, "capacityReservationSet", found.map(wire));
  }

  DescribePlacementGroups({ GroupId = [], GroupName = [] }) {
    const group = this.placementGroups.find(({ id, name }) => GroupId.includes(id) || GroupName.includes(name));
    if (!group) throw new Refusal("InvalidPlacementGroup.Unknown");
    return { placementGroupSet: [{ groupId: group.id, state: "available", strategy: "cluster" }] };
  }

  DescribeInstances(request) {
    const fields = (each) => ({ "instance-id": each.id, "instance-state-name": this.stateOf(each) });
    const found = this.#visible().filter((each) => passes(request.Filter, each.tags, fields(each)));
    const wire = (each) => ({
      instanceId: each.id,
      instanceType: each.type,
      imageId: each.image,
      instanceState: { name: this.stateOf(each) },
      launchTime: new Date(each.launchedAt),
      privateDnsName: `${each.id}.ec2.internal`,
      placement: { availabilityZone: each.zone, groupId: each.data?.Placement?.GroupId },
      subnetId: each.subnet,
      groupSet: each.groups.map((groupId) => ({ groupId })),
      instanceLifecycle: each.market === "spot" ? "spot" : undefined,
      iamInstanceProfile: { arn: `arn:${each.data?.IamInstanceProfile?.Name}` },
      capacityReservationId: each.reservation,
      capacityReservationSpecification: {
        capacityReservationPreference: each.data?.CapacityReservationSpecification.CapacityReservationPreference,
      },
      tagSet: tagSet(each.tags),
    });
    return this.#page(
      request,
      "reservationSet",
      found.map((each) => ({ instancesSet: [wire(each)] })),
    );
  }

  DescribeInstanceStatus(request) {
    const fields = ({ eventsSet = [], instanceStatus, systemStatus }) => ({
      "event.code": eventsSet.map(({ code }) => code),
      "instance-status.status": instanceStatus?.status,
      "system-status.status": systemStatus?.status,
    });
    return this.#page(
      request,
      "instanceStatusSet",
      this.statuses.filter((each) => passes(request.Filter, {}, fields(each))),
    );
  }

  #named(ids) {
    const found = ids.map((id) => this.#visible().find((each) => each.id === id));
    if (found.includes(undefined)) throw new Refusal("InvalidInstanceID.NotFound");
    return found;
  }

  TerminateInstances({ InstanceId }) {
    const found = this.#named(InstanceId);
    if (found.some((each) => each.protected)) throw new Refusal("OperationNotPermitted");
    for (const instance of found) instance.endedAt ??= this.#clock.nowMillis();
    return {};
  }

  CreateTags({ ResourceId, Tag }) {
    for (const instance of this.#named(ResourceId)) Object.assign(instance.tags, tagMap(Tag));
    return {};
  }

  CreateLaunchTemplate(request) {
    const { LaunchTemplateName: name, LaunchTemplateData: data } = request;
    if (this.templates.some((each) => each.name === name))
      throw new Refusal("InvalidLaunchTemplateName.AlreadyExistsException");
    this.templates.push({
      id: `lt-${++this.#ids}`,
      name,
      data,
      tags: tagsFor(request, "launch-template"),
      madeAt: this.#clock.nowMillis(),
    });
    return {};
  }

  DescribeLaunchTemplates(request) {
    const wire = ({ id, name, tags, madeAt }) => ({
      launchTemplateId: id,
      launchTemplateName: name,
      createTime: new Date(madeAt),
      tagSet: tagSet(tags),
    });
    return this.#page(
      request,
      "launchTemplates",
      this.templates.filter(({ tags }) => passes(request.Filter, tags, {})).map(wire),
    );
  }

  DeleteLaunchTemplate({ LaunchTemplateId }) {
    this.templates = this.templates.filter(({ id }) => id !== LaunchTemplateId);
    return {};
  }

  /** A token gives its first answer for ever, also where that was a failure. */
  CreateFleet({ ClientToken, ...request }) {
    const earlier = this.#fleets.get(ClientToken) ?? { request: JSON.stringify(request), reply: this.#fleet(request) };
    if (earlier.request !== JSON.stringify(request)) throw new Refusal("IdempotentParameterMismatch");
    this.#fleets.set(ClientToken, earlier);
    return earlier.reply;
  }

  #fleet(request) {
    const market = request.TargetCapacitySpecification.DefaultTargetCapacityType;
    const choices = request.LaunchTemplateConfigs.flatMap(
      ({ LaunchTemplateSpecification: { LaunchTemplateName }, Overrides }) => {
        const template = this.templates.find(({ name }) => name === LaunchTemplateName);
        if (!template) throw new Refusal("InvalidLaunchTemplateName.NotFoundException");
        return Overrides.map((override) => ({ ...override, data: template.data }));
      },
    );
    const errorSet = [];
    for (const choice of choices.sort((a, b) => (a.Priority ?? 0) - (b.Priority ?? 0))) {
      const { InstanceType: type, AvailabilityZone: zone, SubnetId, ImageId: image, data } = choice;
      const launchTemplateAndOverrides = {
        overrides: { instanceType: type, availabilityZone: zone, subnetId: SubnetId },
      };
      const subnet = this.subnets.find(({ id }) => id === SubnetId);
      const target = data.CapacityReservationSpecification.CapacityReservationTarget?.CapacityReservationId;
      const reservation = this.reservations.find(({ id }) => id === target);
      const errorCode =
        this.capacityError({ type, zone, market }) ??
        (subnet.free === 0
          ? "InsufficientFreeAddressesInSubnet"
          : reservation?.free === 0 && "ReservationCapacityExceeded");
      if (errorCode) {
        errorSet.push({ errorCode, errorMessage: `no ${type} in ${zone}`, launchTemplateAndOverrides });
        continue;
      }
      subnet.free--;
      if (reservation) reservation.free--;
      const groups = data.NetworkInterface[0].SecurityGroupId;
      const tags = { tags: tagsFor(request, "instance"), volumeTags: tagsFor(request, "volume") };
      const { id } = this.addInstance({
        type,
        zone,
        subnet: SubnetId,
        image,
        market,
        groups,
        data,
        reservation: target,
        ...tags,
      });
      return { errorSet, fleetInstanceSet: [{ instanceIds: [id], instanceType: type, launchTemplateAndOverrides }] };
    }
    return { errorSet };
  }

  DescribeAvailabilityZones() {
    return { availabilityZoneInfo: this.zones.map((zone) => ({ zoneName: zone, zoneId: `az-${zone.at(-1)}` })) };
  }

  DescribeInstanceTypes(request) {
    const wire = (type) => ({
      instanceType: type.name,
      hypervisor: type.hypervisor || undefined,
      vCpuInfo: { defaultVCpus: type.vcpus },
      memoryInfo: { sizeInMiB: type.memoryMiB },
      processorInfo: {
        supportedArchitectures: [type.arch === "amd64" ? "x86_64" : type.arch],
        manufacturer: type.cpuManufacturer.toUpperCase(),
        sustainedClockSpeedInGhz: type.clockMhz / 1000,
      },
      networkInfo: {
        defaultNetworkCardIndex: 0,
        networkCards: [{ networkCardIndex: 0, maximumNetworkInterfaces: type.maxEnis }],
        ipv4AddressesPerInterface: type.ipv4PerEni,
        encryptionInTransitSupported: type.encryptsInTransit,
        efaInfo: type.efas && { maximumEfaInterfaces: type.efas },
      },
      ebsInfo: { ebsOptimizedSupport: "default", ebsOptimizedInfo: { maximumBandwidthInMbps: type.ebsMbps } },
      instanceStorageInfo: type.localNvmeGB && { totalSizeInGB: type.localNvmeGB, nvmeSupport: "required" },
      gpuInfo: type.gpuName && {
        gpus: [
          {
            name: type.gpuName.toUpperCase(),
            manufacturer: type.gpuManufacturer.toUpperCase(),
            count: type.gpuCount,
            memoryInfo: { sizeInMiB: type.gpuMemoryMiB },
          },
        ],
      },
    });
    return this.#page(request, "instanceTypeSet", this.types.map(wire));
  }

  /** GPUs are sold in the first zone only. */
  #offerings() {
    return this.types.flatMap((type) => this.zones.slice(0, type.gpuName ? 1 : 3).map((zone) => ({ type, zone })));
  }

  DescribeInstanceTypeOfferings(request) {
    return this.#page(
      request,
      "instanceTypeOfferingSet",
      this.#offerings().map(({ type, zone }) => ({ instanceType: type.name, location: zone })),
    );
  }

  DescribeSpotPriceHistory(request) {
    const wire = ({ type, zone }) => ({
      instanceType: type.name,
      availabilityZone: zone,
      spotPrice: type.onDemandPrice / 4,
      timestamp: new Date(0),
    });
    return this.#page(request, "spotPriceHistorySet", this.#offerings().map(wire));
  }
}
