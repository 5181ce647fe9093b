import type { Loop } from "../context.ts";
import { interruptionLoop } from "./interruptions.ts";
import { terminationLoop } from "./terminate/loop.ts";

export const disruptionLoops: readonly Loop[] = [terminationLoop, interruptionLoop];
