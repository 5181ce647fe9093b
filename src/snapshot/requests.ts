import { conditionOf } from "../api/core/meta.ts";
import type { Container, ContainerStatus, PodObject, PodSpec } from "../api/core/pod.ts";
import { maxResources, parseResources, type Resources, sumResources } from "../model/resources.ts";

type PodStatus = PodObject["status"];

/** What kube-scheduler reserves for a pod, with `pods: 1` and without zeros. Templates work too. */
export function podRequests(spec: PodSpec, status?: PodStatus): Resources {
  const ofContainers = containerRequests(spec, status);
  const total = sumResources([withPodLevel(ofContainers, spec), parseResources(spec.overhead), { pods: 1 }]);
  const names = Object.keys(total).sort();
  return Object.fromEntries(names.flatMap((name) => (total[name] ? [[name, total[name]]] : [])));
}

function containerRequests(spec: PodSpec, status: PodStatus): Resources {
  const infeasible = conditionOf(status?.conditions, "PodResizePending")?.reason === "Infeasible";
  let sidecars: Resources = {};
  let initPeak: Resources = {};
  for (const container of spec.initContainers ?? []) {
    const isSidecar = container.restartPolicy === "Always";
    const own = requestsOf(container, isSidecar ? status?.initContainerStatuses : undefined, infeasible);
    const running = sumResources([sidecars, own]);
    if (isSidecar) sidecars = running;
    initPeak = maxResources(initPeak, running);
  }
  const main = spec.containers.map((container) => requestsOf(container, status?.containerStatuses, infeasible));
  return maxResources(sumResources([sidecars, ...main]), initPeak);
}

/** During a resize the container holds the larger of what it has and what it wants, unless it can never get that. */
function requestsOf(container: Container, statuses: ContainerStatus[] | undefined, infeasible: boolean): Resources {
  const wanted = parseResources({ ...container.resources?.limits, ...container.resources?.requests });
  const status = statuses?.find(({ name }) => name === container.name);
  if (!status?.resources) return wanted;
  const held = maxResources(parseResources(status.resources.requests), parseResources(status.allocatedResources));
  return infeasible ? held : maxResources(wanted, held);
}

function withPodLevel(ofContainers: Resources, { resources }: PodSpec): Resources {
  if (!resources) return ofContainers;
  const limits = Object.entries(parseResources(resources.limits));
  // A pod-level limit stands in for a request only where no container makes one. Huge pages are never overcommitted.
  const fromLimits = limits.filter(([name]) => name.startsWith("hugepages-") || !(name in ofContainers));
  const podLevel = [...fromLimits, ...Object.entries(parseResources(resources.requests))];
  return {
    ...ofContainers,
    ...Object.fromEntries(podLevel.filter(([name]) => /^(cpu$|memory$|hugepages-)/.test(name))),
  };
}
