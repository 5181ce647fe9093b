import { expect, test } from "vitest";
import { planStep } from "../../src/decide/plan.ts";
import { nodeText } from "../../src/report/explain-text.ts";
import { explainNode, explainPod } from "../../src/report/explain-view.ts";
import { planTable } from "../../src/report/plan-table.ts";
import { planView } from "../../src/report/plan-view.ts";
import { apart, node, nodeClass, nodePool, pod, pods } from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";

const LAYOUT = { width: 120, bold: false, all: false };

function planned(objects) {
  const snapshot = snapshotOf([nodeClass(), ...objects]);
  return { snapshot, plan: planStep(snapshot), warnings: [], solveMillis: 0 };
}

const tableOf = (objects, layout = {}) => planTable(planView(planned(objects)), { ...LAYOUT, ...layout });
const movable = [
  nodePool(),
  node("n1", "m5.large"),
  pod("web-0", "500m", { nodeName: "n1" }),
  node("other", "m5.xlarge", { pool: null }),
];

test("a launch shows how full it is, what it costs and what is on it", () => {
  expect(tableOf([nodePool(), ...pods("web", 2, "900m")])).toBe(`Launch 1 node for 2 pods
  NODE       TYPE      ZONE        CAPACITY   CPU  MEM     HOUR  MONTH  PODS
  default-1  m5.large  us-east-1a  on-demand  93%   2%  $0.0960    $70  web ×2

Total
  Nodes  0 → 1
  Cost   $0.0960 an hour, $70 a month
         Instances only, without disks.
`);
});

test("a removal shows the saving", () => {
  const table = tableOf(movable);
  expect(table).toMatch(/Remove 1 node\n.*\n {2}n1 +m5.large +1 +\$70 +Underutilized/);
  expect(table).toContain("$0.2880 → $0.1920 an hour, $210 → $140 a month (-33%)");
});

test("a thousand nodes fit a screen, unless all are asked for", () => {
  const view = planView(planned([nodePool(), ...pods("web", 1000, "1", apart("web"))]));
  const table = planTable(view, LAYOUT);
  expect(table).toMatch(/1,000 +default +m5.large .* \$70,080 +web ×1,000\n/);
  expect(table.split("\n").length).toBeLessThan(12);
  expect(planTable(view, { ...LAYOUT, all: true }).split("\n").length).toBeGreaterThan(1000);
});

test("spot prices are marked as estimates", () => {
  expect(tableOf([nodePool({ capacityTypes: ["spot"] }), pod("web-0", "1")])).toMatch(
    /~\$0\.\d+ +~\$\d+[\s\S]*are estimates/,
  );
});

test("control characters in names and messages stay text", () => {
  const table = tableOf([nodePool(), pod("a\u001b[2J\u202e-0", "1"), pod("b\u009b\n-0", "100")]);
  expect(table).toContain("a\\u001b[2J\\u202e");
  expect(table.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
});

test("explanations follow a pod from the node that leaves to the one that is not ours", () => {
  const result = planned(movable);
  expect(explainPod(result, "default/web-0")).toMatchObject({ outcome: "Placed", node: "other" });
  expect(explainNode(result, "other")).toMatchObject({ outcome: "Kept", reason: "NotManaged" });
  expect(nodeText(explainNode(result, "n1")!, LAYOUT)).toMatch(
    /n1 leaves[\s\S]*\$70 a month[\s\S]*default\/web-0 .* other\n/,
  );
});
