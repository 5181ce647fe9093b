import { select } from "./dom.ts";

const THEMES = ["system", "light", "dark"] as const;
const listeners: (() => void)[] = [];

function announce(): void {
  for (const listener of listeners) listener();
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", announce);

/** For what is painted on a canvas, which the style sheet does not reach. */
export function onThemeChange(listener: () => void): void {
  listeners.push(listener);
}

export function themeChooser(): HTMLSelectElement {
  const chooser = select("Theme", ["System theme", "Light", "Dark"], () => {
    document.documentElement.dataset.theme = THEMES[chooser.selectedIndex];
    announce();
  });
  return chooser;
}

/** A colour of the style sheet as it is now, such as `--muted`. */
export function themeColour(variable: string, opacity = 1): string {
  const probe = document.head;
  probe.style.color = `var(${variable})`;
  const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g) ?? [];
  return `rgba(${red}, ${green}, ${blue}, ${opacity})`;
}
