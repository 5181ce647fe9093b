import fc from "fast-check";
import { dump } from "js-yaml";
import { describe, expect, test } from "vitest";
import { completeManifests } from "../../src/manifests/complete.ts";
import { InputError, parseManifests } from "../../src/manifests/read.ts";
import * as make from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";

const { clusterLimit, deployment, nodeClass, nodePool, pod, requirement, times } = make;
const yaml = (object, options) => dump(object, { skipInvalid: true, noRefs: true, ...options });
const read = (text) => completeManifests(parseManifests([{ file: "in.yaml", text }]));

function refusal(input): InputError {
  try {
    read(typeof input === "string" ? input : yaml(input));
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
  throw new Error("it was accepted");
}

test("an error names file, line, object, field and fix, for each fault at once", () => {
  const text = `apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: batch
spec:
  wieght: 10
  limits:
    memory: 64GB
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass}
      requirements: []
---
a: [
---
apiVersion: v1
kind: Pod
metadata: {name: a, namespace: shop}
spec:
  containers:
    - name: app
    - name: proxy
      resouces: {}
`;
  expect(refusal(text).message.split("\n")).toEqual([
    "in.yaml:6: NodePool/batch: spec.wieght: unknown field",
    "  Did you mean weight?",
    'in.yaml:8: NodePool/batch: spec.limits.memory: "64GB" is not a quantity',
    "  Write 64Gi (powers of 1024) or 64G (powers of 1000).",
    "in.yaml:11: NodePool/batch: spec.template.spec.nodeClassRef.name: is required",
    expect.stringMatching(/^in.yaml:1[45]: is not valid YAML or JSON/),
    "in.yaml:23: Pod/shop/a: spec.containers[1].resouces: unknown field",
    "  Did you mean resources?",
  ]);
});

describe("the line is right", () => {
  const items = [pod("a", "1"), pod("b", "lots"), pod("c", "1")];
  const list = { apiVersion: "v1", items, kind: "List" };
  test.each(
    Object.entries({
      "in a List from kubectl": yaml(list, { seqNoIndent: true }),
      "in an indented List with CRLF": yaml(list).replaceAll("\n", "\r\n"),
      "in JSON": JSON.stringify(list, null, 2),
      "in JSON values in a row": items.map((item) => JSON.stringify(item, null, 2)).join("\n"),
      "after an end marker": items.map((item) => yaml(item)).join("...\n"),
    }),
  )("%s", (_, text) => {
    const line = text.split("\n").findIndex((each) => each.includes("lots")) + 1;
    expect(refusal(text).problems).toMatchObject([{ line, object: "Pod/default/b" }]);
  });
});

const web = deployment("web", 1, "1");
const withContainer = (more) => pod("a", "1", { containers: [{ name: "a", ...more }] });
const scheduled = (schedule) => nodePool({ disruption: { budgets: [{ nodes: "0", schedule, duration: "1h" }] } });
const taint = { key: "a", effect: "NoSchedule" };
const bomb = times(12, (i) => `a${i}: &a${i} [${times(9, () => (i ? `*a${i - 1}` : "x"))}]`).join("\n");

test.each([
  [
    "a field in its old place",
    nodePool({ disruption: { expireAfter: "1h" } }),
    /belongs at spec.template.spec.expireAfter/,
  ],
  ["a misspelt kubelet field", nodeClass({ kubelet: { maxpods: 10 } }), /Did you mean maxPods\?/],
  [
    "a misspelt AWS label",
    nodePool({ requirements: [requirement("karpenter.k8s.aws/instance-famly", "Exists")] }),
    /mean karpenter.k8s.aws\/instance-family/,
  ],
  [
    "a number for text",
    nodePool({ requirements: [requirement("a", "Gt", 4)] }),
    /values\[0\]: expected text, found 4\n.*quotes/,
  ],
  [
    "a boolean for a label",
    pod("a", "1", { nodeSelector: { gpu: true } }),
    /nodeSelector.gpu: expected text.*\n.*yes, no/,
  ],
  ["a misspelt choice", nodePool({ disruption: { consolidationPolicy: "whenEmpty" } }), /Did you mean WhenEmpty\?/],
  ["a reserved tag", nodeClass({ tags: { "karpenter.sh/nodepool": "a" } }), /"karpenter.sh\/nodepool" is reserved/],
  ["an hour that does not exist", scheduled("0 25 * * *"), /schedule: "0 25 \* \* \*" is not a cron/],
  ["a taint twice", nodePool({ template: { taints: [taint], startupTaints: [taint] } }), /repeats the taint/],
  ["a misspelt capacity type", nodePool({ capacityTypes: ["ondemand"] }), /names no capacity type/],
  ["an old API version", { ...nodePool(), apiVersion: "karpenter.sh/v1beta1" }, /use karpenter.sh\/v1/],
  ["a Provisioner", { ...nodePool(), kind: "Provisioner" }, /does not read Provisioner/],
  ["a misspelt kind", { ...clusterLimit(1), kind: "ClusterLimits" }, /and kind ClusterLimit\?/],
  ["a limit in another group", { ...clusterLimit(1), apiVersion: "example.com/v1" }, /tenon.sh\/v1alpha1/],
  ["a Deployment of v1", { ...web, apiVersion: "v1" }, /Did you mean apiVersion apps\/v1/],
  ["a fractional limit", clusterLimit(1.5), /maxNodes: expected a whole number, found 1.5/],
  ["a quoted limit", clusterLimit("5"), /Leave out the quotes/],
  ["a negative request", pod("a", "-1"), /cpu: "-1" must not be negative/],
  ["a misspelt resource", pod("a", { memroy: "1Gi" }), /"memroy" is not a resource\n.*memory/],
  [
    "a request above its limit",
    withContainer({ resources: { requests: { cpu: 2 }, limits: { cpu: 1 } } }),
    /above its limit/,
  ],
  ["requests beside resources", withContainer({ requests: { cpu: 1 } }), /but under resources/],
  ["a selector one level short", { ...web, spec: { ...web.spec, nodeSelector: {} } }, /but under template.spec/],
  ["no name", { ...web, metadata: {} }, /metadata.name: is required/],
  ["no kind", "apiVersion: v1\nmetadata: {name: a}", /kind: is required/],
  ["plain text", "Error: chart not found\nsee the help", /in.yaml:\d/],
  ["a missing separator", yaml(web) + yaml(nodePool()), /"apiVersion" appears twice\n.*---/],
  ["a Helm template", "kind: Pod\nspec:\n  {{- if .Values.a }}\n  a: b", /helm template/],
  ["a Markdown fence", "```yaml\nkind: Pod\n```", /from Markdown/],
  ["no-break spaces", "apiVersion:\u00a0v1\nkind:\u00a0Pod\nmetadata:\n  name: a", /no-break spaces/],
  ["tabs", "kind: Pod\nspec:\n\ta: b", /in.yaml:3: .*\n.*not tabs/],
  ["cut-off JSON", JSON.stringify(web, null, 1).slice(0, -20), /not valid YAML or JSON/],
  ["deep JSON", `${"[".repeat(100_000)}${"]".repeat(100_000)}`, /limit of 100 levels/],
  ["deep YAML", `a: ${"[".repeat(100_000)}`, /limit of 100 levels/],
  ["an alias that holds itself", "a: &a [*a]", /in.yaml:1/],
  ["aliases that multiply", bomb, /aliases add more than the limit/],
  ["too many replicas", deployment("web", 2e9, "1"), /in.yaml:\d+: Deployment.*spec.replicas: .*limit of 500,000/],
  ["too many static nodes", nodePool({ replicas: 1e9 }), /limit of 20,000 nodes/],
])("refuses %s", (_, input, message) => {
  expect(refusal(input).message).toMatch(message);
});

test("a misspelt required field is reported once", () => {
  expect(refusal(clusterLimit(undefined, { maxNode: 5 })).problems).toMatchObject([{ field: "spec.maxNode" }]);
});

test("a flood of faults is cut short", () => {
  const { problems, message } = refusal(JSON.stringify(times(500, (index) => pod(`a-${index}`, "x"))));
  expect(problems).toHaveLength(20);
  expect(message).toMatch(/more problems than these 20\.$/);
});

describe("whatever the input, it is read or refused with an InputError", () => {
  const samples = JSON.parse(
    JSON.stringify([
      nodePool({ labels: { a: "b" }, limits: { cpu: 10 }, disruption: { budgets: [{ nodes: "1" }] } }),
      nodeClass({ kubelet: { maxPods: 20 }, blockDeviceMappings: [{ ebs: { volumeSize: "30Gi" } }] }),
      deployment("web", 2, "1", { ...make.apart("web"), ...make.spread("web", make.ZONE) }),
      make.daemonSet("agent", "100m"),
      make.node("n1", "m5.large"),
      make.nodeClaim("n1", "m5.large"),
      pod("web-a", "1", { nodeName: "n1" }),
      make.podBudget("web", { minAvailable: 1 }),
      clusterLimit(5),
      { apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata: { name: "a", labels: {} }, spec: {} },
    ]),
  );
  const pathsOf = (value, path = []) =>
    Object.entries(typeof value === "object" ? value : {}).flatMap(([key, child]) => [
      [...path, key],
      ...pathsOf(child, [...path, key]),
    ]);

  /** What is accepted has to be fit for a snapshot too. */
  function readsOrRefuses(text) {
    try {
      expect(snapshotOf(read(text).objects).nodes.length).toBeLessThanOrEqual(2);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      expect(error.message).toMatch(/^in.yaml:\d+: /);
    }
  }

  test("with any value in any field", () => {
    const odd = fc.constantFrom(
      null,
      [],
      [null],
      {},
      "",
      -1,
      1e300,
      "constructor",
      { toString: 1 },
      { constructor: 1 },
    );
    const property = fc.property(fc.constantFrom(...pathsOf(samples)), fc.oneof(odd, fc.jsonValue()), (path, value) => {
      const objects = structuredClone(samples);
      path.slice(0, -1).reduce((parent, key) => parent[key], objects)[path.at(-1)] = value;
      readsOrRefuses(JSON.stringify(objects));
    });
    fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 600) });
  });

  test("with any damage to the text", () => {
    const texts = [
      samples.map((each) => yaml(each)).join("---\n"),
      yaml({ apiVersion: "v1", items: samples, kind: "List" }, { seqNoIndent: true }),
      JSON.stringify(samples, null, 1),
    ];
    const syntax = fc.constantFrom(..."\n\t\r\0\"'\\{}[]:,-#&*!|>%?", "\n---\n", "<<: ", "&a ", "*a ", "!!int ", "");
    const edit = fc.tuple(fc.nat(), fc.nat(12), fc.oneof(syntax, fc.string({ unit: "binary" })));
    const property = fc.property(
      fc.constantFrom(...texts),
      fc.array(edit, { minLength: 1, maxLength: 3 }),
      (text, edits) => {
        const damage = (so, [at, cut, put]) => so.slice(0, at % so.length) + put + so.slice((at % so.length) + cut);
        readsOrRefuses(edits.reduce(damage, text));
      },
    );
    fc.assert(property, { seed: 2, numRuns: Number(process.env.FUZZ_RUNS ?? 600) });
  });
});
