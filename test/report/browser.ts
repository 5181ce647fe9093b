import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { tenon } from "../cli/tenon.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.TENON_CHROMIUM || onPath.find((path) => existsSync(path));
}

/**
 * `describe` for tests in Chromium. Without it, it skips and says so; in CI it fails. The body gets `open`, which runs a
 * command with `--html` and opens its page. The test then fails if the page logs an error or asks for any other file.
 */
export function describeInChromium(name, body) {
  const executablePath = findChromium();
  if (!executablePath) {
    const why = "needs Chromium: put chromium on PATH, or set TENON_CHROMIUM";
    if (process.env.CI === "true") return test(name, () => expect.fail(why));
    process.stderr.write(`Skipping "${name}", which ${why}\n`);
    return describe.skip(name, () => body(undefined));
  }
  return describe(name, () => {
    let browser;
    let folder;
    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), "tenon-pages-"));
      browser = await chromium.launch({ executablePath, args: OFFLINE });
    }, 120_000);
    afterAll(async () => {
      await browser?.close();
      rmSync(folder, { recursive: true, force: true });
    }, 120_000);

    body(async (args, objects, options = {}) => {
      const file = join(folder, "page.html");
      rmSync(file, { force: true });
      const run = tenon(
        [...args, "-o", "json", "--html", file],
        objects
          .flat()
          .map((each) => JSON.stringify(each))
          .join("\n---\n"),
      );
      expect(run.stderr).toContain(`Wrote ${file}`);
      const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
      const url = pathToFileURL(file).href;
      const problems = [];
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
      page.on("request", (request) => request.url() === url || problems.push(`asked for ${request.url()}`));
      onTestFinished(async () => {
        await page.close();
        expect(problems).toEqual([]);
      });
      await page.goto(url);
      return { page, problems, status: run.status, result: JSON.parse(run.stdout) };
    });
  });
}
