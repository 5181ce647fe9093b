import { describe, expect, test } from "vitest";
import {
  CAPACITY,
  clusterLimit,
  daemonSet,
  HOST,
  NOW,
  node,
  nodeClaim,
  nodeClass,
  nodePool,
  pod,
  podBudget,
  pods,
  requirement,
  spread,
  TYPE,
  times,
  ZONE,
  ZONE_A,
  ZONE_B,
  ZONE_C,
} from "../support/objects.ts";
import {
  all,
  attachLimit,
  awayFrom,
  CPUS,
  inZones,
  likesAwayFrom,
  likesNear,
  likesNode,
  mounts,
  near,
  needsNode,
  onPort,
  outline,
  POOL,
  planFor,
  reserving,
  volume,
} from "./support.ts";

/** Each row: what holds, the cluster, and the outline of its plan. Unless a row says otherwise, every pod gets a place. */
function scenarios(title, rows) {
  describe(title, () => {
    test.each(rows)("%s", (_, objects, expected, settings = {}) => {
      const placesAll = "unplaced" in expected || "reasons" in expected ? {} : { unplaced: [] };
      expect(outline(planFor(objects, settings))).toMatchObject({ ...placesAll, ...expected });
    });
  });
}

const MIXED = ["c5.xlarge", "r5.xlarge", "m5.4xlarge"];
const unlikePair = [pod("compute-0", { cpu: "3500m", memory: "1Gi" }), pod("cache-0", { cpu: "500m", memory: "27Gi" })];
const full = (name, options) => [node(name, "m5.large", options), pod(`filler-${name}`, "1900m", { nodeName: name })];
const solos = (count) => pods("solo", count, "500m", awayFrom("solo", HOST));
const tainted = (effect, options) => nodePool({ template: { taints: [{ key: "team", effect }] }, ...options });
const deleting = { metadata: { deletionTimestamp: NOW, finalizers: ["karpenter.sh/termination"] } };

scenarios("price", [
  ["two shapes beat one large node", [nodePool({ types: MIXED }), unlikePair], { types: ["c5.xlarge", "r5.xlarge"] }],
  [
    "unless each node costs enough more",
    [nodePool({ types: MIXED }), unlikePair],
    { types: ["m5.4xlarge"] },
    { nodeCostPerHour: 0.4 },
  ],
  ["the remainder gets a small node", [nodePool(), pods("web", 5, "1900m")], { types: ["m5.2xlarge", "m5.large"] }],
  ["equal cost takes fewer nodes", [nodePool(), pods("web", 2, "1800m")], { types: ["m5.xlarge"] }],
  [
    "but not above 32 vCPUs",
    [nodePool({ types: ["m5.8xlarge", "m5.16xlarge"] }), pods("web", 2, "30")],
    { types: ["m5.8xlarge", "m5.8xlarge"] },
  ],
  [
    "where a larger node must pay for itself",
    [nodePool({ types: ["m5.8xlarge", "m5.16xlarge"] }), pods("web", 3, "20")],
    { types: ["m5.16xlarge"] },
  ],
  [
    "small pods fill the gaps beside large ones",
    [nodePool({ types: ["m5.xlarge"] }), pods("big", 6, "3"), pods("small", 12, "450m")],
    { launches: 6 },
  ],
  ["spot is used where it is allowed", [nodePool({ capacityTypes: null }), pod("web-0", "1")], { capacity: ["spot"] }],
  ["free launches go round the zones", [nodePool(), solos(3)], { zones: [ZONE_A, ZONE_B, ZONE_C] }],
  [
    "an unsteered plan leaves slack",
    [nodePool({ types: ["m5.large"] }), pods("web", 8, "480m")],
    { launches: 3 },
    { steering: false },
  ],
  [
    "but never at the cost of a pod",
    [nodePool({ types: ["m5.large"] }), pods("web", 2, "1930m")],
    { launches: 2 },
    { steering: false },
  ],
]);

