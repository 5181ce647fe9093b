import type { Loop } from "../context.ts";
import { conditionLoop } from "./conditions.ts";
import { interruptionLoop } from "./interruptions.ts";
import { moveLoop } from "./moves/loop.ts";
import { successorLoop } from "./successors.ts";
import { terminationLoop } from "./terminate/loop.ts";

export const disruptionLoops: readonly Loop[] = [
  terminationLoop,
  interruptionLoop,
  moveLoop,
  successorLoop,
  conditionLoop,
];
