import uPlot from "uplot";
import { formatCount } from "../../text.ts";
import type { Chart, Series, Timeline } from "../page.ts";
import { box, element, text } from "./dom.ts";
import { onThemeChange, themeColour } from "./theme.ts";

const FONT = "12px system-ui, sans-serif";
/** More marks than this would hide the chart. The rest are among the decisions. */
const MOST_EVENTS = 20;
const DAY = 86_400;
const KEY_STEPS: Readonly<Record<string, number>> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -12,
  PageDown: 12,
  Home: Number.NEGATIVE_INFINITY,
  End: Number.POSITIVE_INFINITY,
};

function formatTime(seconds: number, parts: Intl.DateTimeFormatOptions): string {
  return new Date(seconds * 1000).toLocaleString("en-GB", { timeZone: "UTC", ...parts });
}

const DATE = { day: "numeric", month: "short" } as const;
const CLOCK = { hour: "2-digit", minute: "2-digit" } as const;

function formatValue(value: number, unit: Chart["unit"]): string {
  const digits = unit === "dollars" ? (value > 0 && value < 0.1 ? 3 : 2) : Number.isInteger(value) ? 0 : 1;
  return (unit === "dollars" ? "$" : "") + (value >= 1000 ? formatCount(Math.round(value)) : value.toFixed(digits));
}

function colourOf({ look }: Series, index: number): string {
  return look === "limit" ? "--bad" : `--series-${index}`;
}

function lineOf(series: Series, index: number): uPlot.Series {
  const colour = colourOf(series, index);
  return {
    stroke: () => themeColour(colour),
    fill: series.look === "area" ? () => themeColour(colour, 0.16) : undefined,
    dash: series.look === "limit" ? [6, 5] : undefined,
    width: 1.6,
    paths: uPlot.paths.stepped?.({ align: 1 }),
    points: { show: false },
  };
}

function axesOf({ unit }: Chart): uPlot.Axis[] {
  const common = { font: FONT, stroke: () => themeColour("--muted"), ticks: { show: false } };
  const timeLabel = (time: number): string => formatTime(time, time % DAY === 0 ? DATE : CLOCK);
  const grid = { stroke: () => themeColour("--line"), width: 1 };
  return [
    { ...common, size: 28, space: 70, grid: { show: false }, values: (_, times) => times.map(timeLabel) },
    { ...common, size: 58, grid, values: (_, values) => values.map((value) => formatValue(value, unit)) },
  ];
}

function markEvents(plot: uPlot, events: Timeline["events"]): void {
  const { ctx: canvas, bbox } = plot;
  const scale = uPlot.pxRatio;
  canvas.save();
  canvas.font = `${11 * scale}px system-ui, sans-serif`;
  canvas.textAlign = "center";
  canvas.textBaseline = "bottom";
  canvas.fillStyle = themeColour("--muted");
  canvas.strokeStyle = themeColour("--muted", 0.6);
  canvas.lineWidth = scale;
  canvas.setLineDash([2 * scale, 3 * scale]);
  for (const [index, { time }] of events.entries()) {
    const x = plot.valToPos(time, "x", true);
    if (x < bbox.left || x > bbox.left + bbox.width) continue;
    canvas.beginPath();
    canvas.moveTo(x, bbox.top);
    canvas.lineTo(x, bbox.top + bbox.height);
    canvas.stroke();
    canvas.fillText(String(index + 1), x, bbox.top - 2 * scale);
  }
  canvas.restore();
}

