/** Just under the longest string that Node.js can hold. */
export const MOST_FILE_BYTES = 500 * 2 ** 20;
export const MOST_NESTING = 100;
/** How many values the aliases and merge keys of one file may add to those that are written out. */
export const MOST_ALIASED_VALUES = 2_000_000;
/** Pods that all workloads together may yield. Kubernetes supports 150,000 in a cluster. */
export const MOST_PODS = 500_000;
/** Nodes that all static NodePools together may ask for. Kubernetes supports 5,000 in a cluster. */
export const MOST_STATIC_NODES = 20_000;
