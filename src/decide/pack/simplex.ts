const EPSILON = 1e-10;
/** Far more than these small programs need. It guards against cycling. */
const MOST_PIVOTS = 200;

export interface Covering {
  /** What covering each row costs at the margin. They add up to the least total cost. */
  readonly duals: number[];
  /** How many units of all columns together the cheapest cover takes. */
  readonly units: number;
}

/**
 * Finds the cheapest fractional mix of columns that covers every row once. `shares` holds, column after column, the
 * share of each row that one unit covers. It runs the simplex method on the dual, where zero is a feasible start.
 */
export function cheapestCover(shares: readonly number[], costs: readonly number[], rows: number): Covering {
  const width = rows + 1;
  const last = costs.length * width;
  const table = new Float64Array(last + width).fill(-1, last, last + rows);
  const at = (index: number): number => table[index] as number;
  for (const [column, cost] of costs.entries()) {
    for (let row = 0; row < rows; row++) table[column * width + row] = shares[column * rows + row] as number;
    table[column * width + rows] = cost;
  }
  // Variables below `rows` are the duals; the others are the columns' slacks.
  const free = Array.from({ length: rows }, (_, row) => row);
  const basic = costs.map((_, column) => rows + column);

  for (let pivots = 0; pivots < MOST_PIVOTS; pivots++) {
    let entering = 0;
    for (let row = 1; row < rows; row++) if (at(last + row) < at(last + entering)) entering = row;
    if (at(last + entering) > -EPSILON) break;
    let leaving = -1;
    let tightest = Number.POSITIVE_INFINITY;
    for (let start = 0; start < last; start += width) {
      const rate = at(start + entering);
      if (rate <= EPSILON || at(start + rows) / rate >= tightest) continue;
      tightest = at(start + rows) / rate;
      leaving = start;
    }
    // No column covers this row, so it can have no price.
    if (leaving < 0) {
      table[last + entering] = 0;
      continue;
    }
    pivot(table, width, leaving, entering);
    [free[entering], basic[leaving / width]] = [basic[leaving / width] as number, free[entering] as number];
  }

  const duals = new Array<number>(rows).fill(0);
  for (const [column, variable] of basic.entries()) {
    if (variable < rows) duals[variable] = Math.max(0, at(column * width + rows));
  }
  return { duals, units: free.reduce((sum, variable, row) => sum + (variable < rows ? 0 : at(last + row)), 0) };
}

function pivot(table: Float64Array, width: number, leaving: number, entering: number): void {
  const rate = table[leaving + entering] as number;
  table[leaving + entering] = 1;
  for (let index = 0; index < width; index++) (table[leaving + index] as number) /= rate;
  for (let start = 0; start < table.length; start += width) {
    const factor = table[start + entering] as number;
    if (start === leaving || factor === 0) continue;
    table[start + entering] = 0;
    for (let index = 0; index < width; index++) {
      (table[start + index] as number) -= factor * (table[leaving + index] as number);
    }
  }
}
