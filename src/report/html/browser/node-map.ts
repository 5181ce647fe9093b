import { formatCount, formatMonthly, groupBy, plural, sumOf } from "../../text.ts";
import type { NodeMap } from "../page.ts";
import { box, button, compareNames, element, fill, matcher, searchBox, select, text } from "./dom.ts";
import { card, describeNode, details, type Style, swatch, tile } from "./node-shapes.ts";
import { rove } from "./roving.ts";
import { type Palette, paletteOf, type Usage, usageOf } from "./usage.ts";

/** Past this many, nodes are drawn as small tiles, so that a whole cluster can be taken in at once. */
const MOST_CARDS = 36;
/** In square pixels, what the tiles share until they are as narrow as they may be. */
const TILE_AREA = 200_000;
const TILE_WIDTHS = { least: 16, most: 40 };

const TONE_NAMES = { good: "green", caution: "amber", bad: "red", accent: "blue" } as const;

const ORDERS: readonly (readonly [string, (a: Usage, b: Usage) => number])[] = [
  ["Most waste first", (a, b) => b.waste - a.waste],
  ["Dearest first", (a, b) => (b.node.pricePerHour ?? 0) - (a.node.pricePerHour ?? 0)],
  ["By name", (a, b) => compareNames(a.node.name, b.node.name)],
];

function totals(usages: readonly Usage[]): string {
  const priced = usages.filter(({ node }) => node.pricePerHour !== undefined);
  if (priced.length === 0) return "no known price";
  const isEstimate = priced.some(({ node }) => node.priceIsEstimate);
  const money = (read: (usage: Usage) => number | undefined): string => formatMonthly(sumOf(priced, read), isEstimate);
  return `${money(({ node }) => node.pricePerHour)} a month, ${money(({ waste }) => waste)} wasted`;
}

function tileKey(usages: readonly Usage[]): string {
  const marks = new Set(
    usages.flatMap(({ node: { badge } }) => (badge ? `${TONE_NAMES[badge.tone]} is “${badge.text}”` : [])),
  );
  const underlines = marks.size > 0 ? ` Underlined: ${[...marks].join(", ")}.` : "";
  return ` A tile is a node, with CPU on the left, then memory.${underlines}`;
}

function legendOf({ workloads, hasOthers, colourOf }: Palette, onPick: (workload?: string) => void): HTMLElement {
  const named = workloads.map((workload) => {
    const pick = (): void => {
      const isPicked = entry.ariaPressed !== "true";
      for (const other of named) other.ariaPressed = String(isPicked && other === entry);
      onPick(isPicked ? workload : undefined);
    };
    const entry = Object.assign(button(workload, pick, "entry"), {
      title: "Show only the nodes that run it",
      ariaPressed: "false",
    });
    entry.prepend(swatch(colourOf({ workload })));
    return entry;
  });
  const plain = (mark: HTMLElement, label: string): HTMLElement =>
    element("span", { className: "entry" }, [mark, label]);
  return box("legend", [
    ...named,
    hasOthers && plain(swatch("var(--others)"), "other workloads"),
    plain(swatch("var(--daemons)"), "DaemonSets"),
    plain(text("swatch unused", ""), "unused"),
  ]);
}

function viewChooser({ views }: NodeMap, onChoose: (at: number) => void): HTMLElement {
  if (views.length === 1) return element("h3", {}, [views[0]?.title]);
  const choices = views.map(({ title }, at) => {
    const radio = element("input", { type: "radio", name: "view", checked: at === 0, onchange: () => onChoose(at) });
    return element("label", {}, [radio, title]);
  });
  return element("div", { className: "views", role: "radiogroup", ariaLabel: "View" }, choices);
}

/** Fills the list with a group for each pool, and the side panel with the node in focus. */
function showNodes(usages: readonly Usage[], style: Style, list: HTMLElement, side: HTMLElement): void {
  const asCards = usages.length <= MOST_CARDS;
  const pools = groupBy(usages, ({ node }) => node.pool).sort((a, b) => b.length - a.length);
  const options: HTMLElement[] = [];
  const groups = pools.map((members) => {
    const shapes = members.map((usage) => {
      const shape = (asCards ? card : tile)(usage, style);
      shape.ariaLabel = describeNode(usage, style);
      options.push(shape);
      return shape;
    });
    const { pool } = members[0].node;
    const summary = pools.length > 1 && text("muted", ` ${plural(members.length, "node")}, ${totals(members)}`);
    const heading = box("pool", [text("title", pool), summary]);
    return element("div", { role: "group", ariaLabel: pool }, [heading, box(asCards ? "cards" : "tiles", shapes)]);
  });
  const width = Math.min(Math.max(Math.sqrt(TILE_AREA / usages.length), TILE_WIDTHS.least), TILE_WIDTHS.most);
  list.style.setProperty("--tile", `${2 * Math.round(width / 2)}px`);
  fill(list, groups);
  const ordered = pools.flat();
  rove(list, options, (at) => {
    const usage = ordered[at];
    fill(side, usage ? details(usage, style) : ["No node matches."]);
  });
}

export function drawNodeMap(map: NodeMap): HTMLElement {
  const style = { resources: map.resources, palette: paletteOf(map) };
  const views = map.views.map(({ nodes }) => nodes.map((node) => usageOf(node, style.palette)));
  let all = views[0] ?? [];
  let picked: string | undefined;
  const list = element("div", { className: "nodes", role: "listbox", ariaLabel: "Nodes" });
  const side = element("aside", { className: "details", tabIndex: 0, ariaLabel: "The chosen node" });
  const status = element("p", { className: "muted", role: "status" });
  const search = searchBox("Find a node, type, zone or pod", show);
  const order = select(
    "Order of nodes",
    ORDERS.map(([label]) => label),
    show,
  );

  function show(): void {
    const matches = matcher(search);
    const runsPicked = ({ pods }: Usage): boolean => !picked || pods.some(({ workload }) => workload === picked);
    const found = all
      .filter((usage) => runsPicked(usage) && matches(usage.words))
      .sort(ORDERS[order.selectedIndex]?.[1]);
    const part = found.length < all.length ? `${formatCount(found.length)} of ` : "";
    const key = found.length > MOST_CARDS ? tileKey(found) : "";
    status.textContent = `${part}${plural(all.length, "node")}${found.length > 0 ? `: ${totals(found)}` : ""}.${key}`;
    showNodes(found, style, list, side);
  }

  const chooser = viewChooser(map, (at) => {
    all = views[at] ?? [];
    show();
  });
  const legend = legendOf(style.palette, (workload) => {
    picked = workload;
    show();
  });
  show();
  return box("panel", [box("toolbar", [chooser, order, search]), legend, box("map", [box("", [status, list]), side])]);
}
