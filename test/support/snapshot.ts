import { ec2Platform } from "../../src/cloud/aws/platform.ts";
import { DEFAULT_SETTINGS } from "../../src/model/settings.ts";
import { createSnapshotStore } from "../../src/snapshot/create-store.ts";
import { NOW_MILLIS } from "./objects.ts";

export const platform = ec2Platform({});

export function storeOf(objects, { pending = "Unbound", ...settings } = {}) {
  const store = createSnapshotStore({ platform, settings: { ...DEFAULT_SETTINGS, ...settings }, pending });
  for (const object of objects.flat()) store.put(object);
  return store;
}

/** The objects as decisions see them. Without an EC2NodeClass, the default one stands in. */
export const snapshotOf = (objects, { now = NOW_MILLIS, ...options } = {}) => storeOf(objects, options).snapshot(now);
