/** The operator's choices that bear on decisions. */
export interface Settings {
  /** Dollars that every node costs beyond its instance and disks: agents, licences. */
  readonly nodeCostPerHour: number;
  readonly preferencePolicy: "Respect" | "Ignore";
  readonly minValuesPolicy: "Strict" | "BestEffort";
  /** Whether new nodes are kept for their planned pods. Plans that are not steered leave slack. */
  readonly steering: boolean;
  /** The share of the removed nodes' cost that a replacement must save. */
  readonly minSavingShare: number;
  readonly spotToSpot: boolean;
  readonly nodeRepair: boolean;
  /** No voluntary disruption starts before this time. */
  readonly pausedUntilMillis: number;
  readonly machinePools: "coexist" | "scale";
  /** How long a pod that an autoscaled machine pool could hold is left to Cluster Autoscaler. */
  readonly clusterAutoscalerWaitMillis: number;
}

export const DEFAULT_SETTINGS: Settings = {
  nodeCostPerHour: 0,
  preferencePolicy: "Respect",
  minValuesPolicy: "Strict",
  steering: true,
  minSavingShare: 0.05,
  spotToSpot: true,
  nodeRepair: true,
  pausedUntilMillis: 0,
  machinePools: "coexist",
  clusterAutoscalerWaitMillis: 120_000,
};
