const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

/** A length of time in its two largest units, such as `1h30m`. */
export function formatSpan(seconds: number): string {
  const whole = Math.round(seconds);
  const first = UNITS.findIndex(([, size]) => whole >= size);
  if (first < 0) return "0s";
  const parts = UNITS.slice(first, first + 2).map(([unit, size], at) => {
    const count = Math.floor((at === 0 ? whole : whole % (UNITS[first]?.[1] ?? 1)) / size);
    return count > 0 ? `${count}${unit}` : "";
  });
  return parts.join("");
}
