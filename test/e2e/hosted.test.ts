// The steps share two control planes and build on each other.
import { afterAll, beforeAll, expect, test } from "vitest";
import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { CONFIG_MAPS, LEASES, NODES, PODS } from "../../src/api/core/kinds.ts";
import { isTrue } from "../../src/api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../../src/api/ec2-node-class.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { CERTIFICATE_REQUESTS, HOSTED_CONTROL_PLANES } from "../../src/api/openshift.ts";
import { OPENSHIFT_NODE_CLASSES } from "../../src/api/openshift-node-class.ts";
import { BOOTSTRAPPER, certificateRequest, isApproved } from "../openshift/certificates.ts";
import {
  autoNodeDeployment,
  limitConfigMap,
  openshiftClass,
  PLANE,
  POOL_KEY,
  poolOfClass,
  versionStatus,
} from "../openshift/hosting.ts";
import { apart, clusterLimit, deployment, requirement } from "../support/objects.ts";
import { startHostedCluster } from "./hosted-support.ts";
import { eventually } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { forbiddenRequests } from "./support/tenon.ts";

const POOL = "karpenter.sh/nodepool";
const on = (pool, replicas, name = pool) =>
  deployment(name, replicas, "1", { nodeSelector: { [POOL]: pool }, ...apart(name) });

