import { existsSync, readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { customResourceDefinitions, DEFINITIONS } from "../../src/api/crds.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { INVALID, INVALID_LIMITS, VALID, VALID_ONLY_HERE } from "../api/resources.ts";
import { nodeClaim, nodePool } from "../support/objects.ts";
import { type ControlPlane, startControlPlane } from "./support/control-plane.ts";
import { describeWithControlPlane } from "./support/programs.ts";

const UPSTREAM = "../shared/data/crds";
const definitionOf = (object) => DEFINITIONS.find(({ kind }) => kind.kind === object.kind)!;

function upstreamCrds() {
  const files = readdirSync(UPSTREAM).filter((file) => file.startsWith("karpenter."));
  return files.map((file) => readFileSync(`${UPSTREAM}/${file}`, "utf8")).join("\n---\n");
}

/** The tests that both sets of CRDs have to pass. */
function agreesWithSchemas(crds, valid, invalid) {
  let plane: ControlPlane;
  let created = 0;
  const create = (object) =>
    plane.api.create(definitionOf(object).kind, { ...object, metadata: { name: `n${created++}` } });

  beforeAll(async () => {
    plane = await startControlPlane({ scheduler: false, controllerManager: false });
    await plane.apply(crds());
  });
  afterAll(() => plane?.stop());

  test.each(Object.entries(valid))("stores %s with the schema's defaults", async (_, object) => {
    expect((await create(object)).spec).toEqual(definitionOf(object).schema.parse(object).spec);
  });

  const { "a misspelt field": misspelt, ...others } = invalid;
  test.each(Object.entries(others))("refuses %s", async (_, object) => {
    await expect(create(object)).rejects.toMatchObject({ status: 422 });
  });

  test("has kubectl refuse a misspelt field", async () => {
    await expect(plane.kubectl(["create", "-f", "-"], JSON.stringify(misspelt))).rejects.toThrow(/unknown field/);
  });

  test("refuses changes to what cannot change", async () => {
    const [pool, claim] = [await create(nodePool()), await create(nodeClaim("a", "m5.large"))];
    const otherKind = { template: { spec: { nodeClassRef: { kind: "Other" } } } };
    for (const [kind, { metadata }, spec] of [
      [NODE_POOLS, pool, { replicas: 1 }],
      [NODE_POOLS, pool, otherKind],
      [NODE_CLAIMS, claim, { expireAfter: "1h" }],
    ]) {
      await expect(plane.api.patch(kind, metadata, { spec })).rejects.toMatchObject({ status: 422 });
    }
  });

  test("scales a static pool, and shows Karpenter's columns and short names", async () => {
    const { metadata } = await create(nodePool({ replicas: 1 }));
    await plane.kubectl(["scale", "nodepool", metadata.name, "--replicas=4"]);
    expect((await plane.api.get(NODE_POOLS, metadata))?.spec.replicas).toBe(4);
    const tables = await plane.kubectl(["get", "nodepools,nodeclaims,ec2nc,overlays", "-o", "wide"]);
    expect(tables.match(/^NAME .*/gm)?.map((titles) => titles.replace(/ +/g, " "))).toEqual([
      "NAME NODECLASS NODES READY AGE WEIGHT CPU MEMORY",
      "NAME TYPE CAPACITY ZONE NODE READY AGE IMAGEID ID NODEPOOL NODECLASS DRIFTED",
      "NAME READY AGE ROLE",
      "NAME READY AGE WEIGHT",
    ]);
  });
}

describeWithControlPlane("on a real API server", () => {
  describe("Tenon's CRDs", () => {
    agreesWithSchemas(customResourceDefinitions, { ...VALID, ...VALID_ONLY_HERE }, { ...INVALID, ...INVALID_LIMITS });
  });

  describe.skipIf(!existsSync(UPSTREAM))(`Karpenter's CRDs, where ${UPSTREAM} has them`, () => {
    const { "a cluster limit": _, ...lenient } = VALID_ONLY_HERE;
    agreesWithSchemas(upstreamCrds, VALID, { ...INVALID, ...lenient });
  });
});
