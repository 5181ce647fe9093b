import { formatMonthly, formatShare, groupBy, plural, sumOf } from "../../text.ts";
import type { DrawnPod } from "../page.ts";
import { badge, box, type Child, element, text } from "./dom.ts";
import { formatAmount, labelOf, type Palette, type Usage } from "./usage.ts";

// One node, drawn at three sizes.

export interface Style {
  readonly resources: readonly string[];
  readonly palette: Palette;
}

interface Room {
  readonly resource: string;
  readonly at: number;
  readonly allocatable: number;
  readonly requested: number;
}

/** The count of pods is drawn only where it is what fills the node. */
function roomsOf({ node, requested }: Usage, { resources }: Style, withPodCount: boolean): Room[] {
  const rooms = resources
    .map((resource, at) => ({ resource, at, allocatable: node.allocatable[at] ?? 0, requested: requested[at] ?? 0 }))
    .filter(({ allocatable, at }) => allocatable > 0 || at < 2);
  const fullest = Math.max(...rooms.map(shareOf));
  return rooms.filter((room) => room.resource !== "pods" || withPodCount || shareOf(room) === fullest);
}

function shareOf({ requested, allocatable }: Room): number {
  return allocatable > 0 ? requested / allocatable : 0;
}

function percentOf(pods: readonly DrawnPod[], { at, allocatable, requested }: Room): number {
  return (100 * sumOf(pods, ({ requests }) => requests[at])) / (Math.max(allocatable, requested) || 1);
}

export function swatch(colour: string): HTMLElement {
  const drawn = text("swatch", "");
  drawn.style.color = colour;
  return drawn;
}

function bars(usage: Usage, style: Style, withPodCount: boolean): HTMLElement {
  const rows = roomsOf(usage, style, withPodCount).flatMap((room) => {
    const segments = usage.pods.flatMap((pod) => {
      const amount = pod.requests[room.at] ?? 0;
      if (amount === 0) return [];
      const segment = element("span", { title: `${pod.name}: ${formatAmount(room.resource, amount)}` });
      segment.style.width = `${percentOf([pod], room)}%`;
      segment.style.backgroundColor = style.palette.colourOf(pod);
      return [segment];
    });
    const of = withPodCount ? ` of ${formatAmount(room.resource, room.allocatable)}` : "";
    const share = room.allocatable > 0 ? formatShare(shareOf(room)) + of : "–";
    return [text("muted", labelOf(room.resource)), box("room", segments), text("share", share)];
  });
  return box("bars", rows);
}

function costs({ node, waste }: Usage): { price: string; waste: string } {
  const { pricePerHour, priceIsEstimate } = node;
  const known = pricePerHour === undefined ? undefined : waste;
  return { price: formatMonthly(pricePerHour, priceIsEstimate), waste: formatMonthly(known, priceIsEstimate) };
}

/** For a screen reader, and a tile's tip. */
export function describeNode(usage: Usage, style: Style): string {
  const { node, pods } = usage;
  const shares = roomsOf(usage, style, false).map((room) => `${room.resource} ${formatShare(shareOf(room))}`);
  const { price, waste } = costs(usage);
  const parts = [node.name, node.badge?.text, ...node.traits, plural(pods.length, "pod"), ...shares];
  return [...parts, `${price} a month`, `${waste} wasted`].filter(Boolean).join(", ");
}

/** One element, whatever it holds, so that thousands stay quick. */
export function tile(usage: Usage, style: Style): HTMLElement {
  const rooms = roomsOf(usage, style, false);
  const runs = groupBy(usage.pods, (pod) => style.palette.colourOf(pod));
  const columns = rooms.map((room, index) => {
    let filled = 0;
    const stops = runs.map((pods) => {
      filled += percentOf(pods, room);
      return `${style.palette.colourOf(pods[0])} 0 ${filled}%`;
    });
    const gradient = `linear-gradient(to top, ${[...stops, "transparent 0 100%"].join(", ")})`;
    return `${gradient} ${(100 * index) / (rooms.length - 1)}% 0 / calc(${100 / rooms.length}% - 0.5px) 100% no-repeat`;
  });
  const drawn = box(`tile ${usage.node.badge?.tone ?? ""}`);
  drawn.style.background = [...columns, "var(--hatch)"].join(", ");
  drawn.title = describeNode(usage, style);
  return drawn;
}

export function card(usage: Usage, style: Style): HTMLElement {
  const { node, pods } = usage;
  const { price, waste } = costs(usage);
  return box("card", [
    box("line", [text("title", node.name), node.badge && badge(node.badge.text, node.badge.tone)]),
    box("muted cut", [node.traits.join(" · ")]),
    bars(usage, style, false),
    box("line muted", [text("", `${plural(pods.length, "pod")} · ${price} a month`), text("", `${waste} wasted`)]),
  ]);
}

export function details(usage: Usage, style: Style): Child[] {
  const { node, pods } = usage;
  const { price, waste } = costs(usage);
  const rooms = roomsOf(usage, style, true).filter(({ resource }) => resource !== "pods");
  const heads = rooms.map(({ resource }) => element("th", { className: "number", scope: "col" }, [labelOf(resource)]));
  const rows = pods.map((pod) => {
    const note = pod.daemon ? "daemon" : pod.note;
    const name = element("td", {}, [swatch(style.palette.colourOf(pod)), pod.name, note && box("muted", [note])]);
    const amounts = rooms.map(({ resource, at }) => formatAmount(resource, pod.requests[at] ?? 0));
    return element("tr", {}, [name, ...amounts.map((amount) => element("td", { className: "number" }, [amount]))]);
  });
  return [
    box("line", [element("h3", {}, [node.name]), node.badge && badge(node.badge.text, node.badge.tone)]),
    box("muted", [node.pool]),
    box("muted", [node.traits.join(" · ")]),
    box("", [`${price} a month, of which ${waste} is waste`]),
    bars(usage, style, true),
    node.note && element("p", { className: "note" }, [node.note]),
    pods.length > 0 &&
      element("table", { ariaLabel: "Pods" }, [
        element("thead", {}, [element("tr", {}, [element("th", { scope: "col" }, ["Pod"]), ...heads])]),
        element("tbody", {}, rows),
      ]),
  ];
}
