// Objects that the schemas, our CRDs and Karpenter's CRDs are all asked about.
import { clusterLimit, nodeClaim, nodeClass, nodePool, requirement, times } from "../support/objects.ts";

const pool = (options) => nodePool(options);
const poolWith = (...requirements) => nodePool({ requirements });
const budgets = (...list) => nodePool({ disruption: { consolidateAfter: "1m", budgets: list } });
const images = (...amiSelectorTerms) => nodeClass({ amiSelectorTerms });
const custom = (...amiSelectorTerms) => nodeClass({ amiFamily: "Custom", amiSelectorTerms });
const disk = (ebs) => nodeClass({ blockDeviceMappings: [{ deviceName: "/dev/xvda", ebs }] });
const root = { rootVolume: true, ebs: { volumeSize: "1Gi" } };
const nic = (networkCardIndex, deviceIndex, interfaceType) => ({ networkCardIndex, deviceIndex, interfaceType });
const nics = (...networkInterfaces) => nodeClass({ networkInterfaces });
const primary = nic(0, 0, "interface");
const taint = (given) => nodePool({ template: { taints: [{ key: "team", effect: "NoSchedule", ...given }] } });
const overlay = (spec) => ({
  apiVersion: "karpenter.sh/v1alpha1",
  kind: "NodeOverlay",
  metadata: { name: "default" },
  spec: { requirements: [], ...spec },
});

export const VALID = {
  "a plain pool": pool(),
  "a pool with everything": pool({
    weight: 100,
    limits: { cpu: 1000, memory: "4Ti", nodes: "50" },
    labels: { "example.com/team": "a", "karpenter.sh/capacity-type": "spot", empty: "" },
    template: { expireAfter: "Never", terminationGracePeriod: "1h30m" },
    disruption: { consolidationPolicy: "Balanced", consolidateAfter: "Never" },
  }),
  "comparisons and minValues": poolWith(requirement("karpenter.k8s.aws/instance-cpu", "Gte", "4"), {
    ...requirement("karpenter.k8s.aws/instance-family", "Exists"),
    minValues: 50,
  }),
  "a static pool with a node limit": pool({ replicas: 0, limits: { nodes: 3 } }),
  "scheduled budgets": budgets(
    { nodes: "0", schedule: "0 9 * * mon-fri", duration: "8h30m", reasons: ["Drifted", "Empty"] },
    { nodes: "100%", schedule: "@daily", duration: "10m0s" },
  ),
  "a taint with a value": taint({ value: "batch" }),
  "a claim that names its pool": nodeClaim("default", "m5.large", {
    requirements: [requirement("karpenter.sh/nodepool", "In", "a")],
    resources: { requests: { cpu: "1500m" } },
  }),
  "a plain class": nodeClass(),
  "a class with an instance profile": nodeClass({ role: undefined, instanceProfile: "nodes" }),
  "a custom family with an alias": custom({ alias: "bottlerocket@v1.2.3" }),
  "images by id, name and parameter": custom({ id: "ami-0a" }, { name: "x", owner: "self" }, { ssmParameter: "/a" }),
  "the largest disk": disk({ volumeSize: "59000Gi", volumeType: "gp3", iops: 3000 }),
  "a disk from a snapshot": disk({ snapshotID: "snap-1", volumeInitializationRate: 300 }),
  "EFA interfaces": nics(primary, nic(0, 1, "efa-only"), nic(1, 0, "efa-only")),
  "any kubelet field": nodeClass({ kubelet: { maxPods: 20, kubeReserved: { cpu: "1" }, podPidsLimit: 4096 } }),
  "reservations and a placement group": nodeClass({
    capacityReservationSelectorTerms: [{ id: "cr-0a" }, { tags: { a: "b" }, ownerID: "123456789012" }],
    placementGroupSelector: { name: "close" },
  }),
  "a mixed subnet term beside a plain one": nodeClass({
    subnetSelectorTerms: [{ id: "subnet-0a", tags: { a: "b" } }, { id: "subnet-0b" }],
  }),
  "an overlay with a discount": overlay({
    priceAdjustment: "-100%",
    capacity: { "example.com/fuse": 1 },
    weight: 10_000,
  }),
  "an overlay with a price": overlay({ price: "0.25" }),
};

