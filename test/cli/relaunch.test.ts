import { fork } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { gainsByRelaunch } from "../../src/cli/relaunch.ts";

test.each([
  { story: "a simulation on two cores", args: ["simulate"], gains: true },
  { story: "a comparison with more heap", args: ["compare"], options: "--max-old-space-size=8192", gains: true },
  { story: "a machine with cores to spare", args: ["simulate"], cores: 8, gains: false },
  { story: "the controller", args: ["run", "simulate"], gains: false },
  { story: "the relaunched process", args: ["simulate"], execArgv: ["--v8-pool-size=0"], gains: false },
  { story: "a pool that somebody chose", args: ["simulate"], options: "--v8-pool-size=2", gains: false },
  { story: "input from bash's <(...)", args: ["simulate", "/dev/fd/63"], gains: false },
  { story: "input from zsh's <(...)", args: ["compare", "--filename=/proc/self/fd/11"], gains: false },
])("$story is relaunched: $gains", ({ args, execArgv = [], options, cores = 2, gains }) => {
  const given = { argv: ["node", "tenon", ...args], execArgv, env: { NODE_OPTIONS: options } };
  expect(gainsByRelaunch(given, cores)).toBe(gains);
});

test("a relaunched simulation ends when its launcher has gone", async () => {
  const options = { execArgv: ["--v8-pool-size=0"], stdio: "ignore" };
  const child = fork("dist/cli/main.js", ["simulate", "--duration", "30d"], options);
  child.disconnect();
  expect(await once(child, "exit")).toEqual([1, null]);
}, 120_000);