scenarios("existing nodes", [
  [
    "spare room is used first",
    [nodePool(), node("other", "m5.xlarge", { pool: null }), pod("web-0", "3")],
    { placedOn: ["other"] },
  ],
  [
    "a ready node goes before a starting one",
    [nodePool(), nodeClaim("a", "m5.large"), node("b", "m5.xlarge"), pod("web-0", "1")],
    { placedOn: ["b"] },
  ],
  [
    "a starting node keeps room for DaemonSets",
    [nodePool(), nodeClaim("a", "m5.large"), daemonSet("agent", "1"), pod("web-0", "1")],
    { launches: 1 },
  ],
  [
    "a cordoned node takes nothing",
    [nodePool(), node("n1", "m5.large", { unschedulable: true }), pod("web-0", "1")],
    { launches: 1 },
  ],
  [
    "higher priority gets the room",
    [node("n1", "m5.large"), pod("low-0", "1500m"), pod("high-0", "1", { priority: 9 })],
    { unplaced: ["low-0"] },
  ],
  [
    "attach limits hold",
    [
      nodePool(),
      node("n1", "m5.large"),
      attachLimit("n1", 1),
      volume("a"),
      volume("b"),
      pod("a-0", "1m", mounts("a")),
      pod("b-0", "1m", mounts("b")),
    ],
    { launches: 1, placedOn: ["n1"] },
  ],
  ["a leaving node's pods get a new one", [nodePool(), full("n1", deleting)], { podsPerNode: [1] }],
  [
    "but not those that can never be evicted",
    [nodePool(), full("n1", deleting), podBudget("filler", { minAvailable: 1 })],
    { launches: 0 },
  ],
]);

scenarios("DaemonSets and kubelets", [
  [
    "overhead differs by size",
    [nodePool(), daemonSet("heavy", "3", needsNode(requirement(CPUS, "Gt", "4"))), pods("web", 4, "1800m")],
    { types: ["m5.xlarge", "m5.xlarge"] },
  ],
  [
    "and by zone",
    [nodePool(), daemonSet("heavy", "1", needsNode(inZones(ZONE_A, ZONE_B))), pod("web-0", "1500m")],
    { zones: [ZONE_C] },
  ],
  [
    "a taint keeps a DaemonSet off",
    [tainted("NoSchedule"), daemonSet("agent", "3"), pod("job-0", "1", { tolerations: [{ operator: "Exists" }] })],
    { types: ["m5.large"] },
  ],
  [
    "a DaemonSet holds its port",
    [nodePool(), daemonSet("agent", "1", onPort(8080)), pod("web-0", "1", onPort(8080))],
    { reasons: ["HostPort"] },
  ],
  [
    "a pod can follow a DaemonSet",
    [nodePool(), daemonSet("agent", "1m"), pod("web-0", "1", near("agent", HOST))],
    { launches: 1 },
  ],
  ["maxPods holds", [nodeClass({ kubelet: { maxPods: 10 } }), nodePool(), pods("web", 25, "10m")], { launches: 3 }],
  [
    "a new node attaches only so many volumes",
    [
      nodePool({ types: ["m5.4xlarge"] }),
      ...times(40, (at) => [...volume(`v${at}`), pod(`db-${at}`, "1m", mounts(`v${at}`))]),
    ],
    { launches: 2 },
  ],
]);

const weighted = [
  nodePool({ name: "cheap", weight: 1, types: ["m5.large"] }),
  nodePool({ name: "dear", weight: 2, types: ["c5.xlarge"] }),
];
const spanning = (key, minValues, options) =>
  nodePool({ requirements: [{ ...requirement(key, "Exists"), minValues }], ...options });
const teams = (operator, ...values) => nodePool({ requirements: [requirement("team", operator, ...values)] });
const ofTeam = (team) => pod(`${team}-0`, "100m", { nodeSelector: { team } });

