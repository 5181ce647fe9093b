import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { deployment, nodeClass, nodePool } from "../support/objects.ts";
import { ROOT, runProgram } from "./support/processes.ts";

// npm needs the user's own settings to reach the registry, but not those that `npm test` hands down.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache|userconfig)$)/.test(name)),
);

describe("installed outside the checkout", () => {
  const folder = mkdtempSync(join(tmpdir(), "tenon-package-"));
  const source = join(folder, "source");
  const git = (...args) =>
    runProgram("git", ["-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com", ...args]);
  const npm = (...args) => runProgram("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], "", env, source);

  beforeAll(async () => {
    mkdirSync(source);
    const tracked = await runProgram("git", [
      "-C",
      ROOT,
      "ls-files",
      "--cached",
      "--others",
      "--exclude-standard",
      "-z",
    ]);
    for (const path of tracked.split("\0").filter((each) => each && existsSync(join(ROOT, each))))
      cpSync(join(ROOT, path), join(source, path));
    await git("init");
    await git("add", ".");
    await git("commit", "--message=The working tree");
    writeFileSync(
      join(folder, "input.json"),
      JSON.stringify({ apiVersion: "v1", kind: "List", items: [nodeClass(), nodePool(), deployment("web", 3, "1")] }),
    );
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  test.each([
    { from: "npm pack", name: "packed", spec: async () => join(source, (await npm("pack", "--silent")).trim()) },
    { from: "a git URL", name: "cloned", spec: async () => `git+file://${source}` },
  ])("from $from, tenon plans and can load its controller", async ({ name, spec }) => {
    const prefix = join(folder, name);
    await npm("install", "--global", `--prefix=${prefix}`, await spec());
    const tenon = (...args) => runProgram(join(prefix, "bin/tenon"), args, "", { HOME: folder }, folder);
    const plan = JSON.parse(await tenon("plan", "-f", "input.json", "-o", "json"));
    expect(plan.launches.flatMap(({ pods }) => pods)).toHaveLength(3);
    await tenon("plan", "-f", "input.json", "--html", `${name}.html`);
    expect(readFileSync(join(folder, `${name}.html`), "utf8")).toContain("default/web-2");
    await expect(tenon("run", "--cloud=simulated")).rejects.toThrow("no cluster is named");
  });
});
