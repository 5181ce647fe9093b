import type { Quantity } from "./core/meta.ts";

const QUANTITY = /^([+-]?)(\d{0,40})(?:\.(\d{0,40}))?(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d{1,2}))?$/;
const POWER_OF_TEN: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** A cluster repeats a few quantities in every pod and node. */
const MOST_KEPT = 4096;
const known: Record<0 | 3, Map<Quantity, number>> = { 0: new Map(), 3: new Map() };

/** The quantity times 10^scale, rounded up as Kubernetes does. Exact: no step goes through a float. */
export function scaledQuantity(quantity: Quantity, scale: 0 | 3): number | undefined {
  const kept = known[scale];
  const before = kept.get(quantity);
  if (before !== undefined) return before;
  const amount = parse(quantity, scale);
  if (kept.size >= MOST_KEPT) kept.clear();
  if (amount !== undefined) kept.set(quantity, amount);
  return amount;
}

function parse(quantity: Quantity, scale: number): number | undefined {
  const match = QUANTITY.exec(String(quantity).trim());
  if (!match) return undefined;
  const [, sign, whole = "", fraction = "", binary, decimal, exponent] = match;
  if (whole === "" && fraction === "") return undefined;
  let digits = BigInt(whole + fraction);
  if (binary) digits <<= BigInt(10 * ("KMGTPE".indexOf(binary.charAt(0)) + 1));
  const power = scale - fraction.length + (decimal ? (POWER_OF_TEN[decimal] ?? 0) : Number(exponent ?? 0));
  const factor = 10n ** BigInt(Math.abs(power));
  const size = Number(power >= 0 ? digits * factor : (digits + factor - 1n) / factor);
  return sign === "-" && size > 0 ? -size : size;
}

export function isQuantity(value: unknown): value is Quantity {
  return (typeof value === "string" || typeof value === "number") && scaledQuantity(value, 0) !== undefined;
}