scenarios("NodePools", [
  ["weight beats price", [weighted, pod("web-0", "1")], { pools: ["dear"] }],
  ["a lighter pool takes what the heavier cannot", [weighted, pod("db-0", { memory: "6800Mi" })], { pools: ["cheap"] }],
  [
    "the first affinity term goes first",
    [
      nodePool({ capacityTypes: null }),
      pod("web-0", "1", needsNode(requirement(CAPACITY, "In", "on-demand"), requirement(CAPACITY, "In", "spot"))),
    ],
    { capacity: ["on-demand"] },
  ],
  [
    "a volume's terms are alternatives",
    [
      nodePool({ requirements: inZones(ZONE_B) }),
      volume("data", inZones(ZONE_A), inZones(ZONE_B)),
      pod("db-0", "1", mounts("data")),
    ],
    { zones: [ZONE_B] },
  ],
  [
    "a custom label gets the pod's value",
    [teams("In", "x", "y"), ofTeam("x"), ofTeam("y"), ofTeam("z")],
    { launches: 2, unplaced: ["z-0"] },
  ],
  ["an open one takes any number of values", [teams("Exists"), times(40, (at) => ofTeam(`t${at}`))], { launches: 40 }],
  ["a label that the pool lacks is never made up", [nodePool(), ofTeam("x")], { reasons: ["NodeSelector"] }],
  [
    "minValues makes nodes smaller",
    [spanning(TYPE, 3), pods("web", 8, "1800m")],
    { types: times(4, () => "m5.xlarge") },
  ],
  [
    "minValues counts what the pod leaves",
    [spanning(ZONE, 2), pod("db-0", "1", { nodeSelector: { [ZONE]: ZONE_A } })],
    { reasons: ["MinValues"] },
  ],
  [
    "BestEffort lowers it",
    [spanning(TYPE, 3), pod("db-0", "10")],
    { types: ["m5.4xlarge"] },
    { minValuesPolicy: "BestEffort" },
  ],
  [
    "a reservation is used first and not overbooked",
    [reserving("m5.xlarge", ZONE_B, 2), nodePool({ capacityTypes: ["reserved", "on-demand"] }), solos(3)],
    { capacity: ["on-demand", "reserved", "reserved"] },
  ],
  [
    "two pools share its count",
    [
      reserving("m5.xlarge", ZONE_B, 1),
      ["p", "q"].map((name) => nodePool({ name, capacityTypes: ["reserved"] })),
      solos(2),
    ],
    { launches: 1, reasons: ["SoldOut"] },
  ],
  ["a static pool gets its replicas", [nodePool({ replicas: 3 }), full("n1")], { podsPerNode: [0, 0] }],
  [
    "but does not grow for pods",
    [nodePool({ replicas: 1 }), pods("web", 2, "1")],
    { launches: 1, reasons: ["StaticNodePool"] },
  ],
]);

const twoZones = nodePool({ name: "x", requirements: inZones(ZONE_A, ZONE_B) });
const revision = (hash, spec) => ({
  labels: { revision: hash },
  ...spread("web", ZONE, { matchLabelKeys: ["revision"] }),
  ...spec,
});

