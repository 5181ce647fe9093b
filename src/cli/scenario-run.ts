import { readSources } from "../manifests/files.ts";
import { InputError } from "../manifests/input-error.ts";
import type { Manifests } from "../manifests/read.ts";
import { namedZones } from "../manifests/zones.ts";
import { formatShare } from "../report/text.ts";
import { type Ground, readScenario } from "../simulate/scenario/read.ts";
import type { Scenario } from "../simulate/scenario/scenario.ts";
import { spanMillis } from "../simulate/scenario/schema.ts";
import { SHOP_DAY } from "../simulate/scenario/shop-day.ts";
import type { Setup } from "../simulate/setups/setup.ts";
import type { RunOptions } from "../simulate/simulate.ts";
import { review } from "./inputs.ts";
import { marketFor } from "./market.ts";
import { settingsOf } from "./options.ts";
import { profileOf } from "./profile.ts";
import type { ScenarioOptions } from "./scenario-options.ts";

const PROGRESS_MILLIS = { terminal: 250, log: 10_000 };

/** Reads what the arguments name, and runs it with progress on standard error. */
export async function runScenario<T>(
  paths: readonly string[],
  options: ScenarioOptions,
  run: (scenario: Scenario, options: RunOptions) => Promise<T>,
): Promise<T> {
  const durationMillis = options.duration === undefined ? undefined : (spanMillis(options.duration) ?? 0);
  if (durationMillis !== undefined && durationMillis < 1000) {
    throw new InputError({
      message: `--duration ${options.duration} is not a length of time`,
      fix: "Give one such as 90m, 6h or 7d.",
    });
  }
  const named = [...paths, ...(options.filename ?? [])];
  const sources = named.length > 0 ? await readSources(named) : [SHOP_DAY];
  const { scenario, platform } = await readScenario(sources, {
    platformFor: (manifests) => groundOf(manifests, options),
    seed: options.seed,
    startMillis: options.now,
    durationMillis,
  });
  try {
    return await run(scenario, { platform, settings: settingsOf(options), onProgress: progressPrinter() });
  } finally {
    if (process.stderr.isTTY) process.stderr.write("\r\u001b[K");
  }
}

function groundOf(manifests: Manifests, options: ScenarioOptions): Ground {
  const { objects } = manifests;
  const warnings: string[] = [];
  const profile = profileOf(options, marketFor(options, namedZones(objects), warnings));
  warnings.push(...review({ objects, written: objects }, profile, manifests));
  return { platform: profile.platform, objects: profile.derive(objects, objects), warnings };
}

/** A terminal gets one line that is rewritten. Anything else gets a line now and then, and none from a short run. */
function progressPrinter(): (setup: Setup, share: number) => void {
  const { isTTY } = process.stderr;
  let last = performance.now();
  return ({ title }, share) => {
    if (performance.now() - last < (isTTY ? PROGRESS_MILLIS.terminal : PROGRESS_MILLIS.log)) return;
    last = performance.now();
    const text = `Simulating ${title}: ${formatShare(share)}`;
    process.stderr.write(isTTY ? `\r\u001b[K${text}` : `${text}\n`);
  };
}
