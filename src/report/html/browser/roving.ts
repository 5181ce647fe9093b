/** The nearest option in the row above or below. Groups wrap on their own, so only their boxes tell which that is. */
function inNextRow(options: readonly HTMLElement[], from: number, step: 1 | -1): number {
  const origin = options[from]?.getBoundingClientRect();
  let best = { at: from, top: Number.NaN, distance: Number.POSITIVE_INFINITY };
  for (let at = from + step; origin && options[at]; at += step) {
    const { top, left } = (options[at] as HTMLElement).getBoundingClientRect();
    if (top === origin.top) continue;
    if (best.at !== from && top !== best.top) break;
    const distance = Math.abs(left - origin.left);
    if (distance < best.distance) best = { at, top, distance };
  }
  return best.at;
}

function targetOf(key: string, options: readonly HTMLElement[], from: number): number | undefined {
  switch (key) {
    case "ArrowLeft":
      return from - 1;
    case "ArrowRight":
      return from + 1;
    case "ArrowUp":
      return inNextRow(options, from, -1);
    case "ArrowDown":
      return inNextRow(options, from, 1);
    case "Home":
      return 0;
    case "End":
      return options.length - 1;
    default:
      return undefined;
  }
}

/** Makes a list of options one stop of the Tab key, with the arrow keys inside. The first starts out chosen. */
export function rove(list: HTMLElement, options: readonly HTMLElement[], onChoose: (at: number) => void): void {
  let chosen = 0;
  const mark = (option: HTMLElement | undefined, isChosen: boolean): void => {
    if (option) Object.assign(option, { role: "option", tabIndex: isChosen ? 0 : -1, ariaSelected: String(isChosen) });
  };
  for (const [at, option] of options.entries()) {
    mark(option, at === chosen);
    option.onfocus = (): void => {
      mark(options[chosen], false);
      mark(option, true);
      chosen = at;
      onChoose(at);
    };
  }
  list.onkeydown = (event): void => {
    const target = targetOf(event.key, options, chosen);
    if (target === undefined) return;
    event.preventDefault();
    options[target]?.focus();
  };
  onChoose(chosen);
}
