import { expect, test } from "vitest";
import { completeManifests } from "../../src/manifests/complete.ts";
import { parseManifests } from "../../src/manifests/read.ts";
import { disruptionOf, full, pool, settledClaim } from "../disrupt/support.ts";
import { nodeClass, requirement } from "../support/objects.ts";

const amis = [{ id: "ami-1", requirements: [requirement("kubernetes.io/arch", "In", "amd64")] }];
const claim = settledClaim("n1", "m5.large");
const live = [
  pool({ types: ["m5.large"] }),
  { ...nodeClass(), status: { amis } },
  { ...claim, status: { ...claim.status, imageID: "ami-1" } },
  ...full("n1"),
];

function preview(spec) {
  const manifests = parseManifests([{ file: "class.json", text: JSON.stringify(nodeClass(spec)) }]);
  const { objects, warnings } = completeManifests(manifests, live);
  return { reasons: disruptionOf(objects).moves.map(({ reason }) => reason), warnings };
}

test("a preview of other image terms shows the nodes drift, and says that it assumes so", () => {
  expect(preview({})).toEqual({ reasons: [], warnings: [] });
  expect(preview({ amiSelectorTerms: [{ alias: "al2023@v20260101" }] })).toEqual({
    reasons: ["Drifted"],
    warnings: [expect.stringContaining("EC2NodeClass/default changes amiSelectorTerms")],
  });
});

test("a preview of other subnet terms says what it cannot show", () => {
  expect(preview({ subnetSelectorTerms: [{ id: "subnet-1" }] })).toEqual({
    reasons: [],
    warnings: [expect.stringContaining("changes subnetSelectorTerms")],
  });
});
