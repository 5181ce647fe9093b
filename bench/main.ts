// Runs benchmark suites by name, or all that need no control plane. It fails if a plan is wrong or too dear.
//
//   npm run bench [-- SUITE...]
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

interface Suite {
  readonly about: string;
  readonly byDefault: boolean;
  /** Prints its figures, and gives its faults. */
  run(): Promise<string[]>;
}

/** A suite that is a program with flags of its own, and needs a process to itself. */
function program(file: string): Suite["run"] {
  return async () => {
    const args = [...process.execArgv, fileURLToPath(new URL(file, import.meta.url))];
    return spawnSync(process.execPath, args, { stdio: "inherit" }).status === 0 ? [] : ["it failed or missed a goal"];
  };
}

const SUITES: Readonly<Record<string, Suite>> = {
  pack: {
    about: "cost, time and memory of first plans, beside Karpenter's",
    byDefault: true,
    run: async () => (await import("./pack.ts")).benchPack(),
  },
  seeds: {
    about: "cost over the bound for other seeds",
    byDefault: true,
    run: async () => (await import("./pack.ts")).benchSeeds(),
  },
  growth: {
    about: "time and memory for ten times the pods",
    byDefault: true,
    run: async () => (await import("./pack.ts")).benchGrowth(),
  },
  latency: {
    about: "small decisions in a running controller, on 5,000 nodes",
    byDefault: true,
    run: async () => (await import("./pack-latency.ts")).benchLatency(),
  },
  settle: {
    about: "consolidating wasteful clusters",
    byDefault: true,
    run: async () => (await import("./settle.ts")).benchSettle(),
  },
  week: {
    about: "simulating a week of a 100-node cluster",
    byDefault: true,
    run: async () => (await import("./simulate.ts")).benchWeek(),
  },
  trace: {
    about: "replaying a production trace under every set-up",
    byDefault: true,
    run: async () => (await import("./simulate.ts")).benchTrace(false),
  },
  "trace-evicting": {
    about: "the same, where consolidation may move its pods",
    byDefault: false,
    run: async () => (await import("./simulate.ts")).benchTrace(true),
  },
  scale: {
    about: "the controller against 5,000 nodes and 100,000 pods, served over HTTP",
    byDefault: true,
    run: program("scale.ts"),
  },
  "control-plane": {
    about: "whether the real scheduler follows the plan",
    byDefault: false,
    run: program("control-plane.ts"),
  },
  halving: {
    about: "halving every Deployment, on a real control plane",
    byDefault: false,
    run: async () => (await import("./halving.ts")).benchHalving(),
  },
};

const given = process.argv.slice(2);
if (given.some((name) => !Object.hasOwn(SUITES, name))) {
  console.error("usage: npm run bench [-- SUITE...]");
  for (const [name, { about, byDefault }] of Object.entries(SUITES)) {
    console.error(`  ${name.padEnd(16)}${about}${byDefault ? "" : " (only when named)"}`);
  }
  process.exit(2);
}
for (const [name, suite] of Object.entries(SUITES)) {
  if (given.length > 0 ? !given.includes(name) : !suite.byDefault) continue;
  console.log(`\n${name}: ${suite.about}\n`);
  for (const fault of await suite.run()) {
    console.error(`FAULT ${name}: ${fault}`);
    process.exitCode = 1;
  }
}
