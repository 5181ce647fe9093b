import { existsSync } from "node:fs";
import { describe, test } from "vitest";
import { programPath } from "./processes.ts";

/** `describe` for tests that run these programs. Without them it skips and says so; in CI it fails. */
export function describeWith(programs: readonly string[], name: string, body: () => void) {
  const missing = programs.filter((program) => !existsSync(programPath(program)));
  if (missing.length === 0) return describe(name, body);
  const why = `needs ${missing.join(", ")}: run scripts/install-test-programs.sh, or set TENON_K8S_BIN`;
  if (process.env.CI === "true") {
    return test(name, () => {
      throw new Error(why);
    });
  }
  process.stderr.write(`Skipping "${name}", which ${why}\n`);
  return describe.skip(name, body);
}

export const CONTROL_PLANE = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl", "helm"];

export function describeWithControlPlane(name: string, body: () => void) {
  return describeWith(CONTROL_PLANE, name, body);
}
