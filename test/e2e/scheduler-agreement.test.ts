import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import * as core from "../../src/api/core/kinds.ts";
import { conditionOf, keyOf } from "../../src/api/core/meta.ts";
import { misfitsOn } from "../../src/decide/fit/misfits.ts";
import { listAll } from "../../src/kube/list.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { NAMESPACE_LABELS, randomCluster } from "./support/random-cluster.ts";

const FIRST_SEED = Number(process.env.TENON_SEED ?? 1);
const CLUSTERS = 20;
const SIZE = { nodeCount: 6, probeCount: 40 };
const KINDS = [core.PODS, core.NODES, core.CSI_NODES, core.VOLUME_CLAIMS, core.VOLUMES, core.STORAGE_CLASSES];

/** Each rule, and how kube-scheduler words a refusal under it. */
const RULES = {
  Resources: /Insufficient|Too many pods/,
  Taint: /untolerated taint/,
  Cordon: /were unschedulable/,
  NodeSelector: /node affinity\/selector|NodeAffinity/,
  NodeAffinity: /node affinity\/selector|NodeAffinity|affinity terms conflict/,
  HostPort: /free ports/,
  VolumeTopology: /PersistentVolume's node affinity|persistent volumes to bind/,
  AttachLimit: /max volume count/,
  TopologySpread: /topology spread constraints/,
  PodAffinity: /match pod affinity rules/,
  PodAntiAffinity: /match pod anti-affinity rules/,
  InverseAntiAffinity: /existing pods anti-affinity rules/,
};

function ruleOf(misfit) {
  if (misfit.taint?.key === "node.kubernetes.io/unschedulable") return "Cordon";
  return misfit.inverse ? "InverseAntiAffinity" : misfit.rule;
}

describeWithControlPlane("Tenon and kube-scheduler", () => {
  let plane;
  const feasible = new Map();
  // The scheduler asks an extender about the nodes that passed all its own filters. This one notes them and refuses
  // them all, so that no probe is bound and each is judged against the same cluster.
  const extender = createServer(async (request, response) => {
    const { Pod, NodeNames } = await json(request);
    feasible.set(Pod.metadata.uid, NodeNames);
    response.end(JSON.stringify({ NodeNames: [] }));
  });

  beforeAll(async () => {
    await once(extender.listen(0, "127.0.0.1"), "listening");
    const apiServerArgs = ["--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection"];
    plane = await startControlPlane({ scheduler: false, controllerManager: false, apiServerArgs });
    const overhead = { podFixed: { cpu: "600m", memory: "1Gi" } };
    await plane.apply([
      ...Object.entries(NAMESPACE_LABELS).map(([name, labels]) => ({
        apiVersion: "v1",
        kind: "Namespace",
        metadata: { name, labels },
      })),
      {
        apiVersion: "node.k8s.io/v1",
        kind: "RuntimeClass",
        metadata: { name: "sandboxed" },
        handler: "kata",
        overhead,
      },
    ]);
  });
  afterAll(async () => {
    extender.close().closeAllConnections();
    await plane?.stop();
  });

  const kindOf = (object) => KINDS.find(({ kind }) => kind === object.kind);
  const all = async (kinds) =>
    (await Promise.all(kinds.map((kind) => listAll(plane.api, kind)))).flatMap(({ items }) => items);
  const refusalOf = (pod) => conditionOf(pod.status?.conditions, "PodScheduled");

  async function create({ nodes, storage, neighbours, probes, terminating, finished }) {
    const { api } = plane;
    await Promise.all(
      [...nodes, ...storage, ...neighbours, ...probes].map((object) => api.create(kindOf(object), object)),
    );
    await Promise.all(terminating.map(({ metadata }) => api.delete(core.PODS, metadata)));
    await Promise.all(
      finished.map(({ metadata }) => api.patch(core.PODS, metadata, { status: { phase: "Succeeded" } }, "status")),
    );
  }

  /** A scheduler of its own has seen the whole cluster before it judges the first pod. */
  async function judgedProbes() {
    const scheduler = plane.startScheduler({
      profiles: [{ schedulerName: "default-scheduler", plugins: { postFilter: { disabled: [{ name: "*" }] } } }],
      extenders: [
        { urlPrefix: `http://127.0.0.1:${extender.address().port}`, filterVerb: "filter", nodeCacheCapable: true },
      ],
    });
    async function whenAllRefused() {
      const { items } = await listAll(plane.api, core.PODS, { fieldSelector: "spec.nodeName=" });
      return items.every((pod) => refusalOf(pod)?.reason === "Unschedulable") && items;
    }
    const probes = await eventually("every probe is judged", whenAllRefused, { needs: [scheduler] });
    await scheduler.stop();
    return probes;
  }

  async function pairsOf(seed) {
    await create(randomCluster(seed, SIZE));
    const objects = await all([...KINDS, core.NAMESPACES]);
    const snapshot = snapshotOf(objects);
    const pairs = (await judgedProbes()).flatMap((probe) => {
      const pod = snapshot.pending.find(({ id }) => id === keyOf(probe.metadata));
      return snapshot.nodes.map((node) => ({
        pair: `seed ${seed}: ${pod.id} on ${node.name}`,
        tenon: [...new Set(misfitsOn(snapshot, pod, node).map(ruleOf))],
        fits: feasible.get(probe.metadata.uid)?.includes(node.name) ?? false,
        scheduler: refusalOf(probe).message,
      }));
    });
    await Promise.all(
      objects
        .filter(kindOf)
        .map((object) => plane.api.delete(kindOf(object), object.metadata, { gracePeriodSeconds: 0 })),
    );
    return pairs;
  }

  test("agree on whether a random pod fits a random node among random neighbours", async ({ annotate }) => {
    const pairs = [];
    for (let seed = FIRST_SEED; seed < FIRST_SEED + CLUSTERS; seed++) pairs.push(...(await pairsOf(seed)));

    expect(pairs.filter(({ tenon, fits }) => fits !== (tenon.length === 0))).toEqual([]);
    const soleRefusals = pairs.filter(({ tenon }) => tenon.length === 1);
    expect(soleRefusals.filter(({ tenon, scheduler }) => !RULES[tenon[0]]?.test(scheduler))).toEqual([]);

    const counts = Object.keys(RULES).map((rule) => [
      rule,
      soleRefusals.filter(({ tenon }) => tenon[0] === rule).length,
    ]);
    const fitting = pairs.filter(({ fits }) => fits).length;
    await annotate(
      `${pairs.length} pairs, ${fitting} fit; the only reason: ${counts.map((each) => each.join(" ")).join(", ")}`,
    );
    expect(pairs.length).toBeGreaterThanOrEqual(2000);
    expect(fitting).toBeGreaterThan(pairs.length / 10);
    expect(counts.filter(([, count]) => count < 20)).toEqual([]);
  });
});
