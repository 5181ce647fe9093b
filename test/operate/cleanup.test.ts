import { expect, test } from "vitest";
import { NODES } from "../../src/api/core/kinds.ts";
import { SCALING_IN_ANNOTATION } from "../../src/api/machine-pools.ts";
import { DISRUPTED_TAINT, PLANNED_PODS_ANNOTATION, STEERING_TAINT } from "../../src/api/names.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { cleanUp } from "../../src/operate/cleanup.ts";
import { inMemory, overriding } from "../kube/support.ts";
import { NOW, node, nodeClaim } from "../support/objects.ts";

const taint = (key) => ({ key, effect: "NoSchedule" });
const taints = [taint(STEERING_TAINT), taint(DISRUPTED_TAINT)];
const deleting = { deletionTimestamp: NOW, finalizers: ["karpenter.sh/termination"] };
const scalingIn = { annotations: { [SCALING_IN_ANNOTATION]: NOW } };

async function cleaned(objects, { karpenter = false, meanwhile = () => undefined } = {}) {
  const world = inMemory();
  const { server } = world;
  for (const object of objects) server.apply(object);
  const patch = async (...call) => {
    await meanwhile(server);
    return server.patch(...call);
  };
  for await (const _ of cleanUp(connectCluster(overriding(server, { patch }), world), karpenter));
  const { spec, metadata } = await server.get(NODES, { name: "a" });
  return { keys: (spec.taints ?? []).map(({ key }) => key), metadata, server };
}

test.each([
  { story: "a NodePool's node loses both", given: [node("a", "m5.large", { taints })], left: [] },
  {
    story: "beside Karpenter the shared taint stays",
    given: [node("a", "m5.large", { taints })],
    karpenter: true,
    left: [DISRUPTED_TAINT],
  },
  {
    story: "a node that is going stays closed",
    given: [node("a", "m5.large", { taints, metadata: deleting })],
    left: [DISRUPTED_TAINT],
  },
  {
    story: "so does one whose NodeClaim is going",
    given: [node("a", "m5.large", { taints }), nodeClaim("a", "m5.large", { metadata: deleting })],
    left: [DISRUPTED_TAINT],
  },
  {
    story: "on another's node the shared taint is not ours",
    given: [node("a", "m5.large", { taints, pool: null })],
    left: [DISRUPTED_TAINT],
  },
  {
    story: "unless we were scaling it in",
    given: [node("a", "m5.large", { taints, pool: null, metadata: scalingIn })],
    karpenter: true,
    left: [],
  },
])("$story", async ({ given, karpenter, left }) => {
  const { keys, metadata } = await cleaned(given, { karpenter });
  expect(keys).toEqual(left);
  expect(metadata.annotations ?? {}).toEqual({});
});

test("a taint that somebody adds meanwhile is kept", async () => {
  const meanwhile = (server) => server.patch(NODES, { name: "a" }, { spec: { taints: [...taints, taint("theirs")] } });
  expect((await cleaned([node("a", "m5.large", { taints })], { meanwhile })).keys).toEqual(["theirs"]);
});

test("notes on unfinished work go, and a user's annotations stay", async () => {
  const annotations = { [PLANNED_PODS_ANNOTATION]: "default/web-0", "tenon.sh/move": "{}", team: "shop" };
  const { server } = await cleaned([node("a", "m5.large"), nodeClaim("a", "m5.large", { metadata: { annotations } })]);
  expect((await server.get(NODE_CLAIMS, { name: "a" })).metadata.annotations).toEqual({ team: "shop" });
});
