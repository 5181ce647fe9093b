import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { load, YAML11_SCHEMA } from "js-yaml";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { nodeClassProblems } from "../../src/cloud/aws/problems.ts";
import { mediaTypeOf, partsOf } from "../../src/cloud/aws/user-data/mime.ts";
import { renderUserData } from "../../src/cloud/aws/user-data/render.ts";
import { nodeClass } from "../support/objects.ts";

const CLUSTER = { name: "shop", endpoint: "https://api.test", caBundle: "Q0E=", serviceCidr: "10.100.0.0/16" };
const NODE = {
  labels: {
    team: "no",
    "karpenter.sh/nodepool": "web",
    "node-restriction.kubernetes.io/tier": "a",
    "karpenter.k8s.aws/instance-size": "large",
  },
  taints: [{ key: "gpu", value: "on", effect: "NoSchedule" }],
  capacityType: "spot",
  maxPods: 29,
};
const LABELS = "karpenter.sh/capacity-type=spot,karpenter.sh/do-not-sync-taints=true,karpenter.sh/nodepool=web,team=no";
const FLAGS = `--node-labels="${LABELS}" --register-with-taints="gpu=on:NoSchedule,karpenter.sh/unregistered:NoExecute" --max-pods=29`;
const NODE_CONFIG = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {}\n";
const render = (amiFamily, spec = {}, node = {}, cluster = {}) =>
  renderUserData({ amiFamily, ...spec }, { ...CLUSTER, ...cluster }, { ...NODE, ...node });
const mime = (...parts) =>
  `MIME-Version: 1.0\nContent-Type: multipart/mixed;\n boundary=B\n\n${parts.map(([type, body]) => `--B\nContent-Type: ${type}\n\n${body}\n`).join("")}--B--\n`;

describe("AL2023", () => {
  test("gets a NodeConfig with the cluster, the kubelet's settings, taints and the labels that a kubelet may set", () => {
    const spec = { kubelet: { kubeReserved: { cpu: 1 }, serializeImagePulls: false }, instanceStorePolicy: "RAID0" };
    const [part] = partsOf(render("AL2023", spec, {}, { dnsAddress: "10.100.0.10" }));
    expect(load(part!.body, { schema: YAML11_SCHEMA }).spec).toEqual({
      cluster: {
        name: "shop",
        apiServerEndpoint: "https://api.test",
        certificateAuthority: "Q0E=",
        cidr: "10.100.0.0/16",
      },
      instance: { localStorage: { strategy: "RAID0" } },
      kubelet: {
        flags: [`--node-labels="${LABELS}"`],
        config: {
          clusterDNS: ["10.100.0.10"],
          kubeReserved: { cpu: "1" },
          maxPods: 29,
          serializeImagePulls: false,
          registerWithTaints: [...NODE.taints, { key: "karpenter.sh/unregistered", effect: "NoExecute" }],
        },
      },
    });
  });

  test.each([
    ["a script", "#!/bin/bash\r\necho a: b\r\n", ["text/x-shellscript"]],
    ["cloud-config", "#cloud-config\npackages: [jq]\n", ["text/cloud-config"]],
    ["a NodeConfig", `# mine\n${NODE_CONFIG}`, ["application/node.eks.aws"]],
    ["a script that writes a NodeConfig", `#!/bin/sh\ncat <<E\n${NODE_CONFIG}E\n`, ["text/x-shellscript"]],
    ["one MIME part", "Content-Type: text/cloud-boothook\n\necho hi\n", ["text/cloud-boothook"]],
    [
      "MIME",
      mime(["text/x-shellscript", "#!/bin/sh"], ["text/cloud-config", "a: 1"]),
      ["text/x-shellscript", "text/cloud-config"],
    ],
    [
      "MIME that is not closed",
      mime(["text/x-shellscript", "#!/bin/sh"]).replace("--B--", "--B"),
      ["text/x-shellscript"],
    ],
  ])("puts %s of the user's before its own part", (_story, userData, types) => {
    const text = render("AL2023", { userData });
    expect(partsOf(text).map(mediaTypeOf)).toEqual([...types, "application/node.eks.aws"]);
    expect(text).not.toContain("\r");
  });

  test("keeps a script whole that holds the usual boundary, or text beyond ASCII", () => {
    const script = "#!/bin/sh\ncat <<E\n--//\n--//--\nE\n";
    expect(partsOf(render("AL2023", { userData: script }))[0]!.body).toBe(script);
    const [part] = partsOf(render("AL2023", { userData: "#!/bin/sh\necho größe" }));
    expect(Buffer.from(part!.body, "base64").toString()).toBe("#!/bin/sh\necho größe");
  });
});

