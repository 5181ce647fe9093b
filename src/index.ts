import { inputsOf, planOn } from "./cli/inputs.ts";
import type { PlatformOptions } from "./cli/options.ts";
import { readSources } from "./manifests/files.ts";
import { parseManifests } from "./manifests/read.ts";
import { DEFAULT_SETTINGS, type Settings } from "./model/settings.ts";
import { type PlanJson, planJson } from "./report/plan-json.ts";
import { planView } from "./report/plan-view.ts";

export { customResourceDefinitions } from "./api/crds.ts";
export { InputError, type Problem } from "./manifests/input-error.ts";
export type { PlanJson as Plan, Settings };

export interface PlanRequest extends Pick<PlatformOptions, "profile" | "zones" | "catalog"> {
  /** Files and folders, as `tenon plan -f` takes them. */
  readonly paths?: readonly string[];
  /** Kubernetes objects, or YAML or JSON text. They are read after `paths`. */
  readonly manifests?: readonly (object | string)[];
  /** Repeats the controller's step until nothing more would change. */
  readonly settle?: boolean;
  /** The time to decide at. The same request with the same time always gives the same plan. */
  readonly now?: Date;
  readonly settings?: Partial<Settings>;
}

/** What `tenon plan -o json` prints. Rejects with an `InputError` that lists all that is wrong with the input. */
export async function plan(request: PlanRequest): Promise<PlanJson> {
  const { paths = [], manifests: given = [], now = new Date(), settle, ...platform } = request;
  const inMemory = given.map((each, index) => ({
    file: `manifests[${index}]`,
    text: typeof each === "string" ? each : JSON.stringify(each),
  }));
  const manifests = parseManifests([...(await readSources(paths)), ...inMemory]);
  const settings = { ...DEFAULT_SETTINGS, ...request.settings };
  return planJson(planView(planOn(inputsOf({ ...platform, manifests, settings, nowMillis: now.getTime() }), settle)));
}
