import { provision } from "../../src/decide/provision.ts";
import { nodeClass, requirement, ZONE } from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";

export const CPUS = "karpenter.k8s.aws/instance-cpu";
export const FAMILY = "karpenter.k8s.aws/instance-family";
export const POOL = "karpenter.sh/nodepool";

export const inZones = (...zones) => [requirement(ZONE, "In", ...zones)];
const termOf = (term) => ({ matchExpressions: [term].flat() });
export const needsNode = (...terms) => ({
  affinity: {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms.map(termOf) } },
  },
});
/** The first term weighs the most. */
export const likesNode = (...terms) => ({
  affinity: {
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: terms.map((term, at) => ({
        weight: 100 - at,
        preference: termOf(term),
      })),
    },
  },
});
const podTerm = (app, topologyKey, rest) => ({ topologyKey, labelSelector: { matchLabels: { app } }, ...rest });
const required =
  (kind) =>
  (app, topologyKey, rest = {}) => ({
    affinity: { [kind]: { requiredDuringSchedulingIgnoredDuringExecution: [podTerm(app, topologyKey, rest)] } },
  });
const preferred = (kind) => (app, topologyKey) => ({
  affinity: {
    [kind]: {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm: podTerm(app, topologyKey, {}) }],
    },
  },
});
export const near = required("podAffinity");
export const awayFrom = required("podAntiAffinity");
export const likesNear = preferred("podAffinity");
export const likesAwayFrom = preferred("podAntiAffinity");
/** Joins pod specs, and their affinities too. */
export const all = (...specs) =>
  Object.assign({}, ...specs, { affinity: Object.assign({}, ...specs.map((s) => s.affinity)) });

export function onPort(hostPort, rest = {}) {
  const ports = [{ containerPort: hostPort, hostPort, ...rest }];
  return { containers: [{ name: "app", image: "pause", resources: { requests: { cpu: "100m" } }, ports }] };
}

/** A bound EBS volume that any of the terms can reach, and its claim. */
export function volume(name, ...terms) {
  const nodeAffinity = terms.length > 0 ? { required: { nodeSelectorTerms: terms.map(termOf) } } : undefined;
  const annotations = { "pv.kubernetes.io/bind-completed": "yes" };
  return [
    {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name },
      spec: { csi: { driver: "ebs.csi.aws.com", volumeHandle: name }, nodeAffinity },
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name, namespace: "default", annotations },
      spec: { volumeName: name },
      status: { phase: "Bound" },
    },
  ];
}
export const mounts = (...claims) => ({
  volumes: claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
});
export const attachLimit = (name, count) => ({
  apiVersion: "storage.k8s.io/v1",
  kind: "CSINode",
  metadata: { name },
  spec: { drivers: [{ name: "ebs.csi.aws.com", nodeID: name, allocatable: { count } }] },
});

export function reserving(instanceType, availabilityZone, availableInstanceCount) {
  const reservation = { id: "cr-1", instanceType, availabilityZone, availableInstanceCount, ownerID: "1" };
  return {
    ...nodeClass({ capacityReservationSelectorTerms: [{ id: "cr-1" }] }),
    status: { capacityReservations: [{ ...reservation, instanceMatchCriteria: "targeted", state: "active" }] },
  };
}

/** What a scenario may expect of a schedule. Lists are sorted. */
export function outline({ launches, placements, unschedulable, relaxations }) {
  const podsIn = (zone) => launches.filter((l) => l.offering.zone.endsWith(zone)).flatMap((l) => l.pods).length;
  return {
    launches: launches.length,
    types: launches.map((launch) => launch.instanceType.name).sort(),
    zones: launches.map((launch) => launch.offering.zone).sort(),
    pools: launches.map((launch) => launch.nodePool).sort(),
    capacity: launches.map((launch) => launch.offering.capacityType).sort(),
    podsPerNode: launches.map((launch) => launch.pods.length).sort((a, b) => a - b),
    podsPerZone: ["a", "b", "c"].map(podsIn),
    placedOn: placements.map(({ node }) => node).sort(),
    unplaced: unschedulable.map(({ pod }) => pod.name),
    reasons: [...new Set(unschedulable.map(({ reason }) => reason))],
    dropped: relaxations.flatMap(({ dropped }) => dropped).sort(),
  };
}

export const planFor = (objects, settings = {}) => provision(snapshotOf(objects, settings));