describe("AL2", () => {
  /** The arguments that a real shell hands to bootstrap.sh. */
  function bootstrapArguments(text) {
    const script = partsOf(text).at(-1)!.body.replace("set -ex", "").replace("/etc/eks/bootstrap.sh", "printf '%s\\0'");
    return execFileSync("sh", ["-c", script], { encoding: "utf8" }).split("\0").slice(0, -1);
  }

  test("runs bootstrap.sh", () => {
    const kubelet = { clusterDNS: ["fd00::a"], evictionHard: { "memory.available": "5%" } };
    expect(bootstrapArguments(render("AL2", { kubelet, instanceStorePolicy: "RAID0" }))).toEqual([
      ...["shop", "--apiserver-endpoint", "https://api.test", "--b64-cluster-ca", "Q0E=", "--ip-family", "ipv6"],
      ...["--dns-cluster-ip", "fd00::a", "--use-max-pods", "false"],
      ...["--kubelet-extra-args", `${FLAGS} --eviction-hard="memory.available<5%"`, "--local-disks", "raid0"],
    ]);
  });

  test("hands over a name with quotes and a dollar sign as text", () => {
    const name = `it's "$HOME"`;
    expect(bootstrapArguments(render("AL2", {}, {}, { name }))[0]).toBe(name);
  });
});

describe("Bottlerocket", () => {
  test("merges the user's TOML, and wins where the node's identity is at stake", () => {
    const userData = `[settings.kubernetes]\ncluster-name = "other"\nkube-api-qps = 30\nnode-labels = { mine = "x", team = "y" }\n[settings.kernel]\nratio = 1.0`;
    const text = render("Bottlerocket", {
      userData,
      kubelet: { imageGCHighThresholdPercent: 80 },
      instanceStorePolicy: "RAID0",
    });
    expect(text).toContain("ratio = 1.0\n");
    expect(text).toContain("max-pods = 29\n");
    expect(parse(text).settings).toMatchObject({
      kubernetes: {
        "cluster-name": "shop",
        "kube-api-qps": 30,
        "image-gc-high-threshold-percent": "80",
        "node-labels": { mine: "x", team: "no" },
        "node-taints": { gpu: ["on:NoSchedule"], "karpenter.sh/unregistered": [":NoExecute"] },
      },
      "bootstrap-commands": { "000-mount-instance-storage": { essential: true } },
    });
  });

  test("keeps any label value as text", () => {
    const kept = (team) =>
      parse(render("Bottlerocket", {}, { labels: { team } })).settings.kubernetes["node-labels"].team === team;
    fc.assert(fc.property(fc.string(), kept), { seed: 1 });
  });
});

test("Windows runs the user's PowerShell, with or without tags, and then joins", () => {
  const expected = `<powershell>\nGet-Date\n& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1" -EKSClusterName 'it''s' -APIServerEndpoint 'https://api.test' -Base64ClusterCA 'Q0E=' -KubeletExtraArgs '${FLAGS}'\n</powershell>\n`;
  for (const userData of ["Get-Date\n", "<powershell>\nGet-Date\n</powershell>\n"]) {
    expect(render("Windows2022", { userData }, {}, { name: "it's" })).toBe(expected);
  }
});

test("Custom passes user data on untouched", () => {
  expect(render("Custom", { userData: "anything\r\n" })).toBe("anything\r\n");
});

