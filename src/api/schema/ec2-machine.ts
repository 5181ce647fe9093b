import * as z from "zod";
import { quantity, stringMap } from "./fields.ts";
import { countSet, withRules } from "./rules.ts";
import { openObject } from "./spelling.ts";

export const enabledOrDisabled = z.enum(["enabled", "disabled"]);

const VOLUME_SIZE = /^([1-9][0-9]{0,4})(Gi|G|Ti|T)$/;
const LARGEST_VOLUME: Readonly<Record<string, number>> = { Gi: 59_000, G: 64_000, Ti: 58, T: 64 };

const volumeSize = withRules(z.string().max(7).regex(VOLUME_SIZE, "is not a whole number of Gi, G, Ti or T"), {
  cel: `int(self.find('^[0-9]+')) <= ${JSON.stringify(LARGEST_VOLUME)}[self.find('[GT]i?$')]`,
  message: "is larger than EBS allows: at most 59000Gi, 64000G, 58Ti or 64T",
  holds: (size) => {
    const [, amount, unit = ""] = VOLUME_SIZE.exec(size) ?? [];
    return amount === undefined || Number(amount) <= (LARGEST_VOLUME[unit] ?? 0);
  },
});

const ebs = withRules(
  z.strictObject({
    deleteOnTermination: z.boolean().optional(),
    encrypted: z.boolean().optional(),
    iops: z.int().optional(),
    kmsKeyID: z.string().optional(),
    snapshotID: z.string().optional(),
    throughput: z.int().optional().describe("MiB/s, for gp3."),
    volumeInitializationRate: z.int().min(100).max(300).optional().describe("MiB/s at which the snapshot is read."),
    volumeSize: volumeSize.optional(),
    volumeType: z.enum(["standard", "io1", "io2", "gp2", "sc1", "st1", "gp3"]).optional(),
  }),
  {
    cel: "has(self.snapshotID) || has(self.volumeSize)",
    message: "needs volumeSize or snapshotID",
    holds: (volume) => countSet(volume, "snapshotID", "volumeSize") > 0,
  },
  {
    cel: "!has(self.volumeInitializationRate) || (has(self.snapshotID) && self.snapshotID != '')",
    message: "volumeInitializationRate needs snapshotID",
    holds: (volume) => volume.volumeInitializationRate === undefined || Boolean(volume.snapshotID),
  },
);

const blockDeviceMapping = z.strictObject({
  deviceName: z.string().optional(),
  ebs: ebs.optional(),
  rootVolume: z.boolean().optional().describe("Marks the disk that holds the kubelet's data."),
});

export const blockDeviceMappings = withRules(z.array(blockDeviceMapping).max(50), {
  cel: "self.filter(x, has(x.rootVolume) && x.rootVolume).size() <= 1",
  message: "only one disk can be the rootVolume",
  holds: (disks) => disks.filter((disk) => disk.rootVolume).length <= 1,
});

const networkInterface = z.strictObject({
  networkCardIndex: z.int().min(0),
  deviceIndex: z.int().min(0),
  interfaceType: z.enum(["interface", "efa-only"]),
});

function allDistinct(keys: readonly unknown[]): boolean {
  return new Set(keys).size === keys.length;
}

export const networkInterfaces = withRules(
  z.array(networkInterface).max(150),
  {
    cel: "self.size() == 0 || self.exists(x, x.networkCardIndex == 0 && x.deviceIndex == 0 && x.interfaceType == 'interface')",
    message: "needs a primary interface: card 0, device 0, of type interface",
    holds: (all) =>
      all.length === 0 ||
      all.some((each) => each.networkCardIndex === 0 && each.deviceIndex === 0 && each.interfaceType === "interface"),
  },
  {
    cel: "self.all(x, self.exists_one(y, x.networkCardIndex == y.networkCardIndex && x.deviceIndex == y.deviceIndex))",
    message: "two interfaces have the same card and device index",
    holds: (all) => allDistinct(all.map((each) => `${each.networkCardIndex}/${each.deviceIndex}`)),
  },
  {
    cel: "self.all(x, x.interfaceType != 'efa-only' || self.exists_one(y, x.networkCardIndex == y.networkCardIndex && y.interfaceType == 'efa-only'))",
    message: "a card can have only one efa-only interface",
    holds: (all) => allDistinct(all.filter((each) => each.interfaceType === "efa-only").map((e) => e.networkCardIndex)),
  },
);

export const connectionTracking = withRules(
  z.strictObject({
    tcpEstablishedTimeout: z.int().min(60).max(432_000).optional(),
    udpStreamTimeout: z.int().min(60).max(180).optional(),
    udpTimeout: z.int().min(30).max(60).optional(),
  }),
  {
    cel: "has(self.tcpEstablishedTimeout) || has(self.udpStreamTimeout) || has(self.udpTimeout)",
    message: "needs at least one timeout",
    holds: (timeouts) => countSet(timeouts, "tcpEstablishedTimeout", "udpStreamTimeout", "udpTimeout") > 0,
  },
);

export const metadataOptions = z.strictObject({
  httpEndpoint: enabledOrDisabled.default("enabled"),
  httpProtocolIPv6: enabledOrDisabled.default("disabled"),
  httpPutResponseHopLimit: z.int().min(1).max(64).default(1).describe("1 keeps pods from the node's credentials."),
  httpTokens: z.enum(["required", "optional"]).default("required"),
});

const reserved = z.record(z.string(), quantity);

/** Open, since any field of the kubelet's configuration may be set. These are the ones that Tenon itself reads. */
export const kubelet = openObject({
  clusterDNS: z.array(z.string()).optional(),
  cpuCFSQuota: z.boolean().optional(),
  evictionHard: stringMap.optional(),
  evictionMaxPodGracePeriod: z.int().optional(),
  evictionSoft: stringMap.optional(),
  evictionSoftGracePeriod: stringMap.optional(),
  imageGCHighThresholdPercent: z.int().min(0).max(100).optional(),
  imageGCLowThresholdPercent: z.int().min(0).max(100).optional(),
  kubeReserved: reserved.optional(),
  maxPods: z.int().min(0).optional(),
  podsPerCore: z.int().min(0).optional(),
  systemReserved: reserved.optional(),
}).meta({ "x-kubernetes-preserve-unknown-fields": true });
