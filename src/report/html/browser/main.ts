import type { Block, Code, Figure, List, Page, Section } from "../page.ts";
import { box, element, fill, text } from "./dom.ts";
import { drawNodeMap } from "./node-map.ts";
import { drawTable } from "./table.ts";
import { themeChooser } from "./theme.ts";
import { drawTimeline } from "./timeline.ts";

function drawList({ title, items, ordered }: List): HTMLElement {
  const entries = items.map((item) => element("li", {}, [item]));
  return box("panel prose", [title && element("h3", {}, [title]), element(ordered ? "ol" : "ul", {}, entries)]);
}

function drawCode({ title, text: content }: Code): HTMLElement {
  return box("panel prose", [element("h3", {}, [title]), element("pre", { tabIndex: 0 }, [content])]);
}

function drawBlock(block: Block): HTMLElement {
  switch (block.kind) {
    case "table":
      return drawTable(block);
    case "list":
      return drawList(block);
    case "code":
      return drawCode(block);
    case "timeline":
      return drawTimeline(block);
    case "nodes":
      return drawNodeMap(block);
  }
}

function anchorOf({ title }: Section): string {
  return title.toLowerCase().replaceAll(" ", "-");
}

function drawSection(section: Section): HTMLElement {
  const { title, intro, tone = "", blocks } = section;
  return element("section", { id: anchorOf(section), className: tone, ariaLabel: title }, [
    element("h2", {}, [title]),
    intro && element("p", { className: "intro muted" }, [intro]),
    ...blocks.map(drawBlock),
  ]);
}

function drawFigure({ label, value, note, tone }: Figure): HTMLElement {
  return box(`panel figure ${tone ?? ""}`, [
    element("dt", {}, [label]),
    element("dd", { className: "value" }, [value]),
    note && element("dd", { className: "remark" }, [note]),
  ]);
}

const page: Page = JSON.parse(document.getElementById("page")?.textContent ?? "");
const links = page.sections.map((section) =>
  element("a", { href: `#${anchorOf(section)}`, className: section.tone ?? "" }, [section.title]),
);
document.title = `${page.title} · tenon ${page.command}`;
fill(document.body, [
  element("header", {}, [
    box("brand", ["tenon ", text("muted", page.command)]),
    element("nav", { ariaLabel: "Sections" }, links),
    themeChooser(),
  ]),
  element("main", {}, [
    element("h1", {}, [page.title]),
    element("p", { className: "muted" }, [page.subtitle]),
    element("dl", { className: "figures" }, page.figures.map(drawFigure)),
    ...page.sections.map(drawSection),
  ]),
]);
