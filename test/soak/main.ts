// npm run soak [-- --from 1 --seeds 10000]   runs many seeds, and exits with 1 if any fails
// npm run soak -- --seed 42                  replays one, with its story and the controllers' logs

import { parseArgs } from "node:util";
import { simulate } from "./simulate.ts";

const text = { type: "string" };
const { values } = parseArgs({
  options: { seed: text, from: { ...text, default: "1" }, seeds: { ...text, default: "10000" } },
});
for (const [name, value] of Object.entries(values)) {
  if (/^[1-9]\d*$/.test(value)) continue;
  console.error(`--${name} takes a whole number above 0, not ${JSON.stringify(value)}`);
  process.exit(2);
}

const first = Number(values.seed ?? values.from);
const count = values.seed ? 1 : Number(values.seeds);
const totals = { seeds: 0, failed: 0 };
for (let seed = first; seed < first + count; seed++) {
  const { failures, story = [], counts = {} } = await simulate(seed).catch((error) => ({ failures: [error.stack] }));
  if (values.seed) console.log(story.join("\n"));
  if (failures.length > 0) console.log(`seed ${seed}: ${failures.slice(0, 3).join("; ")}`);
  for (const [name, amount] of Object.entries({ ...counts, seeds: 1, failed: Number(failures.length > 0) })) {
    totals[name] = (totals[name] ?? 0) + amount;
  }
  if (totals.seeds % 100 === 0 && totals.seeds < count)
    console.error(`${totals.seeds} of ${count} seeds, ${totals.failed} failed`);
}
console.log(
  Object.entries(totals)
    .map(([name, amount]) => `${amount} ${name}`)
    .join(", "),
);
if (totals.failed > 0 && !values.seed) console.log("Replay one with: npm run soak -- --seed SEED");
process.exitCode = totals.failed > 0 ? 1 : 0;
