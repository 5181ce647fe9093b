import * as z from "zod";
import { isQuantity } from "../../api/quantity.ts";
import type { Spec } from "./spec.ts";

const PERCENTAGE = /^(100(\.0+)?|\d{1,2}(\.\d+)?)%$/;
const GO_DURATION = /^(0|(\d+(\.\d+)?(ns|us|µs|ms|s|m|h))+)$/;
const RESERVABLE = ["cpu", "memory", "ephemeral-storage", "pid"] as const;
const SIGNALS = [
  "memory.available",
  "nodefs.available",
  "nodefs.inodesFree",
  "imagefs.available",
  "imagefs.inodesFree",
  "pid.available",
] as const;

const isAmount = (text: string): boolean => isQuantity(text) && !text.trim().startsWith("-");
const text = z.union([z.string(), z.number()]).transform(String);
const count = z.int({ error: "must be a whole number; expressions are not supported" }).nonnegative();
const reserved = z.partialRecord(z.enum(RESERVABLE), text.refine(isAmount, "must be a quantity, and not negative"));
const thresholds = z.partialRecord(
  z.enum(SIGNALS),
  text.refine((value) => PERCENTAGE.test(value) || isAmount(value), "must be a quantity or a percentage"),
);

/** The kubelet settings that every image family understands. */
export const kubeletSchema = z.object({
  clusterDNS: z.array(z.union([z.ipv4(), z.ipv6()], { error: "must be an IP address" })).optional(),
  maxPods: count.optional(),
  podsPerCore: count.optional(),
  systemReserved: reserved.optional(),
  kubeReserved: reserved.optional(),
  evictionHard: thresholds.optional(),
  evictionSoft: thresholds.optional(),
  evictionSoftGracePeriod: z
    .partialRecord(z.enum(SIGNALS), z.string().regex(GO_DURATION, "must be a duration such as 1m30s"))
    .optional(),
  evictionMaxPodGracePeriod: z.int().optional(),
  imageGCHighThresholdPercent: count.max(100).optional(),
  imageGCLowThresholdPercent: count.max(100).optional(),
  cpuCFSQuota: z.boolean().optional(),
});

export type Kubelet = z.output<typeof kubeletSchema>;

/** Leaves out a setting that cannot be read. Such a class launches nothing: `nodeClassProblems` reports it. */
export function kubeletOf({ kubelet = {} }: Spec): Kubelet {
  const settings: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(kubelet)) {
    if (!Object.hasOwn(kubeletSchema.shape, key)) continue;
    const parsed = kubeletSchema.shape[key as keyof Kubelet].safeParse(value);
    if (parsed.success) settings[key] = parsed.data;
  }
  return settings;
}
