import { spawnSync } from "node:child_process";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { apart, clusterLimit, deployment, node, nodePool, pod } from "../support/objects.ts";
import { FROM_STDIN, tenon } from "./tenon.ts";

test("the example plans without a warning", () => {
  const { status, stdout, stderr } = tenon(["plan", "-f", "examples/shop"]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).toMatch(/^Launch \d+ nodes for 38 pods\n/);
});

test("a pod without a place gives exit code 3, with warnings apart from the result", () => {
  const { status, stdout, stderr } = tenon(["plan", ...FROM_STDIN, "-o", "yaml"], [nodePool(), pod("big-0", "100")]);
  expect(status).toBe(3);
  expect(load(stdout)).toMatchObject({ launches: [], unschedulable: [{ pod: "default/big-0" }] });
  expect(stderr).toMatch(/^warning: The input has no EC2NodeClass/);
});

test("a limit file binds, and Karpenter's variables are heeded", () => {
  const args = ["plan", "-f", "examples/shop", "--limit-file", "-", "-o", "json"];
  const { launches, summary } = JSON.parse(tenon(args, [clusterLimit(2)]).stdout);
  expect([launches.length, summary.maxNodes]).toEqual([2, 2]);
  const { status, stderr } = tenon(args, "", { PREFERENCE_POLICY: "Maybe" });
  expect([status, stderr]).toEqual([2, expect.stringContaining("PREFERENCE_POLICY")]);
});

test.each([
  [["plan"], "", /no input\n.*-f PATH/],
  [["plan", "--setle"], "", /Did you mean --settle/],
  [["plan", "-f", "-", "--now", "2026-02-30T00:00:00Z"], "", /Give a time/],
  [["plan", "-f", "-", "--catalog", "package.json"], [nodePool()], /not a Tenon catalog/],
  [["plan", "-f", "examples/shop", "--limit-file", "-"], [nodePool()], /holds no ClusterLimit/],
  [["plan", "-f", "-"], [pod("a\u001b[2J", "1")], /^standard input:1: Pod\/default\/a\\u001b\[2J: metadata.name/],
  [["explain", "pod/web-0", "-f", "examples/shop"], "", /Did you mean pod\/shop\/web-0\?/],
])("%j is bad input", (args, input, message) => {
  const { status, stdout, stderr } = tenon(args, input);
  expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("explain gives each NodePool's refusal and each node's", () => {
  const full = [
    clusterLimit(1),
    nodePool(),
    node("n1", "m5.large", { pool: null }),
    deployment("web", 2, "1", apart("web")),
  ];
  const { status, stdout } = tenon(["explain", "pod/default/web-1", ...FROM_STDIN], full);
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /has no place \(ClusterLimit\)[\s\S]*NodePool default: ClusterLimit[\s\S]*Fix: [\s\S]*1 existing node/,
  );
});

test("bash completes commands, flags and choices", () => {
  const script = tenon(["completion", "bash"]).stdout;
  const offers = (...words) => {
    const call = `COMP_WORDS=(tenon ${words.join(" ")}); COMP_CWORD=${words.length}; _tenon tenon ${words.at(-1)}`;
    return spawnSync("bash", ["-c", `${script}\n${call}; echo "\${COMPREPLY[@]}"`], { encoding: "utf8" }).stdout.trim();
  };
  expect([offers("pl"), offers("plan", "--sett"), offers("plan", "-o", "j"), offers("plan", "-f", "p")]).toEqual([
    "plan",
    "--settle",
    "json",
    "",
  ]);
});

test("paths need no -f", () => {
  const table = (...args) => tenon(["plan", ...args, "--now", "2026-03-02T00:00:00Z"]).stdout;
  expect(table("examples/shop")).toMatch(/^Launch/);
  expect(table("examples/shop")).toBe(table("-f", "examples/shop"));
});
