import { afterAll, beforeAll, expect, test } from "vitest";
import { NODES } from "../../src/api/core/kinds.ts";
import { isTrue } from "../../src/api/core/meta.ts";
import { MOVE_ANNOTATION } from "../../src/model/move-record.ts";
import { deployment, nodeClass, nodePool, podBudget } from "../support/objects.ts";
import { all, nothingIsSpare } from "./fleet.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { DisruptionJudge } from "./support/disruption-judge.ts";
import { eventually } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { forbiddenRequests, installTenon, startTenon } from "./support/tenon.ts";

const REVISION = "example.com/revision";
/** A killed leader's Lease would hold up the next for 15 s. */
const args = ["--disable-leader-election"];

describeWithControlPlane("replacing a drifted node", () => {
  const watches = new AbortController();
  // The single replica may never be evicted: it asks to be restarted instead.
  const judge = new DisruptionJudge({ fewestReady: (app) => (app === "web" ? 2 : 1), mostLeaving: () => 1 });
  let plane;
  let tenon;
  let revision = 0;
  let fewestSingles = 1;
  const claims = () => [...judge.claims.values()];
  const isCurrent = ({ metadata }) => metadata.labels[REVISION] === `r${revision}`;

  function drift() {
    const disruption = { consolidateAfter: "Never" };
    return plane.apply([nodePool({ types: ["m5.xlarge"], labels: { [REVISION]: `r${++revision}` }, disruption })]);
  }

  async function oneCleanNodeIsLeft() {
    const check = async () => {
      const nodes = await all(plane, NODES);
      expect(claims().map(isCurrent)).toEqual([true]);
      expect(nodes.map(({ spec }) => spec.taints ?? [])).toEqual([[]]);
      return judge.isStillFor(0) && judge.pods.size === 4;
    };
    await eventually("one current node is left, without taints", check, { seconds: 180, needs: [tenon] });
    await nothingIsSpare(plane, tenon);
  }

  beforeAll(async () => {
    // Nobody plays the kubelets while Tenon is down.
    plane = await startControlPlane({ controllerManagerArgs: ["--node-monitor-grace-period=1h"] });
    await installTenon(plane);
    const annotations = { "tenon.sh/no-downtime": "true" };
    await plane.apply([
      nodeClass(),
      deployment("web", 3, "500m"),
      podBudget("web", { maxUnavailable: 1 }),
      deployment("single", 1, "500m", { annotations }),
    ]);
    await drift();
    await judge.start(plane.api, watches.signal);
    tenon = await startTenon(plane, { args });
    await oneCleanNodeIsLeft();
    judge.onPodChange = () => {
      fewestSingles = Math.min(fewestSingles, judge.readyPods("single").length);
    };
  });
  afterAll(async () => {
    watches.abort();
    await plane?.stop();
  });

  test("ends with no taint, leak or downtime, though Tenon is killed at every step", async () => {
    const isRecorded = ({ metadata }) => metadata.annotations?.[MOVE_ANNOTATION];
    const [old] = claims();
    const now = () => judge.claims.get(old.metadata.name);
    const replacement = () => claims().find(isCurrent);
    // Each also holds for the later steps, since Tenon may get further before the signal reaches it.
    const steps = {
      "the move is recorded": () => claims().some(isRecorded),
      "the move is undone, or goes on": () => !claims().some(isRecorded) || replacement(),
      "the replacement is claimed": replacement,
      "the replacement has joined": () => replacement().status?.nodeName,
      "the drain has begun": () => !now() || now().metadata.deletionTimestamp,
      "the old instance is ending": () => !now() || isTrue(now().status.conditions, "InstanceTerminating"),
    };
    const applied = drift();
    for (const [step, isReached] of Object.entries(steps)) {
      await eventually(step, isReached, { seconds: 180, everyMillis: 2, needs: [tenon] });
      await tenon.stop();
      tenon = await startTenon(plane, { args, awaitReady: false });
    }
    await applied;
    await oneCleanNodeIsLeft();
    expect(fewestSingles).toBe(1);
    expect(judge.evictions).toBe(3);
    expect([...judge.violations, ...forbiddenRequests(plane)]).toEqual([]);
  });
});
