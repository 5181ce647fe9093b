import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { basename, delimiter, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = resolve(fileURLToPath(import.meta.url), "../../../..");

/** TENON_K8S_BIN names one folder, or several as PATH does. */
export function programPath(name: string): string {
  const folders = (process.env.TENON_K8S_BIN || join(ROOT, ".cache/k8s/bin")).split(delimiter);
  return join(folders.find((folder) => existsSync(join(folder, name))) ?? folders[0]!, name);
}

export interface Process {
  readonly pid: number;
  /** The exit code, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  running(): boolean;
  /** The last few megabytes of both streams. */
  output(): string;
  stop(signal?: NodeJS.Signals): Promise<number | string>;
}

const MOST_OUTPUT = 8_000_000;

/** Waits for its input to close, which happens however the test process ends, then kills the program that it names. */
const REAPER = 'read -r line; [ "$line" = spare ] || kill -KILL "$0"';

/**
 * Starts a program that cannot outlive this process. It gets only the given environment, and PATH. Where
 * TENON_TEST_LOGS names a folder, its output is kept there.
 */
export function startProcess(command: string, args: readonly string[], env: NodeJS.ProcessEnv = {}): Process {
  const child = spawn(command, args, { env: { PATH: process.env.PATH, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  if (child.pid === undefined) {
    child.on("error", () => undefined);
    throw new Error(`cannot start ${command}`);
  }
  const reaper = spawn("/bin/sh", ["-c", REAPER, String(child.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  reaper.stdin.on("error", () => undefined);
  child.on("exit", () => reaper.stdin.end("spare\n"));

  const folder = process.env.TENON_TEST_LOGS;
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      if (folder) appendFileSync(join(folder, `${basename(command)}-${child.pid}.log`), text);
      output += text;
      if (output.length > MOST_OUTPUT) output = output.slice(-MOST_OUTPUT / 2);
    });
  }
  const exited = once(child, "close").then(([code, signal]) => code ?? signal);
  return {
    pid: child.pid,
    exited,
    running: () => child.exitCode === null && child.signalCode === null,
    output: () => output,
    stop(signal = "SIGKILL") {
      child.kill(signal);
      return exited;
    },
  };
}

/** Gives standard output. Rejects, with standard error, where the program fails. */
export function runProgram(
  command: string,
  args: readonly string[],
  input = "",
  env: NodeJS.ProcessEnv = {},
  cwd?: string,
) {
  return new Promise<string>((done, fail) => {
    const options = { env: { PATH: process.env.PATH, ...env }, cwd, maxBuffer: 2 ** 28, timeout: 500_000 };
    const child = execFile(command, args, options, (error, stdout, stderr) =>
      error
        ? fail(new Error(`${command} ${args.join(" ")}: ${stderr || error.message}`, { cause: { stdout } }))
        : done(stdout),
    );
    child.stdin?.on("error", () => undefined).end(input);
  });
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** Repeats `check` until it gives something truthy without throwing, so it may hold assertions and end in `true`. */
export async function eventually<T>(
  what: string,
  check: () => T | Promise<T>,
  { seconds = 120, everyMillis = 250, needs = [] as readonly Process[] } = {},
): Promise<NonNullable<T>> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    let cause: unknown;
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    const dead = needs.find((process) => !process.running());
    if (dead || Date.now() > deadline) {
      const tails = (dead ? [dead] : needs).map((process) => process.output().slice(-3000));
      const why = dead ? "a process ended while waiting" : `waited ${seconds} s`;
      throw new Error([`${why} until ${what}`, cause ?? "", ...tails].join("\n"), { cause });
    }
    await setTimeout(everyMillis);
  }
}
