import { describe, expect, test } from "vitest";
import { scenarioSchema } from "../../src/simulate/scenario/schema.ts";
import { readTrace } from "../../src/simulate/scenario/trace.ts";

const columns = { name: "name", start: "start", end: "end", cpu: "cpu", memory: "memory_mib" };

function read(text, more = {}) {
  const traces = [{ file: "pods.csv", columns, units: { memory: "Mi" }, ...more }];
  const given = { apiVersion: "tenon.sh/v1alpha1", kind: "Scenario", metadata: { name: "x" }, spec: { traces } };
  const tasks = readTrace({ file: "pods.csv", text }, scenarioSchema.parse(given).spec.traces[0], "trace");
  return tasks.map(({ atMillis, runsForMillis, template }) => {
    const { cpu, memory } = template.spec.containers[0].resources.requests;
    return `${atMillis / 1000} ${runsForMillis / 1000} ${cpu} ${memory}`;
  });
}

const HEADER = "name,start,end,cpu,memory_mib";
const EXPECTED = ["0 3600 1500m 2Gi", "86400 1800 250m 512Mi"];
const dated = (a, b, c, d) => `${HEADER}\na,"${a}","${b}",1.5,2048\nb,"${c}","${d}",0.25,512\n`;

describe("a trace reads the same", () => {
  test.each([
    ["when clean", `${HEADER}\na,0,3600,1.5,2048\nb,86400,88200,0.25,512\n`],
    [
      "with semicolons and decimal commas",
      "name;start;end;cpu;memory_mib\r\na;0;3.600;1,5;2.048\r\nb;86.400;88.200;0,25;512",
    ],
    [
      "with tabs and an empty cell",
      "name\tnote\tstart\tend\tcpu\tmemory_mib\na\t\t0\t3600\t1.5\t2048\nb\t\t86400\t88200\t0.25\t512",
    ],
    ["with quoted thousands", `${HEADER}\na,0,"3,600",1.5,"2,048"\nb,"86 400","88,200",0.25,512\n`],
    [
      "with another letter case",
      "Name, START, End, CPU, Memory MiB\na, 0, 3600, 1.5, 2048\nb, 86400, 88200, 0.25, 512",
    ],
    [
      "with a title and empty rows",
      `Pods, March\n\n${HEADER}\n,,,,\na,0,3600,1.5,2048\n\n${HEADER}\nb,86400,88200,0.25,512\n`,
    ],
    ["with a row of totals", `${HEADER}\na,0,3600,1.5,2048\nb,86400,88200,0.25,512\nTotal,86400,91800,1.75,2560`],
    ["with quantities", `${HEADER}\na,0,3600,1500m,2Gi\nb,86400,88200,250m,512 MiB\n`],
    ["with a row of units", `${HEADER}\n,s,s,cores,MiB\na,0,3600,1.5,2048\nb,86400,88200,0.25,512`],
    [
      "with a decimal comma in a quantity",
      "name;start;end;cpu;memory_mib\na;0;3600;1,5;2,0 GiB\nb;86400;88200;0,25;0,5Gi",
    ],
    ["in seconds since 1970", `${HEADER}\na,1772409600,1772413200,1.5,2048\nb,1772496000,1772497800,0.25,512\n`],
    ["with zones", dated("2026-03-12T23:30:00Z", "2026-03-13T01:30:00+01:00", "2026-03-13 23:30", "2026-03-14")],
    ["with the day first", dated("12/03/2026 23:30", "13/03/2026 00:30", "13/03/2026 23:30", "14/03/2026 0:00")],
    ["with the month first", dated("3/12/26 11:30 PM", "3/13/26 12:30 AM", "3/13/26 11:30 PM", "3/14/26 12:00 AM")],
    ["with dots", dated("01.03.2026 23:30", "02.03.2026 00:30", "02.03.2026 23:30", "03.03.2026")],
    [
      "with month names",
      dated("Mar 1, 2026 23:30", "2 March 2026 00:30", "Mon, 02 Mar 2026 23:30:00 GMT", "03-Mar-26"),
    ],
  ])("%s", (_, text) => expect(read(text)).toEqual(EXPECTED));

  test("with durations in place of ends", () => {
    const more = { columns: { start: "start", duration: "end", cpu: "cpu", memory: "memory_mib" } };
    expect(read(`${HEADER}\na,0,1h,1.5,2048\nb,86400,00:30:00,0.25,512`, more)).toEqual(EXPECTED);
  });
});

test("a pod without an end runs for ever", () => {
  expect(read(`${HEADER}\na,5,,1,512`)).toEqual(["0 Infinity 1 512Mi"]);
});

test.each([
  ["name;start;end;cpu;memory_mib\na;0;60;1,250;512", 'pods.csv:2: column cpu: "1,250" could be 1250 or 1.25'],
  [
    dated("01/02/2026", "02/02/2026", "02/02/2026", "02/02/2026"),
    'pods.csv:2: column start: "01/02/2026" could have the day or',
  ],
  [dated("2026-02-30", "2026-03-05", "2026-03-05", "2026-03-05"), "is no date that exists"],
  [`${HEADER}\na,60,0,1,512`, 'pods.csv:2: column end: "0" is before the start'],
  [`${HEADER}\n\na,0,60,,512`, "pods.csv:3: column cpu: is empty"],
  [`${HEADER}\na,0,60,1,5,512`, "pods.csv:2: has 6 cells, but the header has 5"],
  ["name,start,end,cpu,memory_mb\na,0,60,1,512", "the header has no column memory_mib\n  Did you mean memory_mb?"],
  [`${HEADER}\na,0,60,4000,512`, "Set the trace's units.cpu to m"],
  [`${HEADER}\na,46083.25,46083.5,1,512`, "look like a spreadsheet's day numbers"],
  [`${HEADER}\na,46083,46095,1,512`, "look like a spreadsheet's day numbers"],
  [HEADER, "has no row below its header"],
])("%j is refused with its cause", (text, message) => expect(() => read(text)).toThrow(message));

test("an option settles what the file leaves open", () => {
  const serial = (time) => read(`${HEADER}\na,46083,46085,1,512`, { units: { time, memory: "Mi" } });
  expect([...serial("s"), ...serial("d")]).toEqual(["0 2 1 512Mi", "0 172800 1 512Mi"]);
  expect(read("name;start;end;cpu;memory_mib\na;0;60;1,250;512", { decimalMark: "," })).toEqual(["0 60 1250m 512Mi"]);
  const text = dated("01/02/2026", "02/02/2026", "02/02/2026", "02/02/2026");
  expect(read(text, { dateOrder: "day-first" })[0]).toBe("0 86400 1500m 2Gi");
});

test.each([{ metadata: { labels: { team: "ml" } } }, { spec: { nodeSelector: { team: "ml" } } }])(
  "a template needs no container: %j",
  (template) => {
    expect(read(`${HEADER}\na,0,3600,1.5,2048`, { template })).toEqual([EXPECTED[0]]);
  },
);