scenarios("topology", [
  [
    "a spread takes one node a zone",
    [nodePool(), pods("web", 9, "500m", spread("web", ZONE))],
    { podsPerZone: [3, 3, 3], launches: 3 },
  ],
  [
    "over the selected pool's zones only",
    [
      twoZones,
      nodePool({ name: "y" }),
      pods("web", 4, "500m", { nodeSelector: { [POOL]: "x" }, ...spread("web", ZONE) }),
    ],
    { podsPerZone: [2, 2, 0] },
  ],
  [
    "counting one revision",
    [
      twoZones,
      node("a", "m5.large"),
      pods("web", 3, "600m", revision("old", { nodeName: "a" })),
      node("b", "m5.large", { zone: ZONE_B }),
      pod("web-3", "600m", revision("new", { nodeName: "b" })),
      pod("web-4", "600m", revision("new")),
    ],
    { zones: [ZONE_A] },
  ],
  [
    "a zone with a full node that cannot grow holds it back",
    [twoZones, full("c", { zone: ZONE_C, pool: null }), pods("web", 4, "500m", spread("web", ZONE))],
    { podsPerZone: [1, 1, 0], reasons: ["TopologySpread"] },
  ],
  [
    "a zone that can get no node does not",
    [nodePool(), clusterLimit(2), pods("web", 6, "500m", spread("web", ZONE))],
    { podsPerNode: [3, 3] },
  ],
  [
    "nor does a node that cannot be had",
    [nodePool(), clusterLimit(2), pods("web", 6, "500m", spread("web", HOST))],
    { podsPerNode: [3, 3] },
  ],
  [
    "minDomains does",
    [twoZones, pods("web", 4, "500m", spread("web", ZONE, { minDomains: 3 }))],
    { podsPerZone: [1, 1, 0], reasons: ["TopologySpread"] },
  ],
  [
    "a spread over capacity types",
    [nodePool({ capacityTypes: null }), pods("web", 4, "500m", spread("web", CAPACITY))],
    { capacity: ["on-demand", "spot"] },
  ],
  [
    "a spread over nodes",
    [nodePool(), pods("web", 6, "100m", spread("web", HOST, { maxSkew: 2 }))],
    { podsPerNode: [2, 2, 2] },
  ],
  ["a host port takes a node each", [nodePool(), pods("web", 3, "100m", onPort(80))], { launches: 3 }],
  [
    "a running pod's anti-affinity repels",
    [
      twoZones,
      node("a", "m5.xlarge"),
      pod("db-0", "1", { nodeName: "a", ...awayFrom("web", ZONE) }),
      pod("web-0", "1"),
    ],
    { zones: [ZONE_B] },
  ],
  [
    "so does a planned pod's",
    [nodePool(), pod("db-0", "100m", awayFrom("web", HOST)), pod("web-0", "1")],
    { launches: 2 },
  ],
  [
    "one pod a zone runs out of zones",
    [nodePool(), pods("db", 4, "1", awayFrom("db", ZONE))],
    { podsPerZone: [1, 1, 1], reasons: ["PodAntiAffinity"] },
  ],
  [
    "affinity follows a running pod",
    [nodePool(), full("c", { zone: ZONE_C }), pod("web-0", "1", near("filler", ZONE))],
    { zones: [ZONE_C] },
  ],
  [
    "and a planned one",
    [nodePool(), pod("db-0", "100m", { nodeSelector: { [ZONE]: ZONE_B } }), pod("web-0", "3", near("db", ZONE))],
    { podsPerZone: [0, 2, 0] },
  ],
  [
    "a group that shares a node gets one that holds it",
    [nodePool(), pods("mpi", 7, "2", near("mpi", HOST)), pods("web", 3, "1")],
    { podsPerNode: [2, 8] },
  ],
  [
    "each cache gets its web pod",
    [
      nodePool(),
      pods("cache", 3, "1800m", awayFrom("cache", HOST)),
      pods("web", 3, "1", all(near("cache", HOST), awayFrom("web", HOST))),
    ],
    { podsPerNode: [2, 2, 2] },
  ],
  ["affinity to nothing waits", [nodePool(), pod("web-0", "1", near("db", ZONE))], { reasons: ["PodAffinity"] }],
]);

const softSpread = (key) => spread("web", key, { whenUnsatisfiable: "ScheduleAnyway" });
const nowhere = requirement("disk", "In", "ssd");

