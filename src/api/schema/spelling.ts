import * as z from "zod";

/** Insertions, deletions, substitutions and swaps of neighbours that turn one word into the other. */
function editDistance(a: string, b: string): number {
  let twoBack: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? twoBack[j - 2] : undefined;
      const substituted = (previous[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(Math.min(substituted, (previous[j] ?? 0) + 1, (row[j - 1] ?? 0) + 1, (swapped ?? Infinity) + 1));
    }
    [twoBack, previous] = [previous, row];
  }
  return previous[b.length] ?? 0;
}

/** The known word that `word` is most likely a slip for. Case is free, and short words get one slip, long ones two. */
export function closestWord(word: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let fewest = word.length < 8 ? 2 : 3;
  for (const candidate of known) {
    if (Math.abs(candidate.length - word.length) >= fewest) continue;
    const distance = editDistance(word.toLowerCase(), candidate.toLowerCase());
    if (distance < fewest) [best, fewest] = [candidate, distance];
  }
  return best;
}

/** An object that may have more fields than it declares, but none that looks like a slip for a declared one. */
export function openObject<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$loose> {
  const known = Object.keys(shape);
  const isFine = new Map(known.map((key) => [key, true]));
  return z.looseObject(shape).check(({ value, issues }) => {
    for (const key in value) {
      const fine = isFine.get(key) ?? closestWord(key, known) === undefined;
      if (!fine) issues.push({ code: "unrecognized_keys", keys: [key], input: value, continue: true });
      else if (isFine.size < 200) isFine.set(key, true);
    }
  });
}
