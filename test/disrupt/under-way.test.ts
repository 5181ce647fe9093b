import { describe, expect, test } from "vitest";
import { decideDisruption, decideProvisioning } from "../../src/decide/decide.ts";
import { recheckMove } from "../../src/decide/disrupt/recheck.ts";
import { settle } from "../../src/decide/settle.ts";
import { MOVE_ANNOTATION, movesUnderWay, parseMovePart, placeKey } from "../../src/model/move-record.ts";
import {
  apart,
  clusterLimit,
  NOW_MILLIS,
  node,
  pod,
  podBudget,
  pods,
  spread,
  times,
  ZONE,
  ZONE_A,
  ZONE_B,
} from "../support/objects.ts";
import { snapshotOf, storeOf } from "../support/snapshot.ts";
import { busy, deleted, disruptionOf, full, pool, recorded, without } from "./support.ts";

const begun = (objects, options) => recorded(objects, disruptionOf(objects).moves[0], options);
const provisioned = (objects) => decideProvisioning(snapshotOf(objects));
const refusals = (objects, options) => recheckMove(snapshotOf(objects, options), "move").map(({ reason }) => reason);

/** Three nodes merge into one, a node at a time. */
const merging = begun([
  pool({ disruption: { budgets: [{ nodes: "1" }] } }),
  ...times(3, (index) => busy(`n${index}`, "m5.large", "1200m")),
]);
const firstGone = [...without(merging, "n0", "web-n0"), pod("web-next", "1200m", { nodeName: "new-0" })];

describe("the record", () => {
  test("is put together from the nodes that are left", () => {
    expect(movesUnderWay(snapshotOf(firstGone).nodes)).toMatchObject([
      {
        id: "move",
        victims: [],
        laterVictims: [{ name: "n1" }, { name: "n2" }],
        places: [{ node: "new-0", count: 3 }],
      },
    ]);
  });

  test("keeps a pending pod's place while its node waits for a slot", () => {
    const objects = begun([clusterLimit(1), pool(), ...full("n0"), pod("api-0", "1900m")], { launched: false });
    const [{ places }] = movesUnderWay(snapshotOf(objects).nodes);
    expect(places.map(({ key }) => key.split("/")[1]).sort()).toEqual(["api", "web"]);
  });

  test.each(["", "{", "null", '{"version":2}'])("%j is no record", (text) => {
    expect(parseMovePart(text)).toBeUndefined();
  });

  test("is not believed on somebody else's node", () => {
    const annotations = {
      [MOVE_ANNOTATION]: merging.find(({ kind }) => kind === "Node").metadata.annotations[MOVE_ANNOTATION],
    };
    expect(
      movesUnderWay(snapshotOf([node("other", "m5.large", { pool: null, metadata: { annotations } })]).nodes),
    ).toEqual([]);
  });

  test("knows a Deployment's pod across rollouts", () => {
    const revisions = ["abc", "def"].map((hash) =>
      pod(`web-${hash}-0`, "1", { labels: { "pod-template-hash": hash } }),
    );
    const keys = snapshotOf([...revisions, pod("api-0", "1")]).pending.map(placeKey);
    expect(new Set(keys).size).toBe(2);
  });
});

describe("provisioning beside a move", () => {
  test("buys nothing for the pods of a victim", () => {
    expect(provisioned(deleted(merging, "n0"))).toMatchObject({ launches: [], placements: [] });
  });

  test("gives a successor the place of the evicted pod", () => {
    const objects = [...without(deleted(merging, "n0"), "web-n0"), pod("web-next", "1200m")];
    expect(provisioned(objects)).toMatchObject({ launches: [], placements: [{ node: "new-0" }] });
  });

  test.each(["api-0", "web-extra"])("gives %s neither the kept room nor a victim", (name) => {
    expect(provisioned([...merging, pod(name, name === "api-0" ? "700m" : "1200m")])).toMatchObject({
      launches: [{}],
      placements: [],
    });
  });

  test("buys room after all when the replacement is lost", () => {
    expect(provisioned(without(deleted(merging, "n0"), "new-0")).launches).toMatchObject([
      { pods: [{ name: "web-n0" }] },
    ]);
  });

  test("counts a StatefulSet's evicted pod in the zone of its place", () => {
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "StatefulSet", name: "db", uid: "db", controller: true }];
    const member = (index, metadata) =>
      pod(`db-${index}`, "1200m", { nodeName: "a", ...spread("db", ZONE), metadata: { ownerReferences, ...metadata } });
    const zones = pool({ requirements: [{ key: ZONE, operator: "In", values: [ZONE_A, ZONE_B] }] });
    const before = [zones, node("a", "m5.4xlarge"), member(0), member(1)];
    for (const zone of [ZONE_A, ZONE_B]) {
      const [move] = disruptionOf(before).moves;
      const lost = `new-${move.launches.findIndex(({ offering }) => offering.zone === zone)}`;
      const evicted = before.with(2, member(0, { deletionTimestamp: new Date(NOW_MILLIS).toISOString() }));
      const objects = without(deleted(recorded(evicted, move), "a"), lost);
      expect(provisioned(objects).launches).toMatchObject([{ offering: { zone } }]);
    }
  });

  test("sends a successor where its spread lets it bind now", () => {
    const rules = spread("web", ZONE);
    const before = [
      pool({
        types: ["m5.large", "m5.4xlarge"],
        requirements: [{ key: ZONE, operator: "In", values: [ZONE_A, ZONE_B] }],
      }),
      ...[node("a", "m5.4xlarge"), ...pods("web", 3, "500m", { nodeName: "a", ...rules })],
      ...busy("b", "m5.4xlarge", "500m", { zone: ZONE_B, spec: rules }),
    ];
    const objects = [...without(deleted(begun(before), "a"), "web-0"), pod("web-next", "500m", rules)];
    const [{ node: name }] = provisioned(objects).placements;
    expect(objects.find(({ metadata }) => metadata.name === name).metadata.labels[ZONE]).toBe(ZONE_B);
  });
});

