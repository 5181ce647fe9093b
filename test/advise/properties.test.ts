import { expect, test } from "vitest";
import { randomCluster } from "../e2e/support/random-cluster.ts";
import { adviceOn } from "./support.ts";

/** A bare pod would stay, whatever its rules. */
function owned(pod) {
  const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: pod.metadata.name, uid: "1", controller: true };
  return { ...pod, metadata: { ...pod.metadata, ownerReferences: [owner] } };
}

test.each([1, 2, 3])("on random cluster %i, advice holds once it is taken", (seed) => {
  const { nodes, storage, neighbours, probes } = randomCluster(seed, { nodeCount: 3, probeCount: 12 });
  const pods = [...neighbours, ...probes].map(owned);
  const advice = adviceOn([nodes, storage, pods]);
  expect(advice.workloads).toHaveLength(pods.length);
  expect(advice.workloads.filter(({ evidence }) => evidence.length === 0)).toEqual([]);

  const again = adviceOn([nodes, storage, pods, advice.manifests]);
  expect(again.manifests).toEqual([]);
  expect(again.risks.filter(({ object }) => object.startsWith("NodePool/"))).toEqual([]);
  const verdicts = ({ workloads }) => workloads.map(({ workload, verdict }) => `${workload} ${verdict}`);
  expect(verdicts(again)).toEqual(verdicts(advice));
});
