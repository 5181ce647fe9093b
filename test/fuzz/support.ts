import fc from "fast-check";

/** Seeded and quick. `FUZZ_RUNS=100000` and `FUZZ_SEED` search further. */
export const check = (property) =>
  fc.assert(property, { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 150) });

/** Text made of the pieces that mean something to a parser. */
export const soup = (pieces, maxLength = 8) =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((chosen) => chosen.join(""));

/** The text with a few stretches cut out or replaced. */
export function damaged(texts, pieces) {
  const edit = fc.tuple(fc.nat(), fc.nat(4), fc.constantFrom("", ...pieces));
  const apply = (text, [at, cut, put]) =>
    text.slice(0, at % (text.length + 1)) + put + text.slice((at % (text.length + 1)) + cut);
  return fc
    .tuple(texts, fc.array(edit, { minLength: 1, maxLength: 2 }))
    .map(([text, edits]) => edits.reduce(apply, text));
}

/** `undefined` where it throws an error of that class. Any other error is a fault. */
export function unlessRefused(refusal, read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof refusal) return undefined;
    throw error;
  }
}