describe("later waves", () => {
  test("wait for the budget", () => {
    expect(disruptionOf(merging).moves).toEqual([]);
    expect(disruptionOf(deleted(merging, "n0")).moves).toEqual([]);
  });

  test("go on though one wave alone would save nothing", () => {
    expect(disruptionOf(firstGone).moves).toMatchObject([
      { continues: "move", victims: ["n1"], laterVictims: ["n2"], launches: [] },
    ]);
  });

  test("are finished by settling", () => {
    expect(settle(snapshotOf(merging))).toMatchObject({
      launches: [],
      removals: { length: 3 },
      placements: { length: 3 },
    });
  });

  test("a second node does not drain first until the first one's replacement is ready", () => {
    const objects = begun([clusterLimit(2), pool({ types: ["m5a.large"] }), ...full("n0"), ...full("n1")], {
      launched: false,
    });
    expect(disruptionOf(deleted(objects, "n0"))).toMatchObject({
      moves: [],
      kept: [{ node: "n1", reason: "ClusterLimit" }],
    });
    expect(provisioned(deleted(objects, "n0"))).toMatchObject({ launches: [], unschedulable: [] });
  });
});

describe("the check before a drain", () => {
  const onto = begun([pool(), ...busy("n0", "m5.large", "1"), node("other", "m5.large", { pool: null })]);

  test("passes where nothing changed", () => {
    expect([refusals(merging), refusals(onto)]).toEqual([[], []]);
  });

  test.each([
    [
      "DoNotDisrupt",
      [...merging, pod("job-0", "1m", { nodeName: "n0", annotations: { "karpenter.sh/do-not-disrupt": "true" } })],
    ],
    ["PodDisruptionBudget", [...merging, podBudget("web", { maxUnavailable: 0 })]],
    ["Budget", [...merging, pool({ disruption: { budgets: [{ nodes: "0" }] } })]],
    ["NoPlace", without(merging, "new-0")],
    ["NoPlace", [...onto, pod("api-0", "1500m", { nodeName: "other" })]],
    ["NoPlace", [...onto, pod("api-0", "1m", { nodeName: "other", ...apart("web") })]],
    ["NotEmpty", [...begun([pool(), node("n0", "m5.large")]), pod("api-0", "1m", { nodeName: "n0" })]],
    ["NotDrifted", [...begun([pool({ types: ["m5.xlarge"] }), ...full("n0")]), pool()]],
  ])("refuses for %s", (reason, objects) => {
    expect(refusals(objects)).toEqual([reason]);
  });

  test("refuses during a pause", () => {
    expect(refusals(merging, { pausedUntilMillis: Infinity })).toEqual(["Paused"]);
  });
});

test("a node that the controller holds back leaves the budget to the next", () => {
  const objects = [pool({ disruption: { budgets: [{ nodes: "1" }] } }), node("a", "m5.large"), node("b", "m5.large")];
  const snapshot = storeOf(objects).snapshot(NOW_MILLIS);
  const kept = { node: "a", reason: "BackOff", message: "Its last move was undone." };
  expect(decideDisruption(snapshot).moves).toMatchObject([{ victims: ["a"] }]);
  expect(decideDisruption(snapshot, { held: new Map([["a", kept]]) })).toMatchObject({
    moves: [{ victims: ["b"] }],
    kept: [kept],
  });
});
