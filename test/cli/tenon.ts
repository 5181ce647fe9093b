import { spawnSync } from "node:child_process";
import { NOW } from "../support/objects.ts";

/** Runs the built command line. A list of objects goes to standard input as JSON. */
export function tenon(args, input = "", env = {}) {
  const text = typeof input === "string" ? input : JSON.stringify(input);
  const options = { input: text, encoding: "utf8", env: { ...process.env, ...env }, timeout: 100_000 } as const;
  return spawnSync(process.execPath, ["dist/cli/main.js", ...args], options);
}

export const FROM_STDIN = ["-f", "-", "--now", NOW];
