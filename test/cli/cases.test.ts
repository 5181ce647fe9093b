import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";

const RUNNER = "../shared/cases/run.mjs";
const GROUPS = { scheduling: "2", packing: "3", disruption: "4", limits: "5", "node classes": "6", OpenShift: "7" };

describe.skipIf(!existsSync(RUNNER))(`the cases of ${RUNNER}, where it is present`, () => {
  test.each(Object.entries(GROUPS))("%s", { timeout: 600_000 }, (_, group) => {
    const { stdout } = spawnSync(process.execPath, [RUNNER, group], { encoding: "utf8" });
    expect(stdout).toMatch(/^[1-9]\d* passed, 0 failed\n$/);
  });
});
