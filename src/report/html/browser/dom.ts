import type { Tone } from "../page.ts";

export type Child = Node | string | false | undefined;

/** Strings become text nodes. Nothing in the page is ever parsed as markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  children: readonly Child[] = [],
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, children);
  return made;
}

/** Replaces what an element holds. */
export function fill(parent: Element, children: readonly Child[]): void {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
}

export function box(className: string, children: readonly Child[] = []): HTMLDivElement {
  return element("div", { className }, children);
}

export function text(className: string, content: string): HTMLSpanElement {
  return element("span", { className }, [content]);
}

export function badge(content: string, tone: Tone): HTMLSpanElement {
  return text(`badge ${tone}`, content);
}

export function button(label: string, onclick: () => void, className = ""): HTMLButtonElement {
  return element("button", { type: "button", className, onclick }, [label]);
}

export function select(ariaLabel: string, labels: readonly string[], onchange: () => void): HTMLSelectElement {
  const options = labels.map((label) => element("option", {}, [label]));
  return element("select", { ariaLabel, onchange }, options);
}

export function searchBox(label: string, oninput: () => void): HTMLInputElement {
  return element("input", { type: "search", ariaLabel: label, placeholder: label, oninput });
}

/** Whether a text has every word that was typed. */
export function matcher(input: HTMLInputElement): (haystack: string) => boolean {
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  return (haystack) => {
    const lower = haystack.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}

/** As people count: `node-2` comes before `node-10`. */
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;
