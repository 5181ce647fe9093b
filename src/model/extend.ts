const NOTHING = undefined as object | undefined;

/**
 * As `{ ...base, ...more }`, for objects that are made or read very often. In Node 20, a literal that starts with a
 * spread and then adds fields gives each object a hidden class of its own. That costs memory, and slows every reader.
 */
export function extend<Base extends object, More extends object>(
  base: Base,
  more: More,
): Omit<Base, keyof More> & More {
  return { ...NOTHING, ...base, ...more };
}
