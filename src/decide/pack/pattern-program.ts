const EPSILON = 1e-9;

/** A way to fill a node: how many pods of each class, by the class's row. */
export interface Column {
  readonly cost: number;
  readonly entries: readonly (readonly [row: number, count: number])[];
}

/**
 * The cheapest fractional mix of known patterns that places every class exactly, kept optimal as patterns come in. It
 * is the revised simplex method with a dense inverse, which suits some hundred rows.
 */
export class PatternProgram<Pattern extends Column> {
  readonly #rows: number;
  readonly #inverse: Float64Array;
  readonly basis: Pattern[];
  /** How often each pattern of the basis is used. */
  readonly uses: Float64Array;
  /** What one more pod of each class would cost. */
  readonly duals: Float64Array;

  /** `singles` holds, for each row, a pattern of that class alone. */
  constructor(singles: readonly Pattern[], counts: readonly number[]) {
    const rows = singles.length;
    const perNode = singles.map(({ entries }) => entries[0]?.[1] ?? 1);
    this.#rows = rows;
    this.#inverse = new Float64Array(rows * rows);
    this.basis = [...singles];
    this.uses = Float64Array.from(counts, (count, row) => count / (perNode[row] as number));
    this.duals = Float64Array.from(singles, ({ cost }, row) => cost / (perNode[row] as number));
    for (let row = 0; row < rows; row++) this.#inverse[row * rows + row] = 1 / (perNode[row] as number);
  }

  get cost(): number {
    return this.basis.reduce((sum, { cost }, at) => sum + cost * (this.uses[at] as number), 0);
  }

  /** Pivots while one of the patterns lowers the cost, up to `mostPivots` times. Gives the steps taken. */
  improveWith(patterns: readonly Pattern[], mostPivots: number): number {
    let steps = 0;
    for (let pivots = 0; pivots < mostPivots; pivots++) {
      let entering: Pattern | undefined;
      let most = 1e-6;
      for (const pattern of patterns) {
        const gain = this.#gainOf(pattern) / pattern.cost;
        if (gain > most) [entering, most] = [pattern, gain];
      }
      steps += patterns.length + this.#rows ** 2 / 32;
      if (!entering || !this.#pivot(entering)) break;
    }
    return steps;
  }

  #gainOf({ cost, entries }: Column): number {
    let value = 0;
    for (const entry of entries) value += (this.duals[entry[0]] as number) * entry[1];
    return value - cost;
  }

  #pivot(entering: Pattern): boolean {
    const [rows, inverse, uses] = [this.#rows, this.#inverse, this.uses];
    const rates = new Float64Array(rows);
    let leaving = -1;
    let step = Number.POSITIVE_INFINITY;
    for (let at = 0; at < rows; at++) {
      let rate = 0;
      for (const entry of entering.entries) rate += (inverse[at * rows + entry[0]] as number) * entry[1];
      rates[at] = rate;
      if (rate > EPSILON && (uses[at] as number) / rate < step) [leaving, step] = [at, (uses[at] as number) / rate];
    }
    if (leaving < 0) return false;
    const gain = this.#gainOf(entering);
    const pivotRow = inverse.subarray(leaving * rows, (leaving + 1) * rows);
    for (let row = 0; row < rows; row++) {
      (pivotRow[row] as number) /= rates[leaving] as number;
      (this.duals[row] as number) -= gain * (pivotRow[row] as number);
    }
    for (let at = 0; at < rows; at++) {
      const rate = rates[at] as number;
      if (at === leaving || Math.abs(rate) < EPSILON) continue;
      uses[at] = Math.max(0, (uses[at] as number) - step * rate);
      for (let row = 0; row < rows; row++) (inverse[at * rows + row] as number) -= rate * (pivotRow[row] as number);
    }
    uses[leaving] = step;
    this.basis[leaving] = entering;
    return true;
  }
}
