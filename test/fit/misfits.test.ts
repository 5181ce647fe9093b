import { expect, test } from "vitest";
import { describeMisfit } from "../../src/decide/fit/misfit.ts";
import { misfitsOn } from "../../src/decide/fit/misfits.ts";
import { attachLimit, awayFrom, CPUS, inZones, mounts, near, needsNode, onPort, volume } from "../pack/support.ts";
import {
  daemonSet,
  HOST,
  node,
  nodeClaim,
  nodePool,
  pod,
  requirement,
  spread,
  YESTERDAY,
  ZONE,
  ZONE_A,
  ZONE_B,
} from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";

const here = (options) => node("n1", "m5.large", options);
const there = (options) => node("n2", "m5.large", { zone: ZONE_B, ...options });
const on = (nodeName, name, spec = {}, requests = "100m") => pod(name, requests, { nodeName, ...spec });
const taint = (effect) => ({ taints: [{ key: "team", value: "x", effect }] });
const terminating = { metadata: { deletionTimestamp: YESTERDAY } };
const webSpread = (rest) => spread("web", ZONE, rest);
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const byName = (name) => ({
  affinity: {
    nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [{ matchFields: [requirement("metadata.name", "In", name)] }] } },
  },
});
const nearBoth = {
  affinity: {
    podAffinity: { [REQUIRED]: ["db", "cache"].flatMap((app) => near(app, ZONE).affinity.podAffinity[REQUIRED]) },
  },
};

