import { mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { dump } from "js-yaml";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseManifests, readManifests } from "../../src/manifests/read.ts";
import { deployment, nodePool, pod } from "../support/objects.ts";

const parse = (text) => parseManifests([{ file: "in.yaml", text }]).objects;
const json = (value) => JSON.stringify(value);
const OBJECTS = JSON.parse(json([nodePool(), deployment("web", 2, "500m"), pod("db-0", "1")]));
const CLEAN = OBJECTS.map((object) => dump(object)).join("---\n");
const LIST = { apiVersion: "v1", items: OBJECTS, kind: "List", metadata: { resourceVersion: "" } };

function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), "tenon-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

describe("files as people save them read as clean ones", () => {
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
  test.each(
    Object.entries({
      CRLF: CLEAN.replaceAll("\n", "\r\n"),
      "a byte-order mark": `\ufeff${CLEAN}`,
      "UTF-16 from PowerShell": utf16(CLEAN.replaceAll("\n", "\r\n")),
      "big-endian UTF-16": utf16(CLEAN).swap16(),
      "empty documents and comments": `---\n# Source: a.yaml\n---\n${CLEAN}...\n--- # end\n`,
      "a simulation's scenario beside them": `${CLEAN}---\n{apiVersion: tenon.sh/v1alpha1, kind: Scenario}`,
      "a directive": `%YAML 1.1\n---\n${CLEAN}`,
      "a List from kubectl": dump(LIST, { seqNoIndent: true }),
      "an indented List": dump(LIST),
      "a JSON List with a byte-order mark": `\ufeff${JSON.stringify(LIST, null, "\t")}`,
      "a JSON array": json(OBJECTS),
      "JSON values in a row": OBJECTS.map(json).join("\n"),
      "JSON documents with separators": OBJECTS.map(json).join("\n---\n"),
    }),
  )("%s", async (_, content) => {
    const { objects } = await readManifests([join(folderWith({ "a.yaml": content }), "a.yaml")]);
    expect(objects).toEqual(parse(CLEAN));
    expect(objects).toHaveLength(3);
  });
});

test("scalars follow YAML 1.1 as Kubernetes reads it", () => {
  const values = "[yes, off, 0644, 1e3, 0.5, 12:30, 2026-01-02, 2026-01-02T00:00:00Z, 1.2.3, !!binary aGk=]";
  const [{ data }] = parse(`{apiVersion: example.com/v1, kind: Any, metadata: {name: a}, data: ${values}}`);
  expect(data).toEqual([true, false, 420, 1000, 0.5, "12:30", "2026-01-02", "2026-01-02T00:00:00Z", "1.2.3", "aGk="]);
});

test("anchors and merge keys work, also between the items of a List", () => {
  const objects = parse(`apiVersion: v1
items:
- &first
  apiVersion: v1
  kind: Pod
  metadata: {name: a}
  spec: {containers: [{name: app, resources: {requests: {cpu: 0.5}}}]}
- <<: *first
  metadata: {name: b}
kind: List
`);
  expect(objects.map(({ metadata }) => metadata)).toEqual(["a", "b"].map((name) => ({ name, namespace: "default" })));
  expect(objects[1].spec.containers[0].resources.requests).toEqual({ cpu: 0.5 });
});

test("nulls, a repeated label and a namespace on a NodePool are taken as the API server takes them", () => {
  const [namespace, pool] = parse(`apiVersion: v1
kind: Namespace
metadata:
  name: a
  annotations:
  creationTimestamp: null
  labels: {app: a, app: a}
---
${json({ ...nodePool(), metadata: { name: "a", namespace: "shop" } })}`);
  expect(namespace.metadata).toEqual({ name: "a", labels: { app: "a" } });
  expect(pool.metadata).toEqual({ name: "a" });
});

test("the items of a PodList get their kind, and generateName gives distinct names", () => {
  const item = { metadata: { generateName: "run-" }, spec: pod("a", "1").spec };
  const objects = parse(json({ apiVersion: "v1", kind: "PodList", items: [item, item] }));
  expect(objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`)).toEqual(["Pod/run-0", "Pod/run-1"]);
});

test("a folder is read in order and in depth, past what is no manifest and past loops", async () => {
  const folder = folderWith({
    "b.yml": dump(pod("b", "1"), { skipInvalid: true }),
    "a/deep.json": json(pod("a", "1")),
    "values.yaml": "replicas: 3",
    "notes.txt": "{",
    ".git/x.yaml": "{",
  });
  symlinkSync(folder, join(folder, "a/loop"));
  const { objects, warnings } = await readManifests([folder]);
  expect(objects.map(({ metadata }) => metadata.name)).toEqual(["a", "b"]);
  expect(warnings).toEqual([expect.stringContaining("values.yaml")]);
});

test("a chart within a folder is refused once, and not template by template", async () => {
  const folder = folderWith({
    "app/Chart.yaml": "name: app",
    "app/templates/a.yaml": "{{ a",
    "app/templates/b.yaml": "{{ b",
  });
  await expect(readManifests([folder])).rejects.toMatchObject({
    problems: [{ file: join(folder, "app"), fix: expect.stringContaining("helm template") }],
  });
});

test("a kustomization that would change pods gives a warning, and its patches a hint", async () => {
  const header = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [a.yaml]\n";
  const read = (more, files) =>
    readManifests([folderWith({ "a.yaml": CLEAN, "kustomization.yaml": header + more, ...files })]);
  expect((await read("")).warnings).toEqual([]);
  expect((await read("replicas: [{name: web, count: 9}]")).warnings).toEqual([expect.stringContaining("not applied")]);
  const patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, $patch: delete}";
  await expect(read("patches: [{path: p.yaml}]", { "p.yaml": patch })).rejects.toThrow("kustomize build");
});

test("a missing path, an empty folder and a huge file are refused by name", async () => {
  const folder = folderWith({ "empty/a.txt": "", "huge.yaml": "" });
  truncateSync(join(folder, "huge.yaml"), 501 * 2 ** 20);
  await expect(readManifests([join(folder, "gone")])).rejects.toThrow("gone: no such file or folder");
  await expect(readManifests([join(folder, "empty")])).rejects.toThrow("empty: holds no .yaml");
  await expect(readManifests([join(folder, "huge.yaml")])).rejects.toThrow("huge.yaml: is larger than the limit");
});
