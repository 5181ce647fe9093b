import { Command } from "commander";
import { afterEach, expect, test, vi } from "vitest";
import { addRunOptions } from "../../src/cli/run-options.ts";

function parse(env, ...args) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const command = addRunOptions(new Command().exitOverride().configureOutput({ writeErr: () => undefined }));
  return command.parse(["--cloud=simulated", ...args], { from: "user" }).opts();
}

afterEach(() => vi.unstubAllEnvs());

test("Karpenter's variables are read, and a flag wins over one", () => {
  const env = { BATCH_MAX_DURATION: "1m", METRICS_PORT: "9000", KUBE_CLIENT_QPS: "50", LEADER_ELECTION_NAME: "theirs" };
  expect(parse(env, "--metrics-port=9001")).toMatchObject({
    batchIdleDuration: 1000,
    batchMaxDuration: 60_000,
    metricsPort: 9001,
    kubeClientQps: 50,
    karpenterLease: "theirs",
  });
});

test("a switch whose variable says false is off", () => {
  expect(parse({ DISABLE_LEADER_ELECTION: "false" }).disableLeaderElection).toBe(false);
  expect(parse({ DISABLE_LEADER_ELECTION: "true" }).disableLeaderElection).toBe(true);
  expect(parse({ DISABLE_LEADER_ELECTION: "false" }, "--disable-leader-election").disableLeaderElection).toBe(true);
});

test("an empty variable is one that is not set", () => {
  const env = { LEADER_ELECTION_NAMESPACE: "", LEADER_ELECTION_NAME: "", METRICS_PORT: "" };
  expect(parse(env)).toMatchObject({
    leaderElectionNamespace: "kube-system",
    karpenterLease: "karpenter-leader-election",
    metricsPort: 8080,
  });
});

test.each([
  "--cloud=gcp",
  "--metrics-port=65536",
  "--health-probe-port=http",
  "--kube-client-qps=0",
  "--batch-idle-duration=1",
  "--batch-max-duration=Never",
  "--limit-configmap=limits",
  "--limit-configmap=a/b/c",
  "--karpenter-lease=a,b=c",
  "--log-level=loud",
])("%s is refused", (flag) => {
  expect(() => parse({}, flag)).toThrow(flag.split("=")[0]);
});
