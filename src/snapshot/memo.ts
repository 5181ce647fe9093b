export function sameItems(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}

/** Repeats its last result while the arguments are the same objects. */
export function memoLast<Args extends readonly unknown[], Result>(
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  let last: { args: Args; result: Result } | undefined;
  return (...args) => {
    if (!last || !sameItems(last.args, args)) last = { args, result: compute(...args) };
    return last.result;
  };
}

/** One value for each owner, made again only when one of its inputs is another object. */
export class Derived<Result> {
  readonly #made = new WeakMap<object, { inputs: readonly unknown[]; result: Result }>();

  of(owner: object, inputs: readonly unknown[], make: () => Result): Result {
    const made = this.#made.get(owner);
    if (made && sameItems(made.inputs, inputs)) return made.result;
    const result = make();
    this.#made.set(owner, { inputs, result });
    return result;
  }
}

/** Gives the list of the call before where the new one holds the same objects. */
export function steadyList<T>(): (list: readonly T[]) => readonly T[] {
  let last: readonly T[] = [];
  return (list) => {
    if (!sameItems(last, list)) last = list;
    return last;
  };
}

/** By code unit: `localeCompare` would make plans depend on the machine's locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
