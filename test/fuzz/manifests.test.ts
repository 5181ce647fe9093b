// test/manifests/errors.test.ts damages manifests. Here they are whole, and must be read as they were written.

import fc from "fast-check";
import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { parseManifests } from "../../src/manifests/read.ts";
import { pod } from "../support/objects.ts";
import { check, soup } from "./support.ts";

const PIECES = [
  ..."\n \"'\\{}[]#:",
  "---",
  "\n---\n",
  "\n- ",
  "...",
  "kind: List",
  "%YAML 1.1",
  "yes",
  "1:30",
  "010",
  "1e3",
  "é",
];
const pods = fc
  .array(soup(PIECES, 5), { minLength: 1, maxLength: 3 })
  .map((notes) => notes.map((note, index) => pod(`web-${index}`, "1", { annotations: { note } })));
const yaml = (value) => dump(value, { skipInvalid: true, noRefs: true, seqNoIndent: true });
const list = (items) => ({ apiVersion: "v1", items, kind: "List", metadata: { resourceVersion: "" } });
const YAML_LAYOUTS = [(objects) => objects.map(yaml).join("---\n"), (objects) => yaml(list(objects)), yaml];
const JSON_LAYOUTS = [
  (objects) => JSON.stringify(list(objects), null, 2),
  (objects) => objects.map((each) => JSON.stringify(each, null, 1)).join("\n"),
  (objects) => objects.map((each) => JSON.stringify(each, null, 1)).join("\n---\n"),
];
const layout = fc.constantFrom(...YAML_LAYOUTS, ...JSON_LAYOUTS);
const lineEnd = fc.constantFrom("\n", "\r\n");
const notesOf = (objects) => objects.map(({ metadata }) => [metadata.name, metadata.annotations.note]);

test("every layout gives the same objects, whatever their text holds", () => {
  check(
    fc.property(pods, layout, lineEnd, (given, write, end) => {
      const { objects } = parseManifests([{ file: "in", text: write(given).replaceAll("\n", end) }]);
      expect(notesOf(objects)).toEqual(notesOf(given));
    }),
  );
});

test("an error names the line of the fault in every layout", () => {
  check(
    fc.property(pods, fc.nat(), layout, lineEnd, (given, at, write, end) => {
      const objects = structuredClone(given);
      objects[at % objects.length].spec.containers[0].resources.requests.cpu = "plenty";
      const text = write(objects).replaceAll("\n", end);
      const line = text.split("\n").findIndex((each) => each.includes("plenty")) + 1;
      expect(() => parseManifests([{ file: "in", text }])).toThrow(
        `in:${line}: Pod/default/web-${at % objects.length}:`,
      );
    }),
  );
});
