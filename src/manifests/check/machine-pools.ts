import * as z from "zod";
import type { Kind } from "../../api/kind.ts";
import * as kinds from "../../api/machine-pools.ts";
import { count, labels, listOf, objectWith, TAINT_EFFECTS, text } from "./common.ts";

const taints = listOf(z.object({ key: z.string(), value: text, effect: z.enum(TAINT_EFFECTS) }));
const provider = z.object({ instanceType: text, placement: z.object({ availabilityZone: text }).optional() });

const machineSpec = z
  .object({
    providerID: text,
    metadata: z.object({ labels }).optional(),
    taints,
    providerSpec: z.object({ value: provider.optional() }).optional(),
  })
  .optional();

const machine = objectWith({ spec: machineSpec, status: z.object({ phase: text }).optional() });

const machineSet = objectWith({
  spec: z.object({ replicas: count, template: z.object({ spec: machineSpec }).optional() }).optional(),
});

const hostedNodePool = objectWith({
  spec: z
    .object({
      replicas: count,
      autoScaling: z.object({ min: count, max: count.unwrap() }).optional(),
      nodeLabels: labels,
      taints,
    })
    .optional(),
});

const machineAutoscaler = objectWith({
  spec: z.object({
    minReplicas: count.unwrap(),
    maxReplicas: count.unwrap(),
    scaleTargetRef: z.object({ kind: z.string(), name: z.string() }),
  }),
});

export const MACHINE_POOL_SCHEMAS: readonly (readonly [Kind, z.ZodType])[] = [
  [kinds.MACHINES, machine],
  [kinds.CAPI_MACHINES, machine],
  [kinds.MACHINE_SETS, machineSet],
  [kinds.CAPI_MACHINE_SETS, machineSet],
  [kinds.CAPI_MACHINE_DEPLOYMENTS, machineSet],
  [kinds.HOSTED_NODE_POOLS, hostedNodePool],
  [kinds.AWS_MACHINE_TEMPLATES, objectWith({})],
  [kinds.MACHINE_AUTOSCALERS, machineAutoscaler],
];
