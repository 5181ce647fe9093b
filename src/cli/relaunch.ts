// Node starts four helper threads however few cores there are. A simulation keeps them busy compiling, and on two cores
// they take a tenth of the main thread's time. Their number can be set only as a process starts.
import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { EXIT } from "./output.ts";

/** One thread fewer than there are cores. */
const FITTED_POOL = "--v8-pool-size=0";
const DEFAULT_THREADS = 4;
const LONG_COMMANDS: ReadonlySet<string | undefined> = new Set(["simulate", "compare"]);
/** As a shell writes `<(...)`. A new process would not inherit it. */
const DESCRIPTOR = /\/(dev|proc\/[^/]+)\/fd\//;

/** Never where somebody chose Node's options: they may be for a debugger or a profiler. */
export function gainsByRelaunch(
  { argv, execArgv, env }: Pick<NodeJS.Process, "argv" | "execArgv" | "env"> = process,
  cores = availableParallelism(),
): boolean {
  const args = argv.slice(2);
  if (!LONG_COMMANDS.has(args[0]) || cores > DEFAULT_THREADS) return false;
  const isChosen = execArgv.length > 0 || /--(v8[-_]pool|inspect|\w+-prof)/.test(env.NODE_OPTIONS ?? "");
  return !isChosen && !args.some((arg) => DESCRIPTOR.test(arg));
}

/** Runs this command again with a pool that fits the machine, and ends as that process does. */
export async function relaunch(): Promise<void> {
  const [, script = "", ...args] = process.argv;
  const [code, signal] = await once(fork(script, args, { execArgv: [FITTED_POOL], stdio: "inherit" }), "exit");
  process.exitCode = code ?? EXIT.failed;
  if (signal) process.kill(process.pid, signal);
}

/** Has a relaunched process end with the one that started it, however that ends. */
export function followLauncher(): void {
  if (!process.send || !process.execArgv.includes(FITTED_POOL)) return;
  if (!process.connected) process.exit(EXIT.failed);
  process.once("disconnect", () => process.exit(EXIT.failed));
  process.channel?.unref();
}
