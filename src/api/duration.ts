const UNIT_MILLIS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6 };
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|ms|s|m|h)/gy;
/** The micro sign, and the Greek letter that looks the same. */
const MICRO = /[\u00b5\u03bc]/g;

/** A Go duration without a sign, such as `1h30m`, in milliseconds. `Never` is infinite. */
export function durationMillis(text: string): number | undefined {
  if (text === "Never") return Number.POSITIVE_INFINITY;
  if (text === "0") return 0;
  let millis = 0;
  let read = 0;
  for (const [part, amount, unit = ""] of text.replace(MICRO, "u").matchAll(PART)) {
    millis += Number(amount) * (UNIT_MILLIS[unit] ?? 0);
    read += part.length;
  }
  return read > 0 && read === text.length ? millis : undefined;
}
