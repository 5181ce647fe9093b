import { expect, test } from "vitest";
import {
  CAPACITY,
  daemonSet,
  deployment,
  nodeClass,
  nodePool,
  podBudget,
  requirement,
  TYPE,
} from "../support/objects.ts";
import { adviceOn, running } from "./support.ts";

const PINNED = nodeClass({ amiSelectorTerms: [{ alias: "al2023@v20260101" }] });
const app = (spec) => deployment("app", 2, "1", { ...running("shop:1"), ...spec });
const SLOW = { terminationGracePeriodSeconds: 600 };
const other = (more) => nodePool({ name: "other", ...more });
const capacity = (...rule) => nodePool({ capacityTypes: null, requirements: [requirement(CAPACITY, ...rule)] });
const images = (...amiSelectorTerms) => nodeClass({ amiFamily: "AL2023", amiSelectorTerms }, "moving");

test.each([
  ["a careful set-up", [nodePool(), app(), podBudget("app", { maxUnavailable: 1 })], []],
  ["no capacity type", [nodePool({ capacityTypes: null })], ["SpotByOmission NodePool/default"]],
  ["any capacity type", [capacity("Exists")], ["SpotByOmission NodePool/default"]],
  ["spot on purpose", [capacity("In", "spot")], []],
  ["spot ruled out", [capacity("NotIn", "spot")], []],
  ["a budget of none", [app(), podBudget("app", { maxUnavailable: 0 })], ["BlockingBudget Deployment/default/app"]],
  ["no requests", [app({ containers: [{ name: "a", image: "shop:1" }] })], ["NoRequests Deployment/default/app"]],
  [
    "limits, which become requests",
    [app({ containers: [{ name: "a", image: "shop:1", resources: { limits: { cpu: 1, memory: "1Gi" } } }] })],
    [],
  ],
  ["equal pools", [nodePool(), other()], ["OverlappingNodePools NodePool/default"]],
  ["pools of different weight", [nodePool(), other({ weight: 5 })], []],
  [
    "pools of different taints",
    [nodePool(), other({ template: { taints: [{ key: "a", effect: "NoSchedule" }] } })],
    [],
  ],
  ["pools of different teams", [nodePool({ labels: { team: "a" } }), other({ labels: { team: "b" } })], []],
  ["pools of different types", [nodePool(), other({ types: ["c5.large"] })], []],
  ["a limit below one node", [nodePool({ limits: { cpu: 1 } })], ["LaunchesNothing NodePool/default"]],
  [
    "too few types",
    [nodePool({ requirements: [{ ...requirement(TYPE, "Exists"), minValues: 9 }] })],
    ["LaunchesNothing NodePool/default"],
  ],
  [
    "a missing class",
    [nodePool({ template: { nodeClassRef: { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "x" } } })],
    ["LaunchesNothing NodePool/default"],
  ],
  ["the latest node image", [images({ alias: "al2023@latest" })], ["NodeImageFollowsLatest EC2NodeClass/moving"]],
  ["node images by wildcard", [images({ name: "eks-node-*" })], ["NodeImageFollowsLatest EC2NodeClass/moving"]],
  ["one node image", [images({ id: "ami-0123456789abcdef0" })], []],
  ["the latest container image", [app(running("shop:latest"))], ["ImageFollowsLatest Deployment/default/app"]],
  ["no tag, on a port", [app(running("localhost:5000/shop"))], ["ImageFollowsLatest Deployment/default/app"]],
  ["a digest", [app(running("shop:latest@sha256:0"))], []],
  ["untainted spot", [capacity("In", "spot", "on-demand"), app(SLOW)], ["ExposedToSpot Deployment/default/app"]],
  [
    "untainted spot, kept away from",
    [capacity("In", "spot", "on-demand"), app({ ...SLOW, nodeSelector: { [CAPACITY]: "on-demand" } })],
    [],
  ],
  [
    "an agent without tolerations",
    [app(), daemonSet("agent", "10m", running("agent:1"))],
    ["DaemonSetMissesSpot DaemonSet/default/agent"],
  ],
])("%s", (_, objects, expected) => {
  expect(adviceOn([PINNED, objects]).risks.map(({ rule, object }) => `${rule} ${object}`)).toEqual(expected);
});

test("a NodePool that can launch nothing is told which requirements clash", () => {
  const [risk] = adviceOn([
    PINNED,
    nodePool({ types: ["m5.large"], requirements: [requirement("kubernetes.io/arch", "In", "arm64")] }),
  ]).risks;
  expect(risk.fix).toBe(`Loosen kubernetes.io/arch In [arm64] or ${TYPE} In [m5.large].`);
});
