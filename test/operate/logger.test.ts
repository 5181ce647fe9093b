import { expect, test } from "vitest";
import { createLogger } from "../../src/operate/logger.ts";
import { nodeClass } from "../support/objects.ts";

function linesOf(write) {
  const lines = [];
  write(createLogger("info", { write: (line) => lines.push(line) }));
  return lines;
}

test("an entry is one line of JSON, whatever its text, and debug lines are left out", () => {
  const lines = linesOf((log) => {
    log.debug({}, "quiet");
    log.warn({ pod: 'a\n"b' }, "100%s sure");
  });
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    { level: "WARN", time: expect.stringMatching(/^20.*Z$/), pod: 'a\n"b', message: "100%s sure" },
  ]);
});

test("user data and credentials are left out at any depth", () => {
  const error = Object.assign(new Error("denied"), { body: "hunter2" });
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "hunter2" };
  const fields = {
    classes: [nodeClass({ userData: "hunter2" })],
    request: { UserData: "hunter2", headers: { Authorization: "hunter2" } },
  };
  const [line] = linesOf((log) => log.error({ ...fields, annotations, error }, "failed"));
  expect(line).not.toContain("hunter2");
  expect(JSON.parse(line)).toMatchObject({ error: "denied", classes: [{ spec: { role: "test-node" } }] });
});
