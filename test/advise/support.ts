import { advise } from "../../src/advise/advise.ts";
import { inputsOf, planOn } from "../../src/cli/inputs.ts";
import { parseManifests } from "../../src/manifests/read.ts";
import { DEFAULT_SETTINGS } from "../../src/model/settings.ts";
import { NOW_MILLIS, podSpec } from "../support/objects.ts";

function read(objects, more) {
  const manifests = parseManifests([{ file: "input.json", text: JSON.stringify(objects.flat()) }]);
  return inputsOf({ manifests, settings: DEFAULT_SETTINGS, nowMillis: NOW_MILLIS, ...more });
}

export const adviceOn = (objects, { profile = "eks", ...more } = {}) =>
  advise({ ...read(objects, { profile, withoutStandIns: true }), providesClass: profile === "rosa", ...more });

export const planOf = (objects, profile = "eks") => planOn(read(objects, { profile })).plan;

/** Such as `Stay Monitoring`: the verdict and the rule that decided it. */
export function verdictOf(advice, name) {
  const { verdict, evidence } = advice.workloads.find(({ workload }) => workload.endsWith(`/${name}`));
  return `${verdict} ${evidence[0].rule}`;
}

export const running = (image) => ({ containers: [{ ...podSpec("1").containers[0], image }] });
export const requiring = (...matchExpressions) => ({
  affinity: {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] } },
  },
});

export function job(name, { annotations, ...spec } = {}, rest = {}) {
  const template = { metadata: { annotations, labels: { app: name } }, spec: podSpec("1", spec) };
  return { apiVersion: "batch/v1", kind: "Job", metadata: { name }, spec: { template, ...rest } };
}