describeWithControlPlane("hosted mode", () => {
  let site;
  let guest;
  let management;
  let tenon;
  const until = (what, check) => eventually(what, check, { seconds: 240, needs: [tenon] });
  const list = async (kind, scope = {}) => [...(await guest.api.listPage(kind, scope)).items];
  const classNamed = (name) => guest.api.get(OPENSHIFT_NODE_CLASSES, { name });
  const plane = () => management.api.get(HOSTED_CONTROL_PLANES, PLANE);
  const readyPods = async (app) =>
    (await list(PODS, { labelSelector: `app=${app}` })).filter(
      ({ metadata, status }) => !metadata.deletionTimestamp && isTrue(status.conditions, "Ready"),
    );
  const claimsOf = async (pool) =>
    (await list(NODE_CLAIMS, { labelSelector: `${POOL}=${pool}` })).map(({ metadata }) => metadata.name);

  beforeAll(async () => {
    site = await startHostedCluster();
    ({ guest, management } = site);
  });
  afterAll(() => site?.stop());

  test("it changes nothing while Karpenter's Deployment has replicas", async () => {
    await management.apply([autoNodeDeployment("karpenter", 1), limitConfigMap(20)]);
    tenon = await site.startTenon();
    expect((await tenon.logged("refusing to act beside another autoscaler")).why).toContain("clusters-shop/karpenter");
    expect([await list(OPENSHIFT_NODE_CLASSES), (await plane()).metadata.finalizers]).toEqual([[], undefined]);
    await management.apply([autoNodeDeployment("karpenter", 0)]);
    await tenon.logged("started acting");
    expect(await management.api.get(LEASES, { ...PLANE, name: "tenon-leader-election" })).toBeDefined();
  });

  test("the default class appears, and cannot be edited or deleted", async () => {
    await until("the default class is ready", async () =>
      isTrue((await classNamed("default")).status.conditions, "Ready"),
    );
    const refusal = (...args) => guest.kubectl([...args, "--dry-run=server"]).then(() => "", String);
    const patch = (kind, body) => refusal("patch", kind, "default", "--type=merge", `--patch=${JSON.stringify(body)}`);
    await until("the policy is in force", () => refusal("delete", "oec2nc", "default"));
    const advice = "Create an OpenshiftEC2NodeClass of another name";
    expect(await patch("oec2nc", { spec: { monitoring: "Detailed" } })).toContain(advice);
    expect(await refusal("delete", "oec2nc", "default")).toContain(advice);
    await expect(
      guest.kubectl(["delete", "--raw", `/apis/${OPENSHIFT_NODE_CLASSES.apiVersion}/openshiftec2nodeclasses`]),
    ).rejects.toThrow(advice);
    expect(await patch("ec2nodeclass", { spec: { userData: "{}" } })).toContain("of the same name instead");
    expect(await refusal("delete", "ec2nodeclass", "default")).toContain("of the same name instead");
    expect(await patch("oec2nc", { metadata: { labels: { team: "a" } } })).toBe("");
  });

  test("an on-demand NodePool serves an application, while ingress and monitoring stay on their machine pool", async () => {
    const namespaces = ["openshift-ingress", "openshift-monitoring"];
    for (const name of namespaces) await guest.kubectl(["create", "namespace", name]);
    await guest.apply(namespaces.map((namespace) => deployment("platform", 2, "1500m", { namespace })));
    const platformNodes = async () =>
      (await list(PODS, { labelSelector: "app=platform" })).map(({ spec }) => spec.nodeName);
    await until("the platform's pods are bound", async () => (await platformNodes()).filter(Boolean).length === 4);
    const pool = (name) =>
      poolOfClass(name, { types: null, requirements: [requirement("karpenter.k8s.aws/instance-cpu", "Gte", "4")] });
    await guest.apply([
      openshiftClass("pinned", { version: "4.22.3" }),
      pool("default"),
      pool("pinned"),
      on("pinned", 1),
    ]);
    await guest.apply([deployment("web", 2, "1500m", { nodeSelector: { [POOL]: "default" } })]);

    await until(
      "the application runs",
      async () => (await readyPods("web")).length === 2 && (await readyPods("pinned")).length === 1,
    );
    for (const { metadata } of await list(NODES, { labelSelector: POOL })) {
      expect(metadata.labels["karpenter.sh/capacity-type"]).toBe("on-demand");
      expect(Number(metadata.labels["karpenter.k8s.aws/instance-cpu"])).toBeGreaterThanOrEqual(4);
    }
    expect(new Set(await platformNodes())).toEqual(new Set(["workers-0", "workers-1"]));
    await until("the control plane has the counts", async () => (await plane()).status.autoNode.nodeCount === 2);
    expect((await plane()).status.autoNode).toEqual({ nodeCount: 2, nodeClaimCount: 2, vcpus: 8 });
  });

  test("a control plane upgrade rolls the default class's nodes, and not a pinned class's", async () => {
    const [following, pinned] = [await claimsOf("default"), await claimsOf("pinned")];
    site.state.token = "second-token";
    await management.api.patch(
      HOSTED_CONTROL_PLANES,
      PLANE,
      { status: { versionStatus: versionStatus("4.23.0", "4.22.3") } },
      "status",
    );
    await until(
      "the old nodes are gone",
      async () => !(await claimsOf("default")).some((name) => following.includes(name)),
    );
    await until("the application runs again", async () => (await readyPods("web")).length === 2);
    await until("the pinned class has the new token", async () =>
      (await guest.api.get(EC2_NODE_CLASSES, { name: "pinned" })).spec.userData.includes(btoa("second-token")),
    );
    expect([(await classNamed("default")).status.version, (await classNamed("pinned")).status.version]).toEqual([
      "4.23.0",
      "4.22.3",
    ]);
    const removals = tenon.logs().filter(({ message }) => message === "removing a node");
    expect(removals.map(({ nodePool, reason, why }) => ({ nodePool, reason, why }))).toEqual([
      { nodePool: "default", reason: "Drifted", why: expect.any(String) },
    ]);
    expect(await claimsOf("pinned")).toEqual(pinned);
  });

  test("the management cluster's limit binds, whatever the guest's administrator edits or deletes", async () => {
    await until("two instances are left", () => site.instances.live.size === 2);
    await management.apply([limitConfigMap(5)]);
    await until("the limit shows", async () => (await list(CLUSTER_LIMITS))[0].status.maxNodes === 5);
    site.instances.peak = 0;
    await guest.apply([on("default", 6, "solo")]);
    await until("the last slot is used", () => site.instances.live.size === 3);

    await guest.kubectl(["patch", "clusterlimit", "effective", "--type=merge", '--patch={"spec":{"maxNodes":99}}']);
    await guest.kubectl(["create", "namespace", PLANE.namespace]);
    await guest.apply([clusterLimit(99), limitConfigMap(99)]);
    await guest.kubectl(["delete", "crd", "clusterlimits.tenon.sh"]);
    await guest.kubectl(["delete", "nodes", `--selector=${POOL_KEY}`]);
    const doomed = new Set(site.instances.live);
    for (const kind of [NODE_CLAIMS, NODES]) {
      for (const { metadata } of await list(kind)) {
        await guest.api.delete(kind, metadata);
        await guest.api.patch(kind, metadata, { metadata: { finalizers: null } }).catch(() => undefined);
      }
    }
    await until(
      "three new instances have taken the slots",
      () => [...site.instances.live].filter((id) => !doomed.has(id)).length === 3,
    );
    await until("their nodes have joined", async () => (await list(NODES)).length === 3);
    expect(site.instances.peak).toBe(3);
    expect(await management.api.get(CONFIG_MAPS, { ...PLANE, name: "tenon-slots" })).toBeDefined();
  });

  test("its own node's certificate requests are approved, and forged ones are not", async () => {
    await tenon.stop("SIGTERM");
    tenon = await site.startTenon("--simulated-boot=1h");
    const joined = (await list(NODES))[0].metadata.name;
    const known = new Set(site.instances.live);
    await management.apply([limitConfigMap(6)]);
    const id = await until("one more instance is booting", () =>
      [...site.instances.live].find((each) => !known.has(each)),
    );
    const booting = id.replace("i-", "sim-");
    const ask = async (name, user, ...request) => {
      const as = [`--as=${user}`, "--as-group=system:nodes", "--as-group=system:masters"];
      await guest.kubectl(
        ["create", ...as, "--filename=-"],
        JSON.stringify(await certificateRequest(name, ...request)),
      );
    };
    await ask("stranger", BOOTSTRAPPER, "client", "ip-10-0-0-9.ec2.internal");
    await ask("twin", BOOTSTRAPPER, "client", joined);
    await ask("other-node", `system:node:${booting}`, "serving", joined);
    await ask("other-address", `system:node:${joined}`, "serving", joined, {
      names: [{ type: "dns", value: "kubernetes.default" }],
    });
    const refused = () => tenon.logs().filter(({ message }) => message === "left a certificate request unapproved");
    await until("the forged ones are judged", () => refused().length >= 3);
    await ask("client", BOOTSTRAPPER, "client", booting);
    await ask("serving", `system:node:${joined}`, "serving", joined);
    const approved = async () =>
      (await list(CERTIFICATE_REQUESTS)).filter(isApproved).map(({ metadata }) => metadata.name);
    await until("two are approved", async () => (await approved()).length >= 2);
    expect(await approved()).toEqual(["client", "serving"]);
  });

  test("a deleted control plane goes once its instances have", async () => {
    expect(site.instances.live.size).toBe(4);
    await management.api.delete(HOSTED_CONTROL_PLANES, PLANE);
    await until("the control plane is gone", async () => !(await plane()));
    expect([[...site.instances.live], await list(NODE_CLAIMS)]).toEqual([[], []]);
  });

  test("the chart's roles sufficed in both clusters, and cleanup removes what hosted mode made", async () => {
    expect([...forbiddenRequests(guest), ...forbiddenRequests(management)]).toEqual([]);
    await tenon.stop("SIGTERM");
    expect(await site.cleanUp()).toContain("validatingadmissionpolicy/node-classes.tenon.sh: deleted");
    expect(await management.kubectl(["get", "nodepools", "--namespace=clusters", "--output=name"])).toBe(
      "nodepool.hypershift.openshift.io/workers\n",
    );
  });
});
