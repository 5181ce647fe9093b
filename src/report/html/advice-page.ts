import { type Advice, type Machines, VERDICT_TITLES, VERDICTS, type Verdict } from "../../advise/result.ts";
import { formatCount, formatMonthly, plural, sumOf } from "../text.ts";
import { type ColumnOf, changeCell, countCell, list, monthlyCell, section, table } from "./blocks.ts";
import type { Figure, Page, RichCell, Table, Tone } from "./page.ts";

const VERDICT_TONES: Readonly<Record<Verdict, Tone>> = { MoveFirst: "good", OnDemandOnly: "accent", Stay: "caution" };

const MACHINE_COLUMNS: readonly ColumnOf<Machines>[] = [
  ["Pool", "name", ({ pool }) => pool],
  ["Type", "name", ({ instanceType }) => instanceType],
  ["Capacity", "name", ({ capacityType }) => capacityType],
  ["Zones", "sentence", ({ zones }) => zones.join(", ")],
  ["Nodes", "number", ({ nodes }) => countCell(nodes)],
  ["A month", "number", (each) => monthlyCell(each.hourlyCost, each.costIsEstimate)],
];

function decimalCell(value: number): RichCell {
  return { text: value.toFixed(2), value };
}

function figuresOf({ workloads, floor, risks }: Advice): Figure[] {
  const verdicts = VERDICTS.map((verdict) => {
    const those = workloads.filter((each) => each.verdict === verdict);
    const pods = sumOf(those, (each) => each.pods);
    return { label: VERDICT_TITLES[verdict], value: formatCount(those.length), note: `with ${plural(pods, "pod")}` };
  });
  const floorCost = formatMonthly(
    sumOf(floor, ({ hourlyCost }) => hourlyCost),
    floor.some(({ costIsEstimate }) => costIsEstimate),
  );
  return [
    ...verdicts,
    {
      label: "Nodes in the floor",
      value: formatCount(sumOf(floor, ({ nodes }) => nodes)),
      note: `${floorCost} a month`,
    },
    { label: "Risky settings", value: formatCount(risks.length), tone: risks.length > 0 ? "caution" : undefined },
  ];
}

function costs({ estimates, floor }: Advice): (Table | undefined)[] {
  const baseline = estimates[0]?.hourlyCost ?? 0;
  const machines = estimates.flatMap(({ title, machines }) => machines.map((each) => ({ ...each, title })));
  return [
    table("Ways to run these pods", estimates, [
      ["Set-up", "name", ({ title }) => title],
      ["A month", "bar", (each) => monthlyCell(each.hourlyCost, each.costIsEstimate)],
      ["Change", "number", ({ hourlyCost }) => changeCell(hourlyCost, baseline)],
      ["Nodes", "number", ({ nodes }) => countCell(nodes)],
      ["Pods with no place", "number", ({ unplacedPods }) => countCell(unplacedPods)],
    ]),
    table("The floor that remains", floor, [
      ...MACHINE_COLUMNS,
      ["Spare nodes", "number", ({ spareNodes }) => countCell(spareNodes)],
      ["Nodes today", "number", ({ nodesToday }) => (nodesToday === undefined ? "–" : countCell(nodesToday))],
    ]),
    table("The machines of each set-up", machines, [["Set-up", "category", ({ title }) => title], ...MACHINE_COLUMNS]),
  ];
}

/** `manifests` is the YAML of the advice's own. */
export function advicePage(advice: Advice, manifests: string): Page {
  const moving = advice.workloads.filter(({ verdict }) => verdict !== "Stay").length;
  const workloads = table("Verdicts", advice.workloads, [
    ["Workload", "name", ({ workload }) => workload],
    ["Kind", "category", ({ kind }) => kind],
    ["Verdict", "category", ({ verdict }) => ({ text: VERDICT_TITLES[verdict], tone: VERDICT_TONES[verdict] })],
    ["Pods", "number", ({ pods }) => countCell(pods)],
    ["Cores", "number", ({ cpuMillicores }) => decimalCell(cpuMillicores / 1000)],
    ["GiB", "number", ({ memoryBytes }) => decimalCell(memoryBytes / 2 ** 30)],
    ["Evidence", "sentence", ({ evidence }) => evidence.map(({ message }) => message).join("\n")],
  ]);
  const risks = table("Risky settings", advice.risks, [
    ["Object", "name", ({ object }) => object],
    ["Rule", "category", ({ rule }) => ({ text: rule, tone: "caution" })],
    ["Problem", "sentence", ({ problem }) => problem],
    ["Fix", "sentence", ({ fix }) => fix],
  ]);
  const code = { kind: "code", title: "To apply", text: manifests } as const;
  return {
    command: "advise",
    title: `${formatCount(moving)} of ${plural(advice.workloads.length, "workload")} can move to NodePools`,
    subtitle: "Which workloads should leave the machine pools, what has to stay, and what each way costs",
    figures: figuresOf(advice),
    sections: [
      ...section("Cost", costs(advice)),
      ...section("Workloads", [workloads]),
      ...section("Risks", [risks], { tone: "caution" }),
      ...section("Steps", [list(advice.steps, { ordered: true })]),
      ...section("Manifests", [advice.manifests.length > 0 ? code : undefined]),
      ...section("Assumptions", [list(advice.assumptions)]),
      ...section("Warnings", [list(advice.warnings)], { tone: "caution" }),
    ],
  };
}
