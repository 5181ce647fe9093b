import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { encodeCatalog } from "../../src/cloud/aws/catalog/catalog.ts";
import { embeddedCatalog } from "../../src/cloud/aws/catalog/embedded.ts";
import { parseCatalog, readCatalog } from "../../src/cloud/aws/catalog/file.ts";
import { ec2Platform } from "../../src/cloud/aws/platform.ts";
import { parseResources } from "../../src/model/resources.ts";
import { nodeClass } from "../support/objects.ts";

const FACTS = new URL("../../../shared/data/ec2-us-east-1.json", import.meta.url);

test.skipIf(!existsSync(FACTS))("every type equals Karpenter's published figures (needs ../shared/data)", () => {
  const { instanceTypes: published } = JSON.parse(readFileSync(FACTS, "utf8"));
  const typesOf = (alias) => ec2Platform().instanceTypes(nodeClass({ amiSelectorTerms: [{ alias }] }));
  // AL2023 does not boot on a1, which AL2 sizes by the same rules.
  const ours = new Map([...typesOf("al2@latest"), ...typesOf("al2023@latest")].map((type) => [type.name, type]));
  expect(ours.size).toBe(published.length);
  for (const { name, labels, allocatable, onDemandPrice } of published) {
    const type = ours.get(name)!;
    expect(type.allocatable, name).toEqual(parseResources(allocatable));
    expect(type.labels, name).toEqual({ ...labels, "topology.kubernetes.io/region": "us-east-1" });
    expect(type.offerings[0], name).toMatchObject({ capacityType: "on-demand", pricePerHour: onDemandPrice });
  }
});

describe("a catalog file", () => {
  const small = { ...embeddedCatalog(), types: embeddedCatalog().types.filter((type) => type.name.startsWith("g5.")) };
  const edited = (change) => JSON.stringify({ ...JSON.parse(encodeCatalog(small)), ...change });

  test("holds the embedded catalog without loss", () => {
    expect(parseCatalog(encodeCatalog(embeddedCatalog()), "all.json")).toEqual(embeddedCatalog());
  });

  test.each(["utf8", "utf16le"] as const)("reads as %s with a byte-order mark", (encoding) => {
    const folder = mkdtempSync(join(tmpdir(), "tenon-"));
    try {
      writeFileSync(join(folder, "c.json"), `\ufeff${encodeCatalog(small)}`, encoding);
      expect(readCatalog(join(folder, "c.json"))).toEqual(small);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  test.each([
    ["{", /c\.json: not JSON/],
    ["null", /not a Tenon catalog/],
    [edited({ version: 2 }), /version: is 2/],
    [edited({ types: [] }), /c\.json: types: /],
    [encodeCatalog({ ...small, types: [{ ...small.types[0]!, onDemandPrice: -1 }] }), /\(g5\.xlarge\): onDemandPrice/],
    [encodeCatalog({ ...small, types: [small.types[0]!, small.types[0]!] }), /types\[1\].*twice/],
  ])("is refused with its fault named (%#)", (text, message) => {
    expect(() => parseCatalog(text, "c.json")).toThrow(message);
  });
});
