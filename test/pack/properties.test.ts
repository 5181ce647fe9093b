import fc from "fast-check";
import { expect, test } from "vitest";
import { misfitsOn } from "../../src/decide/fit/misfits.ts";
import { provision } from "../../src/decide/provision.ts";
import {
  CAPACITY,
  clusterLimit,
  daemonSet,
  HOST,
  M5_TYPES,
  node,
  nodePool,
  pod,
  pods,
  requirement,
  spread,
  TYPE,
  ZONE,
  ZONE_A,
  ZONE_B,
  ZONE_C,
} from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { carryOut, faultsOf } from "./judge.ts";
import {
  all,
  awayFrom,
  CPUS,
  inZones,
  likesAwayFrom,
  likesNear,
  likesNode,
  near,
  needsNode,
  onPort,
  outline,
  POOL,
} from "./support.ts";

const RUNS = Number(process.env.TENON_PROPERTY_RUNS ?? 120);
const APPS = ["a", "b", "c", "d"];
const TYPES = [...M5_TYPES, "c5.xlarge", "r5.xlarge", "c5.2xlarge"];
const TAINT = { key: "team", value: "x", effect: "NoSchedule" };

const { constantFrom: oneOf } = fc;
const zone = oneOf(ZONE_A, ZONE_B, ZONE_C);
const size = fc.record({
  cpu: oneOf("100m", "500m", "900m", "1800m", "3", "7"),
  memory: oneOf("128Mi", "2Gi", "6Gi", "20Gi"),
});
const maybe = (arbitrary, otherwise) => fc.oneof(fc.constant(otherwise), arbitrary);

function ruleFor(app) {
  const [key, other] = [oneOf(ZONE, HOST), oneOf(...APPS)];
  const spreadOptions = fc.record({
    maxSkew: oneOf(1, 1, 2),
    whenUnsatisfiable: oneOf("DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"),
    nodeTaintsPolicy: oneOf("Ignore", "Honor"),
    nodeAffinityPolicy: oneOf("Honor", "Ignore"),
  });
  const twoSpreads = [
    ...spread(app, ZONE).topologySpreadConstraints,
    ...spread(app, HOST, { maxSkew: 2 }).topologySpreadConstraints,
  ];
  return fc.oneof(
    fc
      .tuple(oneOf(ZONE, ZONE, HOST, CAPACITY), spreadOptions)
      .map(([topologyKey, rest]) => spread(app, topologyKey, rest)),
    oneOf({ topologySpreadConstraints: twoSpreads }, spread(app, ZONE, { minDomains: 3 })),
    fc
      .tuple(oneOf(near, awayFrom, awayFrom, likesNear, likesAwayFrom), other, key)
      .map(([rule, ...given]) => rule(...given)),
    zone.map((name) => ({ nodeSelector: { [ZONE]: name } })),
    zone.map((name) => likesNode(inZones(name))),
    oneOf(needsNode(requirement(CPUS, "Gt", "4"), inZones(ZONE_B)), { nodeSelector: { [POOL]: "q" } }, onPort(80)),
    oneOf({ tolerations: [{ key: "team", operator: "Exists" }] }, { priority: 100 }),
  );
}

const workload = (app) =>
  fc
    .tuple(fc.integer({ min: 0, max: 7 }), size, fc.array(ruleFor(app), { maxLength: 3 }))
    .map(([count, requests, rules]) => pods(app, count, requests, all(...rules)));

const pool = (name, limited) =>
  fc
    .record({
      types: fc.subarray(TYPES, { minLength: 1 }),
      capacityTypes: oneOf(["on-demand"], ["spot", "on-demand"]),
      requirements: oneOf([], inZones(ZONE_A, ZONE_B), inZones(ZONE_C), [
        { ...requirement(TYPE, "Exists"), minValues: 2 },
      ]),
      weight: oneOf(undefined, 10),
      template: oneOf({}, {}, { taints: [TAINT] }),
      limits: limited ? oneOf(undefined, { cpu: "10" }, { nodes: "2" }, { memory: "70Gi" }) : oneOf(undefined),
    })
    .map((options) => nodePool({ name, ...options }));

const existing = (name) =>
  maybe(
    fc
      .tuple(oneOf(...M5_TYPES), zone, oneOf(...APPS), oneOf({}, {}, awayFrom("a", ZONE), awayFrom("b", HOST)))
      .map(([type, inZone, app, rule]) => [
        node(name, type, { zone: inZone, pool: null }),
        pod(`${app}-${name}`, "1500m", { nodeName: name, ...rule }),
      ]),
    [],
  );

