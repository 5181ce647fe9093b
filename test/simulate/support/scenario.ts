import { dump } from "js-yaml";
import { ec2Platform } from "../../../src/cloud/aws/platform.ts";
import { DEFAULT_SETTINGS } from "../../../src/model/settings.ts";
import { readScenario } from "../../../src/simulate/scenario/read.ts";

export const RUN = { platform: ec2Platform(), settings: DEFAULT_SETTINGS };

export async function scenarioFromText(text, options = {}, file = "day.yaml") {
  return (await readScenario([{ file, text }], { platformFor: () => RUN.platform, ...options })).scenario;
}

/** Goes through YAML, as a user's file does. */
export function scenarioOf(spec, objects, options = {}) {
  const scenario = { apiVersion: "tenon.sh/v1alpha1", kind: "Scenario", metadata: { name: "day" }, spec };
  const documents = [scenario, ...objects.flat()].map((each) => dump(JSON.parse(JSON.stringify(each))));
  return scenarioFromText(documents.join("---\n"), options);
}
