const EPSILON = 1e-10;
/** Far more than these small programs need. It guards against cycling. */
const MOST_PIVOTS = 200;

export interface Covering {
  /** What covering each row costs at the margin. They add up to the least total cost. */
  readonly duals: number[];
  /** How much of each column the cheapest cover takes. */
  readonly amounts: number[];
}

/**
 * Finds the cheapest fractional mix of columns that covers every row once. `columns` holds, for one column after
 * another, the share of each row that a unit covers and then its cost; it needs room for one more, and is used up.
 * It runs the simplex method on the dual, where zero is a feasible start.
 */
export function cheapestCover(columns: Float64Array, rows: number): Covering {
  const width = rows + 1;
  const last = columns.length - width;
  const table = columns.fill(-1, last, last + rows);
  const at = (index: number): number => table[index] as number;
  // Variables below `rows` are the duals; the others are the columns' slacks.
  const free: number[] = [];
  const basic: number[] = [];
  for (let variable = 0; variable < rows + last / width; variable++) (variable < rows ? free : basic).push(variable);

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
  for (let column = 0; column < basic.length; column++) {
    const variable = basic[column] as number;
    if (variable < rows) duals[variable] = Math.max(0, at(column * width + rows));
  }
  const amounts = new Array<number>(basic.length).fill(0);
  for (const [row, variable] of free.entries()) if (variable >= rows) amounts[variable - rows] = at(last + row);
  return { duals, amounts };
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
