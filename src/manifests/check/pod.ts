import * as z from "zod";
import { scaledQuantity } from "../../api/quantity.ts";
import { labelKey, quantity, resourceList, timestamp } from "../../api/schema/fields.ts";
import { closestWord, openObject } from "../../api/schema/spelling.ts";
import * as common from "./common.ts";

const { count, flag, labelSelector, listOf, oneOf, text, texts } = common;

const STANDARD_RESOURCES = ["cpu", "memory", "ephemeral-storage"];

const amounts = z
  .record(z.string(), quantity)
  .check(({ value, issues }) => {
    for (const name in value) {
      if (STANDARD_RESOURCES.includes(name) || name.includes("/") || name.startsWith("hugepages-")) continue;
      const meant = closestWord(name, STANDARD_RESOURCES) ?? "a name with a domain, such as nvidia.com/gpu";
      const params = { aboutKey: true, fix: `Did you mean ${meant}?` };
      issues.push({ code: "custom", message: "is not a resource", path: [name], input: name, params });
    }
  })
  .optional();

const resources = z
  .strictObject({ requests: amounts, limits: amounts, claims: z.unknown().optional() })
  .check(({ value: { requests, limits }, issues }) => {
    for (const name in limits) {
      const [request, limit = 0] = [requests?.[name], limits[name]];
      if (request === undefined || request === limit) continue;
      if ((scaledQuantity(request, 3) ?? 0) <= (scaledQuantity(limit, 3) ?? Infinity)) continue;
      issues.push({
        code: "custom",
        message: `is above its limit, ${limit}`,
        path: ["requests", name],
        input: request,
      });
    }
  })
  .optional();

const port = z.int().min(0).max(65_535).optional();

const container = openObject({
  name: z.string(),
  resources,
  restartPolicy: text,
  ports: listOf(
    openObject({ containerPort: port, hostPort: port, hostIP: text, protocol: oneOf("TCP", "UDP", "SCTP") }),
  ),
});

const podTerm = z.strictObject({
  topologyKey: labelKey,
  labelSelector,
  namespaces: texts,
  namespaceSelector: labelSelector,
  matchLabelKeys: texts,
  mismatchLabelKeys: texts,
});

const weight = z.int().min(1).max(100);

const podAffinity = z
  .strictObject({
    requiredDuringSchedulingIgnoredDuringExecution: listOf(podTerm),
    preferredDuringSchedulingIgnoredDuringExecution: listOf(z.strictObject({ weight, podAffinityTerm: podTerm })),
  })
  .optional();

const nodeAffinity = z
  .strictObject({
    requiredDuringSchedulingIgnoredDuringExecution: common.nodeSelector,
    preferredDuringSchedulingIgnoredDuringExecution: listOf(
      z.strictObject({ weight, preference: common.nodeSelectorTerm }),
    ),
  })
  .optional();

const spread = openObject({
  topologyKey: z.string().min(1),
  maxSkew: z.int32().min(1),
  whenUnsatisfiable: z.enum(["DoNotSchedule", "ScheduleAnyway"]),
  labelSelector,
  minDomains: z.int32().min(1).optional(),
  matchLabelKeys: texts,
  nodeAffinityPolicy: oneOf("Honor", "Ignore"),
  nodeTaintsPolicy: oneOf("Honor", "Ignore"),
});

export const claimSpec = openObject({ volumeName: text, storageClassName: text, accessModes: texts }).optional();

const volume = openObject({
  name: z.string(),
  persistentVolumeClaim: openObject({ claimName: z.string() }).optional(),
  ephemeral: z.object({ volumeClaimTemplate: z.object({ spec: claimSpec }).optional() }).optional(),
  awsElasticBlockStore: z.object({ volumeID: z.string() }).optional(),
  emptyDir: z.object({ medium: text }).optional(),
  hostPath: z.object({ path: z.string() }).optional(),
});

const named = listOf(z.object({ name: z.string() }));

/** A field that is valid only one level down. The API server refuses it, and passing over it would plan too little. */
const misplaced = (home: string): z.ZodType => z.never(`does not belong here, but ${home}`).optional();

export const podSpec = openObject({
  containers: z
    .array(container.extend({ requests: misplaced("under resources"), limits: misplaced("under resources") }))
    .min(1),
  initContainers: listOf(container),
  resources,
  overhead: resourceList.optional(),
  nodeName: text,
  nodeSelector: common.labels,
  affinity: z.strictObject({ nodeAffinity, podAffinity, podAntiAffinity: podAffinity }).optional(),
  tolerations: common.tolerations,
  topologySpreadConstraints: listOf(spread),
  volumes: listOf(volume),
  hostNetwork: flag,
  priority: z.int32().optional(),
  priorityClassName: text,
  runtimeClassName: text,
  schedulerName: text,
  schedulingGates: named,
  resourceClaims: named,
  terminationGracePeriodSeconds: count,
});

export const podTemplate = z.strictObject({
  metadata: openObject({ labels: common.labels, annotations: common.annotations }).optional(),
  spec: podSpec,
});

const containerStatuses = listOf(
  z.object({
    name: z.string(),
    resources: z.object({ requests: resourceList.optional(), limits: resourceList.optional() }).optional(),
    allocatedResources: resourceList.optional(),
  }),
);

export const podStatus = z
  .object({
    phase: text,
    conditions: common.conditions,
    startTime: timestamp.optional(),
    nominatedNodeName: text,
    containerStatuses,
    initContainerStatuses: containerStatuses,
  })
  .optional();

/** What a workload's spec may not have, since it is easily indented one level short of the pod's spec. */
export const misplacedPodFields: z.ZodRawShape = Object.fromEntries(
  ["affinity", "containers", "nodeSelector", "tolerations", "topologySpreadConstraints"].map((field) => [
    field,
    misplaced("under template.spec"),
  ]),
);