test.each(["AL2023", "AL2", "Windows2022"])("%s refuses a label that would end the kubelet's flag", (family) => {
  expect(() => render(family, {}, { labels: { team: 'a" --v=9' } })).toThrow(/--node-labels/);
});

describe("a class's problems", () => {
  const on = (alias, spec) => ({ amiSelectorTerms: [{ alias: `${alias}@latest` }], ...spec });
  const lines = (spec) =>
    nodeClassProblems(nodeClass(spec)).map((p) => `${p.severity} ${p.path.join(".")}: ${p.message}`);
  const disks = (...all) => ({
    blockDeviceMappings: all.map((ebs) => ({ deviceName: "/dev/a", ebs: { volumeSize: "9Gi", ...ebs } })),
  });

  test("are none for a plain class, nor for any kubelet field on AL2023", () => {
    expect(lines({ kubelet: { serializeImagePulls: false, clusterDNS: ["10.0.0.1", "10.0.0.2"] } })).toEqual([]);
  });

  test.each([
    [
      on("bottlerocket", { userData: "#!/bin/bash\n" }),
      /^error spec.userData: is a shell script, but Bottlerocket takes TOML/,
    ],
    [on("bottlerocket", { userData: "a = 1\nb = " }), /TOML.*line 2/],
    [on("bottlerocket", { userData: "settings = 1" }), /TOML table at settings/],
    [{ userData: "# mine\n[settings.kubernetes]\n" }, /is TOML, but Amazon Linux/],
    [{ userData: "runcmd:\n- ls\n" }, /#cloud-config/],
    [{ userData: `${NODE_CONFIG}a: [` }, /not valid YAML/],
    [{ userData: "MIME-Version: 1.0\nContent-Type: multipart/mixed\n\n" }, /no boundary/],
    [{ userData: mime(["text/x-shellscript", "#!/bin/sh"]).replace("shellscript\n\n", "shellscript\n") }, /empty line/],
    [{ userData: `#!/bin/sh\n${"#".repeat(15_000)}` }, /comes to 17\d{3} bytes/],
    [on("al2", { userData: NODE_CONFIG }), /AL2 does not/],
    [on("windows2022", { userData: "#!/bin/sh" }), /Windows takes PowerShell/],
    [on("windows2022", { userData: "<powershell>a</powershell><persist>true</persist>" }), /one PowerShell script/],
    [{ kubelet: { kubeReserved: { cpu: "-1" } } }, /kubelet.kubeReserved.cpu: must be a quantity/],
    [{ kubelet: { evictionHard: { memory: "1Gi" } } }, /kubelet.evictionHard/],
    [{ kubelet: { evictionSoft: { "memory.available": "5%" } } }, /same signal in evictionSoftGracePeriod/],
    [{ kubelet: { imageGCHighThresholdPercent: 50, imageGCLowThresholdPercent: 60 } }, /must be above/],
    [{ kubelet: { registerWithTaints: [] } }, /set taints in the NodePool/],
    [{ kubelet: { maxPods: "vcpus * 2" } }, /expressions are not supported/],
    [on("al2", { kubelet: { serializeImagePulls: false } }), /not supported on AL2/],
    [on("bottlerocket", { kubelet: { podsPerCore: 2 } }), /use maxPods/],
    [{ tags: { "aws:owner": "me" } }, /tags.aws:owner: .*reserved/],
    [disks({ volumeType: "io2" }), /blockDeviceMappings.0.ebs: needs iops/],
    [disks({}, {}), /blockDeviceMappings.1.deviceName/],
    [{ amiFamily: "AL2023", amiSelectorTerms: undefined }, /^warning spec.amiFamily: .*drift.*refuse/],
    [{ capacityReservationSelectorTerms: [{ id: "cr-1" }] }, /^warning .*left out of this plan/],
  ])("name the field and the fault (%#)", (spec, expected) => {
    expect(lines(spec)).toEqual([expect.stringMatching(expected)]);
  });
});