export const INVALID = {
  "a misspelt field": pool({ wieght: 1 }),
  "weight 0": pool({ weight: 0 }),
  "weight 101": pool({ weight: 101 }),
  "negative replicas": pool({ replicas: -1 }),
  "replicas with a weight": pool({ replicas: 1, weight: 1 }),
  "replicas with a cpu limit": pool({ replicas: 1, limits: { cpu: 1, nodes: 1 } }),
  "a limit in GB": pool({ limits: { memory: "64GB" } }),
  "expiry in days": pool({ template: { expireAfter: "30d" } }),
  "a grace period of Never": pool({ template: { terminationGracePeriod: "Never" } }),
  "no node class": pool({ template: { nodeClassRef: undefined } }),
  "a version in the class's group": pool({ template: { nodeClassRef: { group: "a/v1", kind: "K", name: "n" } } }),
  "In without values": poolWith({ key: "a", operator: "In", values: [] }),
  "Gt with two values": poolWith(requirement("a", "Gt", "1", "2")),
  "Lt with a negative value": poolWith(requirement("a", "Lt", "-1")),
  "Gte with a word": poolWith(requirement("a", "Gte", "four")),
  "an unknown operator": poolWith(requirement("a", "Equals", "1")),
  "minValues above the values": poolWith({ ...requirement("a", "In", "x"), minValues: 2 }),
  "too many requirements": poolWith(...times(101, () => requirement("a", "Exists"))),
  "a requirement on the hostname": poolWith(requirement("kubernetes.io/hostname", "Exists")),
  "a requirement on the pool": poolWith(requirement("karpenter.sh/nodepool", "Exists")),
  "an unknown AWS label": poolWith(requirement("karpenter.k8s.aws/instance-cpus", "Exists")),
  "a key with a space": poolWith(requirement("a b", "Exists")),
  "a label of karpenter.sh": pool({ labels: { "x.karpenter.sh/mine": "a" } }),
  "a label value with a space": pool({ labels: { a: "b c" } }),
  "a taint without an effect": taint({ effect: undefined }),
  "a taint with an empty value": taint({ value: "" }),
  "an old consolidation policy": pool({
    disruption: { consolidateAfter: "0s", consolidationPolicy: "WhenUnderutilized" },
  }),
  "a budget of 101%": budgets({ nodes: "101%" }),
  "a budget as a number": budgets({ nodes: 1 }),
  "a schedule without a duration": budgets({ nodes: "1", schedule: "@daily" }),
  "a schedule of four fields": budgets({ nodes: "1", schedule: "0 9 * *", duration: "1h" }),
  "a budget's duration in seconds": budgets({ nodes: "1", schedule: "@daily", duration: "30s" }),
  "a reason twice": budgets({ nodes: "1", reasons: ["Empty", "Empty"] }),
  "a claim without requirements": nodeClaim("default", "m5.large", { requirements: undefined }),
  "role and instance profile": nodeClass({ instanceProfile: "nodes" }),
  "neither role nor instance profile": nodeClass({ role: undefined }),
  "an empty role": nodeClass({ role: "" }),
  "no image at all": nodeClass({ amiSelectorTerms: undefined }),
  "a custom family without images": nodeClass({ amiFamily: "Custom", amiSelectorTerms: undefined }),
  "an image id without a family": images({ id: "ami-0a" }),
  "an alias of another family": nodeClass({ amiFamily: "AL2" }),
  "an unknown alias": images({ alias: "ubuntu@latest" }),
  "an alias without a version": images({ alias: "al2023" }),
  "a pinned Windows alias": images({ alias: "windows2022@v1" }),
  "an alias beside another term": custom({ alias: "al2@latest" }, { id: "ami-0a" }),
  "an image id with a name": custom({ id: "ami-0a", name: "x" }),
  "no subnet terms": nodeClass({ subnetSelectorTerms: [] }),
  "an empty subnet term": nodeClass({ subnetSelectorTerms: [{}] }),
  "a subnet id with tags": nodeClass({ subnetSelectorTerms: [{ id: "subnet-0a", tags: { a: "b" } }] }),
  "an empty tag value": nodeClass({ subnetSelectorTerms: [{ tags: { a: "" } }] }),
  "a group's name with tags": nodeClass({ securityGroupSelectorTerms: [{ name: "a", tags: { a: "b" } }] }),
  "a short account ID": nodeClass({ capacityReservationSelectorTerms: [{ tags: { a: "b" }, ownerID: "1" }] }),
  "a placement group by both": nodeClass({ placementGroupSelector: { name: "a", id: "pg-0a" } }),
  "an ownership tag": nodeClass({ tags: { "karpenter.sh/nodeclaim": "a" } }),
  "the cluster's tag": nodeClass({ tags: { "kubernetes.io/cluster/a": "owned" } }),
  "a disk without a size": disk({ volumeType: "gp3" }),
  "a disk that is too large": disk({ volumeSize: "59001Gi" }),
  "a disk in Mi": disk({ volumeSize: "500Mi" }),
  "an initialization rate without a snapshot": disk({ volumeSize: "1Gi", volumeInitializationRate: 100 }),
  "two root volumes": nodeClass({ blockDeviceMappings: [root, root] }),
  "no primary interface": nics(nic(0, 1, "interface")),
  "an interface twice": nics(primary, primary),
  "two EFA interfaces on a card": nics(primary, nic(1, 0, "efa-only"), nic(1, 1, "efa-only")),
  "empty connection tracking": nodeClass({ connectionTracking: {} }),
  "a hop limit of 65": nodeClass({ metadataOptions: { httpPutResponseHopLimit: 65 } }),
  "price and adjustment": overlay({ price: "1", priceAdjustment: "+1" }),
  "a discount above 100%": overlay({ priceAdjustment: "-101%" }),
  "an adjustment without a sign": overlay({ priceAdjustment: "10%" }),
  "an overlay of cpu": overlay({ capacity: { cpu: 1 } }),
  "an overlay with an empty NotIn": overlay({ requirements: [{ key: "a", operator: "NotIn", values: [] }] }),
};

/** Karpenter's CRDs refuse these. */
export const VALID_ONLY_HERE = {
  "a family without image terms": nodeClass({ amiFamily: "AL2023", amiSelectorTerms: undefined }),
  "disruption without consolidateAfter": pool({ disruption: { consolidationPolicy: "WhenEmpty" } }),
  "a cluster limit": clusterLimit(5, { replacementSlots: 1, resources: { cpu: "4000" } }),
};

export const INVALID_LIMITS = {
  "a negative limit": clusterLimit(-1),
  "a fractional limit": clusterLimit(1.5),
  "a misspelt limit": clusterLimit(undefined, { maxNode: 5 }),
  "a limit on a misspelt resource": clusterLimit(5, { resources: { cpus: 1 } }),
};
