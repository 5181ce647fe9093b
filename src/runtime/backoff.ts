export interface Backoff {
  readonly firstMillis: number;
  readonly longestMillis: number;
}

/** The wait after so many failures in a row, counted from 1. It doubles each time. */
export function backoffMillis({ firstMillis, longestMillis }: Backoff, failures: number): number {
  return Math.min(firstMillis * 2 ** (failures - 1), longestMillis);
}
