import "reflect-metadata";
import { BasicConstraintsExtension, SubjectAlternativeNameExtension } from "@peculiar/x509";
import { describe, expect, test } from "vitest";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { CERTIFICATE_REQUESTS } from "../../src/api/openshift.ts";
import { readRequest } from "../../src/openshift/certificates/request.ts";
import { allRunning } from "../control/support.ts";
import { deployment } from "../support/objects.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import { certificateRequest, isApproved } from "./certificates.ts";
import { machinePool, poolOfClass } from "./hosting.ts";
import { hosted } from "./support.ts";

const dns = (value) => ({ type: "dns", value });

describe("a request by itself", () => {
  test("a kubelet's is read", async () => {
    const read = readRequest(await certificateRequest("csr", "serving", "a"));
    expect(read).toEqual({ purpose: "serving", nodeName: "a", addresses: ["a", "127.0.0.1"] });
  });

  test.each([
    ["client", { subject: "O=system:masters, CN=system:node:a" }, "subject"],
    ["client", { subject: "O=system:nodes, O=system:masters, CN=system:node:a" }, "subject"],
    ["client", { subject: "O=system:nodes, CN=system:node:a, CN=system:node:b" }, "subject"],
    ["client", { subject: "O=system:nodes, CN=a" }, "subject"],
    ["client", { names: [dns("a")] }, "no addresses"],
    ["client", { usages: ["client auth", "server auth"] }, "usages"],
    ["client", { username: "alice" }, "kubelet"],
    ["client", { request: btoa("nonsense") }, "kubelet"],
    ["serving", { username: "system:node:b" }, "not made by the node"],
    ["serving", { groups: ["system:authenticated"] }, "not made by the node"],
    ["serving", { names: [] }, "no address"],
    ["serving", { names: [dns("a"), { type: "email", value: "a@example.com" }] }, "kubelet"],
    ["serving", { more: [new BasicConstraintsExtension(true)] }, "kubelet"],
    ["serving", { more: [new SubjectAlternativeNameExtension([dns("kubernetes")])] }, "kubelet"],
  ])("bad %s request %#", async (purpose, options, why) => {
    expect(readRequest(await certificateRequest("csr", purpose, "a", options))).toContain(why);
  });

  test("two requests in one are refused", async () => {
    const [first, second] = await Promise.all(["b", "a"].map((name) => certificateRequest("csr", "client", name)));
    first.spec.request = btoa(atob(first.spec.request) + atob(second.spec.request));
    expect(readRequest(first)).toContain("kubelet");
  });
});

describe("against the instance", () => {
  async function booting() {
    const pod = deployment("web", 1, "1", { nodeSelector: { "karpenter.sh/nodepool": "default" } });
    const options = { behaviour: { bootMillis: 5 * MINUTE }, managed: [machinePool("workers", 1)] };
    const { world, tenon } = await hosted([poolOfClass("default"), pod], options);
    await world.until(() => world.claims()[0]?.status?.providerID);
    let made = 0;
    const ask = async (...given) => {
      const name = `csr-${++made}`;
      await world.api.create(CERTIFICATE_REQUESTS, await certificateRequest(name, ...given));
      await world.advance(20 * SECOND);
      return isApproved(world.api.store.get(CERTIFICATE_REQUESTS, { name }));
    };
    return { world, tenon, ask, name: world.instances()[0].addresses[0] };
  }

  test("a node gets to join once, and to serve under its own addresses", async () => {
    const { world, ask, name } = await booting();
    expect([await ask("client", name), await ask("serving", name)]).toEqual([true, true]);
    await world.until(allRunning(world));
    expect([await ask("client", name), await ask("serving", name)]).toEqual([false, true]);
    expect(await ask("serving", name, { names: [dns(name), dns("kubernetes.default")] })).toBe(false);
    expect(await ask("serving", name, { names: [{ type: "ip", value: "10.0.0.1" }] })).toBe(false);
  });

  test("the requests of strangers and of machine pools are neither approved nor denied", async () => {
    const { world, ask } = await booting();
    for (const name of ["stranger", "workers-0"]) for (const purpose of ["client", "serving"]) await ask(purpose, name);
    await world.advance(20 * MINUTE);
    expect(world.all(CERTIFICATE_REQUESTS).map(({ status }) => status)).toEqual(Array(4).fill(undefined));
  });

  test("a NodeClaim that names somebody else's instance vouches for nothing", async () => {
    const { world, ask } = await booting();
    const providerID = world.nodes()[0].spec.providerID;
    await world.api.patch(NODE_CLAIMS, world.claims()[0].metadata, { status: { providerID } }, "status");
    expect(await ask("serving", "workers-0")).toBe(false);
  });

  test("a request that is ahead of its NodeClaim's provider ID is approved once that shows", async () => {
    const { world, tenon, ask, name } = await booting();
    await tenon.stop();
    await world.api.patch(NODE_CLAIMS, world.claims()[0].metadata, { status: { providerID: null } }, "status");
    tenon.setFaults({ inject: (call) => (call.method === "launch" ? "Error" : undefined) });
    tenon.restart();
    expect(await ask("client", name)).toBe(false);
    tenon.setFaults();
    await world.until(() => isApproved(world.all(CERTIFICATE_REQUESTS)[0]), 2 * MINUTE);
  });
});