/** Gives the values under the cursor, or else each series' highest. Each entry turns its series off and on. */
function legendOf({ series, unit }: Chart, times: readonly number[], onToggle: (index: number, show: boolean) => void) {
  const when = text("when", "");
  const values = series.map(() => text("reading", ""));
  const entries = series.map((each, index) => {
    const swatch = text(each.look === "limit" ? "swatch limit" : "swatch", "");
    swatch.style.color = `var(${colourOf(each, index)})`;
    const entry = element("button", { className: "entry series", ariaPressed: "true" }, [
      swatch,
      `${each.label} `,
      values[index],
    ]);
    entry.onclick = (): void => {
      const show = entry.ariaPressed === "false";
      entry.ariaPressed = String(show);
      onToggle(index, show);
    };
    return entry;
  });
  const update = (at: number | undefined): void => {
    when.textContent = at === undefined ? "Highest:" : `${formatTime(times[at] ?? 0, { ...DATE, ...CLOCK })}:`;
    for (const [index, target] of values.entries()) {
      const all = series[index]?.values ?? [];
      const value = at === undefined ? Math.max(...all.map((each) => each ?? 0)) : all[at];
      target.textContent = typeof value === "number" ? formatValue(value, unit) : "–";
    }
  };
  update(undefined);
  return { legend: box("legend", [when, ...entries]), update };
}

function moveByKeys(area: HTMLElement, plot: uPlot, times: readonly number[]): void {
  area.onkeydown = (event): void => {
    const step = KEY_STEPS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const at = Math.min(Math.max((plot.cursor.idx ?? -1) + step, 0), times.length - 1);
    const time = times[at] ?? 0;
    const { min = time, max = time } = plot.scales.x ?? {};
    if (time < min || time > max) plot.batch(() => plot.setScale("x", { min: times[0] ?? 0, max: times.at(-1) ?? 0 }));
    plot.setCursor({ left: plot.valToPos(time, "x"), top: 0 });
  };
}

function drawChart(chart: Chart, { times, events }: Timeline, isWide: boolean): HTMLElement {
  const { legend, update } = legendOf(chart, times, (index, show) => plot.setSeries(index + 1, { show }));
  const ariaLabel = `${chart.title} over time. The arrow keys move through it.`;
  const area = element("div", { className: "plot", tabIndex: 0, role: "application", ariaLabel });
  const height = isWide ? 220 : 180;
  const options: uPlot.Options = {
    ...{ width: 600, height, padding: [18, 24, 0, 0], legend: { show: false } },
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
    cursor: { y: false, sync: { key: "time" } },
    scales: { y: { range: (_, __, most) => [0, most > 0 ? most * 1.06 : 1] } },
    axes: axesOf(chart),
    series: [{}, ...chart.series.map(lineOf)],
    hooks: {
      setCursor: [({ cursor }) => update(cursor.idx ?? undefined)],
      drawAxes: [(drawn) => markEvents(drawn, events)],
    },
  };
  const plot: uPlot = new uPlot(options, [[...times], ...chart.series.map(({ values }) => [...values])], area);
  new ResizeObserver(() => plot.setSize({ width: area.clientWidth, height })).observe(area);
  onThemeChange(() => plot.redraw(false, true));
  moveByKeys(area, plot, times);
  // Only the chart in focus speaks, though the pointer moves the cursors of all.
  area.onfocus = (): void => {
    legend.role = "status";
  };
  area.onblur = (): void => {
    legend.role = null;
    plot.setCursor({ left: -10, top: -10 });
  };
  return box(`panel chart${isWide ? " wide" : ""}`, [box("toolbar", [element("h3", {}, [chart.title]), legend]), area]);
}

export function drawTimeline(given: Timeline): HTMLElement {
  const timeline = { ...given, events: given.events.slice(0, MOST_EVENTS) };
  const events = timeline.events.map(({ time, text: what }) =>
    element("li", {}, [text("muted", `${formatTime(time, { ...DATE, ...CLOCK })} `), what]),
  );
  const unmarked = given.events.length - events.length;
  const charts = timeline.charts.map((chart, index) =>
    drawChart(chart, timeline, index === 0 || chart.series.length > 2),
  );
  const marks = events.length > 0 && element("ol", { className: "events wide", ariaLabel: "Events" }, events);
  return box("timeline", [
    charts[0],
    marks,
    ...charts.slice(1),
    element("p", { className: "muted wide" }, [
      "Times are UTC. Drag across a chart to zoom in, and double-click to zoom out. Click a series to hide it.",
      unmarked > 0 && ` ${formatCount(unmarked)} later events are not marked.`,
    ]),
  ]);
}
