import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../../src/decide/decide.ts";
import { Rehearsal } from "../../src/decide/disrupt/rehearsal.ts";
import { misfitsOn } from "../../src/decide/fit/misfits.ts";
import { settle, settleFully } from "../../src/decide/settle.ts";
import {
  apart,
  clusterLimit,
  M5_TYPES,
  node,
  pod,
  podBudget,
  spread,
  times,
  ZONE,
  ZONE_A,
  ZONE_B,
  ZONE_C,
} from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { pool } from "./support.ts";

const RUNS = { seed: 20260302, numRuns: Number(process.env.TENON_PROPERTY_RUNS ?? 40) };
const MILLICORES = [1930, 3920, 7910, 15890];
const APPS = {
  plain: [300, {}],
  large: [1800, {}],
  loner: [500, apart("loner")],
  spread: [700, spread("spread", ZONE)],
  guarded: [400, {}],
  pinned: [200, { annotations: { "karpenter.sh/do-not-disrupt": "true" } }],
};
const apps = fc.constantFrom(
  "plain",
  "plain",
  "plain",
  "large",
  "large",
  "loner",
  "spread",
  "spread",
  "guarded",
  "pinned",
);

const clusters = fc.record({
  nodes: fc.array(
    fc.record({
      size: fc.nat(3),
      zone: fc.constantFrom(ZONE_A, ZONE_B, ZONE_C),
      foreign: fc.constantFrom(false, false, false, false, true),
      apps: fc.array(apps, { maxLength: 5 }),
    }),
    { minLength: 1, maxLength: 10, size: "max" },
  ),
  pending: fc.oneof(fc.constant([]), fc.array(apps, { maxLength: 6 })),
  types: fc.oneof(fc.constant([...M5_TYPES, "c5.2xlarge"]), fc.subarray([...M5_TYPES, "m5a.xlarge"], { minLength: 1 })),
  budget: fc.constantFrom("1", "2", "30%", "100%"),
  limit: fc.option(
    fc.record({
      spare: fc.integer({ min: -1, max: 2 }),
      replacementSlots: fc.nat(1),
      whenFull: fc.constantFrom("DrainFirst", "Wait"),
    }),
    { freq: 2 },
  ),
});

function startOf({ nodes, pending, types, budget, limit }) {
  const podOf = (app, name, nodeName) => pod(`${app}-${name}`, `${APPS[app][0]}m`, { nodeName, ...APPS[app][1] });
  const running = nodes.flatMap(({ size, zone, foreign, apps }, index) => {
    let free = MILLICORES[size];
    const fitting = apps.filter((app, at) => {
      if (free < APPS[app][0] || (app === "loner" && apps.indexOf(app) < at)) return false;
      free -= APPS[app][0];
      return true;
    });
    const own = node(`n${index}`, M5_TYPES[size], { zone, pool: foreign ? null : "default" });
    return [own, ...fitting.map((app, at) => podOf(app, `${index}x${at}`, `n${index}`))];
  });
  const { spare, ...spec } = limit ?? {};
  return snapshotOf([
    ...[pool({ types, disruption: { budgets: [{ nodes: budget }] } }), podBudget("guarded", { maxUnavailable: 0 })],
    ...times(limit ? 1 : 0, () => clusterLimit(Math.max(1, nodes.length + spare), spec)),
    ...[...running, ...pending.map((app, at) => podOf(app, `p${at}`))],
  ]);
}

const costOf = ({ nodes }) => nodes.reduce((sum, each) => sum + each.pricePerHour + each.diskCostPerHour, 0);
const runningOf = ({ nodes }) => nodes.flatMap(({ pods }) => pods.map(({ id }) => id));

test("no step breaks a budget or a limit, or touches what it may not", () => {
  let moves = 0;
  fc.assert(
    fc.property(clusters, (cluster) => {
      const start = startOf(cluster);
      const rehearsal = new Rehearsal(start);
      const most = start.clusterLimits[0]?.maxNodes ?? Infinity;
      for (let changed = true, step = 0; changed; step++) {
        expect(step).toBeLessThan(60);
        const { nodes } = rehearsal.snapshot;
        const decision = decide(rehearsal.snapshot);
        const names = decision.disruption.moves.flatMap(({ victims }) => victims);
        const victims = nodes.filter(({ name }) => names.includes(name));
        const own = nodes.filter(({ owner }) => owner.kind === "NodePool");
        const amount = Number.parseInt(cluster.budget, 10);
        expect(names.length).toBeLessThanOrEqual(
          cluster.budget.endsWith("%") ? Math.ceil((own.length * amount) / 100) : amount,
        );
        expect([...names, ...decision.disruption.kept.map(({ node }) => node)].sort()).toEqual(
          own.map(({ name }) => name).sort(),
        );
        expect(victims.flatMap(({ pods }) => pods).filter(({ name }) => /pinned|guarded/.test(name))).toEqual([]);
        const leaving = decision.disruption.moves.flatMap((move) => [...move.victims, ...move.laterVictims]);
        const placements = decision.disruption.moves.flatMap((move) => move.placements);
        expect(placements.filter(({ node }) => leaving.includes(node))).toEqual([]);
        const all = [decision.provisioning, ...decision.disruption.moves];
        const added = all.reduce(
          (sum, { launches, order }) => sum + launches.length - Number(order === "DrainFirst"),
          0,
        );
        if (all.some(({ launches }) => launches.length > 0)) expect(nodes.length + added).toBeLessThanOrEqual(most);
        moves += decision.disruption.moves.length;
        changed = rehearsal.play(decision) || rehearsal.abandonMoves();
      }
    }),
    RUNS,
  );
  expect(moves).toBeGreaterThan(RUNS.numRuns);
});

test("settling loses no pod, overfills no node, and is final", () => {
  fc.assert(
    fc.property(clusters, (cluster) => {
      const start = startOf(cluster);
      const { plan, end } = settleFully(start);
      expect(plan.warnings).toEqual([]);
      expect(runningOf(end)).toEqual(expect.arrayContaining(runningOf(start)));
      expect(runningOf(end).length + plan.unschedulable.length).toBe(runningOf(start).length + start.pending.length);
      const misfits = end.nodes.flatMap((each) => each.pods.flatMap((resident) => misfitsOn(end, resident, each)));
      // The clusters begin with any skew.
      expect(misfits.filter(({ rule }) => rule !== "TopologySpread")).toEqual([]);
      expect(settle(end)).toMatchObject({ launches: [], placements: [], removals: [] });
    }),
    RUNS,
  );
});

test("consolidation never raises the cost", () => {
  fc.assert(
    fc.property(clusters, (cluster) => {
      const start = startOf({ ...cluster, pending: [], types: [...M5_TYPES, ...cluster.types] });
      const { plan, end } = settleFully(start);
      if (plan.removals.length > 0) expect(costOf(end)).toBeLessThan(costOf(start));
      else expect(plan.launches).toEqual([]);
    }),
    RUNS,
  );
});
