import { pick, randomInteger, seededRandom } from "../../src/runtime/random.ts";
import { apart, daemonSet, deployment, nodeClass, nodePool, requirement, spread, ZONE } from "../support/objects.ts";

/** Consolidation is off, so that a test sees what provisioning alone does. */
export function generalPool(options = {}) {
  const requirements = [
    requirement("kubernetes.io/arch", "In", "amd64"),
    requirement("karpenter.k8s.aws/instance-category", "In", "c", "m", "r"),
    requirement("karpenter.k8s.aws/instance-generation", "Gt", "4"),
  ];
  const pool = nodePool({ types: null, requirements, disruption: { consolidateAfter: "Never" }, ...options });
  return [nodeClass(), pool, daemonSet("network", "100m", { tolerations: [{ operator: "Exists" }] })];
}

/** Deployments of mixed sizes with this many pods in all, some spread over zones and some kept apart. */
export function services(total, prefix = "service") {
  const random = seededRandom(prefix);
  const deployments = [];
  for (let left = total; left > 0; ) {
    const name = `${prefix}-${deployments.length}`;
    const replicas = Math.min(left, randomInteger(random, 1, 12));
    const millicores = pick(random, [100, 250, 500, 1000, 2000]);
    const requests = { cpu: `${millicores}m`, memory: `${millicores * pick(random, [1, 2, 4, 8])}Mi` };
    const rule = pick(random, [{}, {}, spread(name, ZONE), replicas <= 6 ? apart(name) : {}]);
    deployments.push(deployment(name, replicas, requests, rule));
    left -= replicas;
  }
  return deployments;
}
