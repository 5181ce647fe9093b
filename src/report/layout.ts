import type { PodView } from "./plan-view.ts";
import { formatCount, groupBy, printable } from "./text.ts";

export interface Layout {
  /** Of the terminal. Lists and sentences keep to it; names are never cut. */
  readonly width: number;
  readonly bold: boolean;
  /** Lists every row, where a long list would be grouped or cut short. */
  readonly all: boolean;
}

/** About a screen. */
export const MOST_ROWS = 25;

/** A heading and its lines. The heading is the only place where terminal codes get in. */
export function section(heading: string, lines: readonly string[], { bold }: Layout): string {
  const title = bold ? `\u001b[1m${printable(heading)}\u001b[22m` : printable(heading);
  return [title, ...lines.map((line) => `  ${printable(line)}`.trimEnd())].join("\n");
}

/** The lines of the first items, then a line that counts the rest. */
export function firstOf<T>(
  items: readonly T[],
  most: number,
  layout: Layout,
  lines: (shown: T[]) => string[],
): string[] {
  const shown = items.slice(0, layout.all ? undefined : most);
  const left = items.length - shown.length;
  return [...lines(shown), ...(left > 0 ? [`… and ${formatCount(left)} more; --all lists them`] : [])];
}

/** Such as `web ×3`, the most numerous first. */
export function countByWorkload(pods: readonly PodView[], withNamespace: boolean): string[] {
  return groupBy(pods, ({ workload }) => workload)
    .sort((a, b) => b.length - a.length)
    .map((group) => {
      const { workload } = group[0];
      const name = withNamespace ? workload : workload.slice(workload.indexOf("/") + 1);
      return group.length > 1 ? `${name} ×${formatCount(group.length)}` : name;
    });
}
