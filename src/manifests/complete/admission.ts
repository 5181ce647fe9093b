import type { KubeObject, ResourceList } from "../../api/core/meta.ts";
import type { Container, PodSpec } from "../../api/core/pod.ts";
import { describeObject, LIMIT_RANGES, ofKind, PRIORITY_CLASSES, RUNTIME_CLASSES } from "../kinds.ts";

/** Gives the spec that the API server would store for a pod of `owner`. Never changes its argument. */
export type Admit = (spec: PodSpec, owner: KubeObject) => PodSpec;

const SYSTEM_PRIORITIES = [
  ["system-cluster-critical", 2_000_000_000],
  ["system-node-critical", 2_000_001_000],
] as const;

/** The requests that LimitRanges give to containers that set neither request nor limit, by namespace. */
function defaultRequests(objects: readonly KubeObject[]): Map<string | undefined, ResourceList> {
  const byNamespace = new Map<string | undefined, ResourceList>();
  for (const { metadata, spec } of ofKind(LIMIT_RANGES, objects)) {
    for (const item of spec?.limits ?? []) {
      if (item.type !== "Container") continue;
      const earlier = byNamespace.get(metadata.namespace);
      byNamespace.set(metadata.namespace, {
        ...item.min,
        ...item.max,
        ...item.default,
        ...item.defaultRequest,
        ...earlier,
      });
    }
  }
  return byNamespace;
}

function admitContainer(container: Container, defaults: ResourceList | undefined, hostNetwork = false): Container {
  const { resources, ports } = container;
  if (!defaults && !resources?.limits && !hostNetwork) return container;
  const onHost = hostNetwork && ports?.map((port) => ({ ...port, hostPort: port.hostPort || port.containerPort }));
  return {
    ...container,
    resources: { ...resources, requests: { ...defaults, ...resources?.limits, ...resources?.requests } },
    ...(onHost && { ports: onHost }),
  };
}

/** The defaults and admission plugins of the API server that bear on scheduling. `warnings` gets what it guesses. */
export function createAdmission(objects: readonly KubeObject[], warnings: string[]): Admit {
  const requests = defaultRequests(objects);
  const runtimes = new Map(ofKind(RUNTIME_CLASSES, objects).map((each) => [each.metadata.name, each]));
  const classes = ofKind(PRIORITY_CLASSES, objects);
  const priorities = new Map([...SYSTEM_PRIORITIES, ...classes.map((c) => [c.metadata.name, c.value ?? 0] as const)]);
  const [usual] = classes.filter((each) => each.globalDefault).sort((a, b) => (a.value ?? 0) - (b.value ?? 0));
  const missed = new Set<string>();

  function miss(what: string, owner: KubeObject, guess: string): undefined {
    if (!missed.has(what))
      warnings.push(`${what}, which ${describeObject(owner)} names, is not in the input: ${guess}.`);
    missed.add(what);
  }

  function priorityOf(spec: PodSpec, owner: KubeObject): Partial<PodSpec> | undefined {
    const name = spec.priorityClassName || usual?.metadata.name;
    if (!name || spec.priority !== undefined) return undefined;
    const priority = priorities.get(name) ?? miss(`PriorityClass ${name}`, owner, "its priority is taken as 0");
    return { priorityClassName: name, priority };
  }

  function runtimeOf(spec: PodSpec, owner: KubeObject): Partial<PodSpec> | undefined {
    const name = spec.runtimeClassName;
    if (!name) return undefined;
    const runtime = runtimes.get(name) ?? miss(`RuntimeClass ${name}`, owner, "it is taken to add no overhead");
    return {
      overhead: spec.overhead ?? runtime?.overhead?.podFixed,
      nodeSelector: { ...spec.nodeSelector, ...runtime?.scheduling?.nodeSelector },
      tolerations: [...(spec.tolerations ?? []), ...(runtime?.scheduling?.tolerations ?? [])],
    };
  }

  return (spec, owner) => {
    // A pod that runs keeps the requests that it started with, whatever LimitRange came later.
    const defaults = spec.nodeName && owner.kind === "Pod" ? undefined : requests.get(owner.metadata.namespace);
    const admit = (container: Container): Container => admitContainer(container, defaults, spec.hostNetwork);
    return {
      ...spec,
      containers: spec.containers.map(admit),
      ...(spec.initContainers && { initContainers: spec.initContainers.map(admit) }),
      ...priorityOf(spec, owner),
      ...runtimeOf(spec, owner),
    };
  };
}