const daemons = oneOf(
  [],
  [daemonSet("agent", "300m")],
  [
    daemonSet("big", "1", needsNode(requirement(CPUS, "Gt", "4"))),
    daemonSet("web", "1", all(onPort(80), needsNode(inZones(ZONE_A)))),
  ],
);

const cluster = (limited) =>
  fc.tuple(
    pool("p", limited),
    maybe(pool("q", limited), []),
    limited
      ? maybe(
          fc.integer({ min: 1, max: 6 }).map((most) => clusterLimit(most)),
          [],
        )
      : oneOf([]),
    daemons,
    ...["n1", "n2", "n3"].map(existing),
    ...APPS.map(workload),
  );

const check = (...given) => fc.assert(fc.property(...given), { seed: 7, numRuns: RUNS });
const SLOW = 600_000;

test(
  "the scheduler can carry out every plan, within every limit, whichever alternatives start",
  () => {
    check(cluster(true), fc.boolean(), (objects, steering) => {
      const snapshot = snapshotOf(objects, { steering });
      expect(faultsOf(snapshot, provision(snapshot))).toEqual([]);
    });
  },
  SLOW,
);

test(
  "no pod is left out that a node of the plan has room for",
  () => {
    check(cluster(true), (objects) => {
      const snapshot = snapshotOf(objects);
      const plan = provision(snapshot);
      const { cluster: after } = carryOut(snapshot, plan);
      const spanning = snapshot.nodePools.some(({ requirements }) => requirements.some(({ minValues }) => minValues));
      // Spreads and minValues ask more of a plan than kube-scheduler does.
      const left = plan.unschedulable.filter(
        ({ pod }) => pod.shape.spreads.every(({ required }) => !required) && !spanning,
      );
      const homes = left.flatMap(({ pod }) => after.nodes.filter((each) => misfitsOn(after, pod, each).length === 0));
      expect(homes.map(({ name }) => name)).toEqual([]);
    });
  },
  SLOW,
);

test(
  "the plan does not depend on the order of the objects, nor on what was planned before",
  () => {
    fc.assert(
      fc.property(cluster(true), (objects) => {
        const snapshot = snapshotOf(objects);
        const first = outline(provision(snapshot));
        expect(outline(provision(snapshot))).toEqual(first);
        expect(outline(provision(snapshotOf(objects.flat().reverse())))).toEqual(first);
      }),
      { seed: 7, numRuns: RUNS / 5 },
    );
  },
  SLOW,
);

/** The least cost of any partition of the pods into nodes, by trying them all. */
function leastCost(types, waiting) {
  const subsets = 2 ** waiting.length;
  const holds = ({ allocatable }, subset) =>
    ["cpu", "memory"].every(
      (name) =>
        waiting.reduce((sum, { shape }, at) => sum + ((subset >> at) & 1) * shape.requests[name], 0) <=
        allocatable[name],
    );
  const priceOf = ({ offerings }) => offerings.find(({ capacityType }) => capacityType === "on-demand").pricePerHour;
  const least = [0];
  for (let subset = 1; subset < subsets; subset++) {
    least[subset] = Math.min(...types.filter((type) => holds(type, subset)).map(priceOf));
    for (let part = (subset - 1) & subset; part > 0; part = (part - 1) & subset) {
      least[subset] = Math.min(least[subset], least[part] + least[subset ^ part]);
    }
  }
  return least[subsets - 1];
}

test(
  "a small plan costs what exhaustive search finds",
  () => {
    check(fc.array(size, { minLength: 1, maxLength: 7 }), (sizes) => {
      const snapshot = snapshotOf([
        nodePool({ types: TYPES }),
        sizes.map((requests, at) => pod(`web-${at}`, requests)),
      ]);
      const types = snapshot.nodePools[0].instanceTypes.filter(({ name }) => TYPES.includes(name));
      const { launches, unschedulable } = provision(snapshot);
      const cost = launches.reduce((sum, { offering }) => sum + offering.pricePerHour, 0);
      expect(unschedulable).toEqual([]);
      // A node less is worth its disk and a little more.
      expect(cost).toBeLessThanOrEqual(leastCost(types, snapshot.pending) + 0.004 * sizes.length);
    });
  },
  SLOW,
);
