import { expect, test } from "vitest";
import { InputError, plan } from "../../src/index.ts";
import * as make from "../support/objects.ts";

const { deployment, NOW, node, nodeClaim, nodeClass, nodePool, pod, requirement, ZONE } = make;
const planOf = (manifests, more = {}) => plan({ manifests, now: new Date(NOW), ...more });

test("a plan has every field of the contract", async () => {
  const launch = { name: "default-1", nodePool: "default", instanceType: "m5.large", zone: "us-east-1a" };
  const priced = { capacityType: "on-demand", pricePerHour: 0.096, priceIsEstimate: false };
  const pool = nodePool({ types: ["m5.large", "m5.xlarge"] });
  const foreign = node("other", "m5.large", { pool: null, unschedulable: true });
  expect(await planOf([nodeClass(), pool, foreign, deployment("web", 1, "1")], { zones: ["a"] })).toEqual({
    launches: [{ ...launch, ...priced, alternatives: ["m5.xlarge"], pods: ["default/web-0"] }],
    ...{ placements: [], unschedulable: [], removals: [], kept: [], scalings: [], warnings: [] },
    summary: {
      ...{ nodesBefore: 1, nodesAfter: 2, peakNodes: 2, hourlyCostBefore: 0.096, hourlyCost: 0.192 },
      ...{ costIsEstimate: false, evictions: 0, waves: expect.any(Number), solveMillis: expect.any(Number) },
    },
  });
});

test("a pod that a starting node was launched for shows as placed on it", async () => {
  const metadata = { annotations: { "tenon.sh/planned-pods": "default/web-0" } };
  const { placements, launches } = await planOf([
    nodePool(),
    nodeClaim("new", "m5.large", { metadata }),
    pod("web-0", "1"),
  ]);
  expect({ placements, launches }).toEqual({ placements: [{ pod: "default/web-0", node: "new" }], launches: [] });
});

test("a kept node says what it costs a month", async () => {
  const { kept } = await planOf([nodePool(), node("n1", "m5.large"), pod("web-0", "1900m", { nodeName: "n1" })]);
  expect(kept).toMatchObject([{ node: "n1", monthlyCost: 70.08 }]);
});

test("plain workloads get stand-ins for each architecture that they ask for", async () => {
  const onArm = { nodeSelector: { "kubernetes.io/arch": "arm64" }, ...make.apart("web") };
  const { launches, warnings } = await planOf([deployment("web", 1, "1"), deployment("arm", 1, "1", onArm)]);
  expect(launches.map(({ nodePool, capacityType }) => `${nodePool} ${capacityType}`).sort()).toEqual([
    "default on-demand",
    "default-arm64 on-demand",
  ]);
  expect(warnings).toEqual([expect.stringMatching(/no NodePool/), expect.stringMatching(/no EC2NodeClass/)]);
});

test("the stand-in pool does not take over the nodes of a pool that the input lacks", async () => {
  const { removals } = await planOf([node("n1", "m5.large", { labels: { [make.CAPACITY]: "spot" } })]);
  expect(removals).toEqual([]);
});

test("the region and an unusual zone come from the input, and its prices are estimates", async () => {
  const pool = nodePool({ requirements: [requirement(ZONE, "In", "eu-west-1d")] });
  expect((await planOf([pool, pod("web-0", "1")])).launches).toMatchObject([
    { zone: "eu-west-1d", priceIsEstimate: true },
  ]);
});

test("a version in a node class's group is dropped, with a warning", async () => {
  const nodeClassRef = { group: "karpenter.k8s.aws/v1", kind: "EC2NodeClass", name: "default" };
  const { launches, warnings } = await planOf([
    nodeClass(),
    nodePool({ template: { nodeClassRef } }),
    pod("web-0", "1"),
  ]);
  expect(launches).toHaveLength(1);
  expect(warnings).toEqual([expect.stringMatching(/^manifests\[1\]:1: NodePool\/default: .*group: .*API server/)]);
});

test("the platform's objections have a file and a line too", async () => {
  const text = JSON.stringify(
    nodeClass({ amiSelectorTerms: [{ alias: "bottlerocket@latest" }], userData: "#!/bin/sh\nls" }),
    null,
    1,
  );
  const error = await planOf([text]).catch((thrown) => thrown);
  const line = text.split("\n").findIndex((each) => each.includes("userData")) + 1;
  expect(error).toBeInstanceOf(InputError);
  expect(error.problems).toMatchObject([{ file: "manifests[0]", line, field: "spec.userData" }]);
});