// Each row: what holds, the cluster, the spec of the pod web-0 of 100m, and the rules that keep it off n1.
test.each([
  ["the last millicore can be used", [here(), on("n1", "db-0", {}, "1830m")], {}, []],
  ["one more cannot", [here(), on("n1", "db-0", {}, "1831m")], {}, ["Resources"]],
  ["a terminating pod still holds its room", [here(), on("n1", "db-0", terminating, "1900m")], {}, ["Resources"]],
  [
    "a starting node keeps room for its DaemonSets",
    [nodeClaim("n1", "m5.large"), daemonSet("agent", "1900m")],
    {},
    ["Resources"],
  ],
  ["a selector needs its label", [here()], { nodeSelector: { disk: "ssd" } }, ["NodeSelector"]],
  ["affinity terms are alternatives", [here()], needsNode(inZones(ZONE_B), inZones(ZONE_A)), []],
  ["an empty term matches nothing", [here()], needsNode([]), ["NodeAffinity"]],
  ["a missing label fails Gt", [here()], needsNode(requirement(CPUS, "Gt", "0")), ["NodeAffinity"]],
  ["a missing label passes NotIn", [here()], needsNode(requirement(CPUS, "NotIn", "2")), []],
  ["matchFields reads the node's name", [here()], byName("n2"), ["NodeAffinity"]],
  ["a taint refuses", [here(taint("NoSchedule"))], {}, ["Taint"]],
  ["PreferNoSchedule does not", [here(taint("PreferNoSchedule"))], {}, []],
  ["a toleration lets in", [here(taint("NoExecute"))], { tolerations: [{ key: "team", operator: "Exists" }] }, []],
  [
    "a wildcard port clashes with any address",
    [here(), on("n1", "db-0", onPort(80))],
    onPort(80, { hostIP: "10.0.0.1" }),
    ["HostPort"],
  ],
  ["another protocol does not", [here(), on("n1", "db-0", onPort(80))], onPort(80, { protocol: "UDP" }), []],
  [
    "a volume is reached from its zone only",
    [here(), volume("data", inZones(ZONE_B))],
    mounts("data"),
    ["VolumeTopology"],
  ],
  [
    "attachments are limited",
    [here(), attachLimit("n1", 1), volume("a"), volume("b"), on("n1", "db-0", mounts("a"))],
    mounts("b"),
    ["AttachLimit"],
  ],
  [
    "a shared volume is attached once",
    [here(), attachLimit("n1", 1), volume("a"), on("n1", "db-0", mounts("a"))],
    mounts("a"),
    [],
  ],
  ["a spread waits for the emptier zone", [here(), there(), on("n1", "web-1")], webSpread(), ["TopologySpread"]],
  ["a zone without nodes is no domain", [here(), on("n1", "web-1")], webSpread(), []],
  ["unless minDomains asks for it", [here(), on("n1", "web-1")], webSpread({ minDomains: 2 }), ["TopologySpread"]],
  ["a terminating pod does not count", [here(), there(), on("n1", "web-1", terminating)], webSpread(), []],
  ["nor does another namespace's", [here(), there(), on("n1", "web-1", { namespace: "other" })], webSpread(), []],
  ["nor any pod for an empty selector", [here(), there(), on("n1", "web-1")], webSpread({ labelSelector: {} }), []],
  [
    "a tainted node is a domain by default",
    [here(), there(taint("NoSchedule")), on("n1", "web-1")],
    webSpread(),
    ["TopologySpread"],
  ],
  [
    "but not where taints are honoured",
    [here(), there(taint("NoSchedule")), on("n1", "web-1")],
    webSpread({ nodeTaintsPolicy: "Honor" }),
    [],
  ],
  [
    "a node outside the pod's selector is no domain",
    [here(), there(), on("n1", "web-1")],
    { ...webSpread(), nodeSelector: { [ZONE]: ZONE_A } },
    [],
  ],
  ["a spread needs its label", [here()], spread("web", "rack"), ["TopologySpread"]],
  ["affinity needs a match in the domain", [here(), there(), on("n2", "db-0")], near("db", ZONE), ["PodAffinity"]],
  ["the first pod of a group goes anywhere", [here()], near("web", ZONE), []],
  ["the second follows it", [here(), there(), on("n2", "web-1")], near("web", ZONE), ["PodAffinity"]],
  ["one pod must match all affinity terms", [here(), on("n1", "db-0"), on("n1", "cache-0")], nearBoth, ["PodAffinity"]],
  ["anti-affinity keeps away", [here(), on("n1", "db-0")], awayFrom("db", HOST), ["PodAntiAffinity"]],
  ["also the other pod's", [here(), on("n1", "db-0", awayFrom("web", ZONE))], {}, ["PodAntiAffinity"]],
  [
    "and each direction is a refusal of its own",
    [here(), on("n1", "db-0", awayFrom("web", HOST))],
    awayFrom("db", ZONE),
    ["PodAntiAffinity", "PodAntiAffinity"],
  ],
  ["but only within its namespaces", [here(), on("n1", "db-0", { namespace: "other" })], awayFrom("db", HOST), []],
  [
    "which an empty selector makes all",
    [here(), on("n1", "db-0", { namespace: "other" })],
    awayFrom("db", HOST, { namespaceSelector: {} }),
    ["PodAntiAffinity"],
  ],
  ["a scheduling gate holds anywhere", [here()], { schedulingGates: [{ name: "quota" }] }, ["Obstacle"]],
])("%s", (_, objects, spec, rules) => {
  const snapshot = snapshotOf([nodePool(), ...objects, pod("web-0", "100m", spec)]);
  const misfits = misfitsOn(snapshot, snapshot.pending[0], snapshot.nodes[0]);
  expect(misfits.map(({ rule }) => rule)).toEqual(rules);
});

test("every rule that refuses is given, and can be read", () => {
  const snapshot = snapshotOf([here(taint("NoSchedule")), pod("web-0", "2", { nodeSelector: { disk: "ssd" } })]);
  expect(misfitsOn(snapshot, snapshot.pending[0], snapshot.nodes[0]).map(describeMisfit)).toEqual([
    "it does not tolerate the taint team=x:NoSchedule",
    "its node selector needs disk In [ssd]",
    "it requests 2 cpu, and 1930m is free",
  ]);
});
