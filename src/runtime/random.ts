/** Gives numbers that are at least 0 and below 1. */
export type Random = () => number;

/** The same seed gives the same numbers on every machine. Not for secrets. */
export function seededRandom(seed: number | string): Random {
  let state = hashOf(String(seed));
  // SplitMix32: a counter, scrambled.
  return (): number => {
    state = (state + 0x9e3779b9) | 0;
    return scramble(state) / 2 ** 32;
  };
}

function scramble(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return (bits ^ (bits >>> 15)) >>> 0;
}

function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = scramble(hash ^ text.charCodeAt(index));
  return hash;
}

/** A whole number from `least` to `most`, both included. */
export function randomInteger(random: Random, least: number, most: number): number {
  return least + Math.floor(random() * (most - least + 1));
}

export function pick<T>(random: Random, items: readonly T[]): T {
  if (items.length === 0) throw new RangeError("cannot pick from an empty list");
  return items[Math.floor(random() * items.length)] as T;
}

/** Kubernetes' alphabet for generated names: it has no vowels, so it spells no words. */
const NAME_LETTERS = [..."bcdfghjklmnpqrstvwxz2456789"];

export function randomSuffix(random: Random, length = 5): string {
  return Array.from({ length }, () => pick(random, NAME_LETTERS)).join("");
}
