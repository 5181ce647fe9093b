import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { systemClock } from "../../src/runtime/clock.ts";
import { TENON } from "../e2e/support/tenon.ts";
import { nodeClass, nodePool } from "../support/objects.ts";
import { FakeAws, QUEUE } from "./support/fake-aws.ts";

const folder = mkdtempSync(join(tmpdir(), "tenon-"));
afterAll(() => rmSync(folder, { recursive: true }));

let aws: FakeAws;
let env;
beforeEach(async () => {
  aws = new FakeAws(systemClock, "eu-west-1");
  const server = await aws.listen();
  env = { ...server.env, AWS_REGION: "eu-west-1", HOME: folder };
  return server.close;
});

function tenon(args: string, ...items) {
  return new Promise<{ code: number; out: string; err: string }>((done) => {
    const finish = (error, out, err) => done({ code: error?.code ?? 0, out, err });
    const child = execFile(process.execPath, [...TENON, ...args.split(" ")], { env, timeout: 100_000 }, finish);
    child.stdin?.end(JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  });
}

describe("tenon catalog", () => {
  test("lists what its filters leave, with estimates marked", async () => {
    const { out } = await tenon(
      "catalog m5 c6*.*large --arch amd64 --min-memory 8Gi --max-price 0.16 -l instance-hypervisor=nitro --sort price",
    );
    expect(out.split("\n").map((line) => line.split(" ")[0])).toEqual(["TYPE", "m5.large", "c6a.xlarge", ""]);
    expect(out).toMatch(/m5.large +amd64 +2 +8Gi +1.93 +6.7Gi +29 +\$0.0960 +\$70 +~\$0.0384/);
    expect(aws.calls).toEqual([]);
  });

  test("refuses a misspelt label", async () => {
    expect(await tenon("catalog -l instance-famly=m5")).toMatchObject({
      code: 2,
      err: expect.stringContaining("mean instance-family?"),
    });
  });

  test("refresh saves a region's real zones and prices for --catalog", async () => {
    const saved = await tenon("catalog refresh");
    expect(saved).toMatchObject({ code: 0, err: "" });
    writeFileSync(join(folder, "eu.json"), saved.out);
    const { region, instanceTypes } = JSON.parse(
      (await tenon(`catalog g5.xlarge -o json --catalog ${folder}/eu.json`)).out,
    );
    expect(region).toBe("eu-west-1");
    expect(instanceTypes[0].offerings).toEqual([
      { zone: "eu-west-1a", capacityType: "on-demand", pricePerHour: 1.1066, priceIsEstimate: false },
      { zone: "eu-west-1a", capacityType: "spot", pricePerHour: 0.2515, priceIsEstimate: false },
    ]);
  });

  test("refresh prints no catalog where prices cannot be had", async () => {
    aws.refuse = (action) => (action === "pricing:GetProducts" ? "AccessDeniedException" : undefined);
    expect(await tenon("catalog refresh")).toMatchObject({
      code: 1,
      out: "",
      err: expect.stringContaining("on-demand prices of eu-west-1"),
    });
  });
});

describe("tenon render", () => {
  const pool = nodePool({ labels: { team: "web" }, template: { taints: [{ key: "web", effect: "NoSchedule" }] } });

  test("prints a pool's user data and requests, offline", async () => {
    const { out } = await tenon(
      "render -f - -o json --cluster-name shop --instance-type m5.xlarge",
      pool,
      nodeClass({ userData: "#!/bin/sh\nmine" }),
    );
    const { userData, createLaunchTemplates, createFleet } = JSON.parse(out);
    expect(userData).toMatch(/mine[\s\S]*name: shop[\s\S]*key: web[\s\S]*team=web/);
    expect(Buffer.from(createLaunchTemplates[0].LaunchTemplateData.UserData, "base64").toString()).toBe(userData);
    expect(createFleet.LaunchTemplateConfigs[0].Overrides[0]).toMatchObject({
      InstanceType: "m5.xlarge",
      SubnetId: "<subnet in us-east-1a>",
    });
    expect(aws.calls).toEqual([]);
  });

  test("asks which pool is meant", async () => {
    expect(await tenon("render -f -", pool, nodePool({ name: "batch" }))).toMatchObject({
      code: 2,
      err: expect.stringContaining("batch, default"),
    });
  });
});

describe("tenon doctor", () => {
  const doctor = (queue, ...items) => tenon(`doctor -f - --cluster-name shop --interruption-queue ${queue}`, ...items);

  test("passes a sound set-up, and changes nothing", async () => {
    const { code, out } = await doctor(QUEUE, nodeClass());
    expect({ code, statuses: out.match(/^\w+/gm) }).toEqual({ code: 0, statuses: ["ok", "ok", "ok", "ok"] });
    expect(aws.calls.filter(({ action, request }) => !/:(Describe|Get|List)/.test(action) && !request.DryRun)).toEqual(
      [],
    );
  });

  test("says what to fix for a permission, a selector and the queue", async () => {
    aws.refuse = (action) =>
      ["ec2:RunInstances", "ec2:DescribeInstances"].includes(action) ? "UnauthorizedOperation" : undefined;
    const { code, out } = await doctor(
      "other",
      nodeClass(),
      nodeClass({ subnetSelectorTerms: [{ id: "subnet-9" }] }, "lost"),
    );
    expect(code).toBe(1);
    expect(out).toMatch(/failed +permissions: ec2:DescribeInstances.*\n +Attach the ControllerPolicy/);
    expect(out).toMatch(/failed +interruption queue: .*QueueDoesNotExist.*\n +Deploy/);
    expect(out).toMatch(/failed +EC2NodeClass\/default: ec2:RunInstances/);
    expect(out).toMatch(/failed +EC2NodeClass\/lost: .*subnet-9.*\n +Tag the subnets/);
  });

  test("stops at credentials that AWS refuses", async () => {
    aws.refuse = () => "AuthFailure";
    expect(await doctor(QUEUE, nodeClass())).toMatchObject({
      code: 1,
      out: expect.stringMatching(/^failed +credentials: .*\n.*Pod Identity.*\n$/),
    });
  });
});
