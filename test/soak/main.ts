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
let interrupted = false;
// It finishes its seed and prints the totals, so that a long run can be carried on with --from.
const interrupt = () => {
  interrupted = true;
};
process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
for (let seed = first; seed < first + count && !interrupted; seed++) {
  const { failures, story, counts = {} } = await simulate(seed).catch((error) => ({ failures: [error.stack] }));
  if (values.seed && story) console.log(story().join("\n"));
  if (failures.length > 0) console.log(`seed ${seed}: ${failures.slice(0, 3).join("; ")}`);
  for (const [name, amount] of Object.entries({ ...counts, seeds: 1, failed: Number(failures.length > 0) })) {
    totals[name] = (totals[name] ?? 0) + amount;
  }
  if (totals.seeds % 100 === 0 && totals.seeds < count)
    console.error(`${totals.seeds} of ${count} seeds, ${totals.failed} failed`);
}
const figures = Object.entries(totals).map(([name, amount]) => `${amount} ${name}`);
console.log(`From seed ${first}: ${figures.join(", ")}`);
if (totals.failed > 0 && !values.seed) console.log("Replay one with: npm run soak -- --seed SEED");
process.exitCode = totals.failed > 0 || totals.seeds < count ? 1 : 0;