scenarios("preferences", [
  [
    "none is dropped to save money",
    [nodePool(), pods("web", 3, "100m", likesAwayFrom("web", HOST))],
    { launches: 3, dropped: [] },
  ],
  [
    "nor broken by another pod of the plan",
    [nodePool(), pod("web-0", "1", likesAwayFrom("db", HOST)), pod("db-0", "100m")],
    { launches: 2 },
  ],
  [
    "the policy Ignore drops them all",
    [nodePool(), pods("web", 3, "100m", likesAwayFrom("web", HOST))],
    { launches: 1 },
    { preferencePolicy: "Ignore" },
  ],
  [
    "a limit drops them",
    [nodePool(), clusterLimit(2), pods("web", 5, "1", softSpread(HOST))],
    { launches: 2, dropped: times(3, () => `spread over ${HOST}`) },
  ],
  [
    "the heaviest that can be met is kept",
    [nodePool(), pod("web-0", "1", likesNode(nowhere, inZones(ZONE_C), inZones(ZONE_B)))],
    { zones: [ZONE_C] },
  ],
  [
    "a hopeless one takes no other with it",
    [nodePool(), pods("web", 3, "1", all(likesNode(nowhere), likesAwayFrom("web", HOST)))],
    { launches: 3 },
  ],
  [
    "affinity is met where it can be",
    [nodePool(), full("c", { zone: ZONE_C }), pod("web-0", "1", likesNear("filler", ZONE))],
    { zones: [ZONE_C] },
  ],
  [
    "PreferNoSchedule sends a pod to another pool",
    [tainted("PreferNoSchedule", { weight: 9 }), nodePool({ name: "plain" }), pod("web-0", "1")],
    { pools: ["plain"] },
  ],
  ["if there is one", [tainted("PreferNoSchedule"), pod("web-0", "1")], { launches: 1 }],
]);

scenarios("limits", [
  [
    "a burst stops at the limit",
    [nodePool({ limits: { nodes: "3" } }), solos(50)],
    { launches: 3, reasons: ["NodePoolLimit"] },
  ],
  [
    "which spans pools and foreign nodes",
    [clusterLimit(3), weighted, full("f", { pool: null }), solos(5)],
    { launches: 2, reasons: ["ClusterLimit"] },
  ],
  [
    "and counts capacity",
    [nodePool({ limits: { cpu: "7900m" } }), full("n1"), full("n2"), pod("big-0", "3"), pod("small-0", "1")],
    { types: ["m5.large"], unplaced: ["big-0"] },
  ],
  [
    "a full pool spills into the next",
    [nodePool({ weight: 9, limits: { nodes: "1" } }), nodePool({ name: "spare" }), solos(2)],
    { pools: ["default", "spare"] },
  ],
  [
    "the last slot takes a larger node",
    [clusterLimit(1), nodePool({ types: MIXED }), unlikePair],
    { types: ["m5.4xlarge"] },
  ],
  [
    "the last CPUs go to a denser type",
    [
      nodePool({ types: ["m5.2xlarge", "x1e.xlarge"], limits: { cpu: "8" } }),
      pods("db", 8, { cpu: "500m", memory: "25Gi" }),
    ],
    { types: ["x1e.xlarge", "x1e.xlarge"] },
  ],
  [
    "the last slot goes to priority",
    [clusterLimit(1), nodePool({ types: ["m5.large"] }), pod("low-0", "1800m"), pod("high-0", "1", { priority: 9 })],
    { unplaced: ["low-0"] },
  ],
  [
    "even in a lighter pool",
    [
      clusterLimit(1),
      weighted,
      pod("low-0", "3"),
      pod("high-0", "1", { priority: 9, nodeSelector: { [POOL]: "cheap" } }),
    ],
    { unplaced: ["low-0"] },
  ],
  [
    "a kept slot serves only a leaving node's pods",
    [clusterLimit(3, { replacementSlots: 2 }), nodePool(), full("n1", deleting), solos(1)],
    { podsPerNode: [1], unplaced: ["solo-0"] },
  ],
]);
