import { expect, test } from "vitest";
import { customResourceDefinitions, DEFINITIONS } from "../../src/api/crds.ts";
import { closestWord } from "../../src/api/schema/spelling.ts";
import { nodeClass, nodePool } from "../support/objects.ts";
import { INVALID, INVALID_LIMITS, VALID, VALID_ONLY_HERE } from "./resources.ts";

const parse = (object) => DEFINITIONS.find(({ kind }) => kind.kind === object.kind)!.schema.safeParse(object);

test.each(Object.entries({ ...VALID, ...VALID_ONLY_HERE }))("accepts %s", (_, object) => {
  expect(parse(object).error).toBeUndefined();
});

test.each(Object.entries({ ...INVALID, ...INVALID_LIMITS }))("refuses %s", (_, object) => {
  expect(parse(object).success).toBe(false);
});

test("fills in the defaults of a NodePool and a node class", () => {
  expect(parse(nodePool()).data.spec).toMatchObject({
    template: { spec: { expireAfter: "720h" } },
    disruption: {
      consolidationPolicy: "WhenEmptyOrUnderutilized",
      consolidateAfter: "0s",
      budgets: [{ nodes: "10%" }],
    },
  });
  expect(parse(nodeClass()).data.spec.metadataOptions).toEqual({
    httpEndpoint: "enabled",
    httpProtocolIPv6: "disabled",
    httpPutResponseHopLimit: 1,
    httpTokens: "required",
  });
});

test("a NodePool's CRD can be scaled and has its rules", () => {
  const [version] = customResourceDefinitions().find(({ spec }) => spec.names.kind === "NodePool")!.spec.versions;
  expect(version.subresources).toEqual({
    status: {},
    scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.nodes" },
  });
  expect(version.schema.openAPIV3Schema.properties.spec["x-kubernetes-validations"]).toHaveLength(3);
});

test.each([
  ["wieght", "weight"],
  ["NODESELECTOR", "nodeSelector"],
  ["nodeSelecters", "nodeSelector"],
  ["hostPID", undefined],
  ["height2", undefined],
])("%s is taken for %s", (word, meant) => {
  expect(closestWord(word, ["weight", "nodeSelector", "hostPort"])).toBe(meant);
});
