import { createReadStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "./input-error.ts";
import { MOST_FILE_BYTES } from "./limits.ts";

export interface Source {
  /** The name that messages use. */
  readonly file: string;
  readonly text: string;
  /** Found in a folder, where files that are no manifests, such as a chart's values, are to be expected. */
  readonly found?: boolean;
}

const STDIN = "standard input";
const MANIFEST = /\.(ya?ml|json)$/i;
const REASONS: Readonly<Record<string, string>> = {
  ENOENT: "no such file or folder",
  ENOTDIR: "no such file or folder",
  EACCES: "permission denied",
  EISDIR: "is a folder",
};

function unreadable(file: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  const { code = "", message } = error as NodeJS.ErrnoException;
  return new InputError({ file, message: REASONS[code] ?? `cannot be read: ${message}` });
}

function tooLarge(file: string): InputError {
  const message = `is larger than the limit of ${MOST_FILE_BYTES / 2 ** 20} MiB a file`;
  return new InputError({ file, message, fix: "Split it, by namespace for example, or use --from-cluster." });
}

export function decodeText(bytes: Uint8Array): string {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  const encoding = mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

async function readStream(file: string, stream: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MOST_FILE_BYTES) throw tooLarge(file);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}

async function readFile(file: string, found: boolean): Promise<Source> {
  try {
    if ((await stat(file)).size > MOST_FILE_BYTES) throw tooLarge(file);
    return { file, text: await readStream(file, createReadStream(file, { highWaterMark: 2 ** 20 })), found };
  } catch (error) {
    throw unreadable(file, error);
  }
}

/** `visited` holds real paths, since links can form a loop. */
async function manifestsIn(folder: string, visited: Set<string>): Promise<string[]> {
  const real = await realpath(folder);
  if (visited.has(real)) return [];
  visited.add(real);
  const files: string[] = [];
  const names = (await readdir(folder)).sort();
  if (names.includes("Chart.yaml") && names.includes("templates")) {
    const fix = "Pipe `helm template` into `-f -`, or name only the folders that hold plain manifests.";
    throw new InputError({ file: folder, message: "is a Helm chart, which has to be rendered first", fix });
  }
  for (const name of names) {
    if (name.startsWith(".") || name === "node_modules") continue;
    const path = join(folder, name);
    const entry = await stat(path).catch(() => undefined);
    if (entry?.isDirectory()) files.push(...(await manifestsIn(path, visited)));
    // A broken link is kept, so that reading it says so. A pipe is not, since reading it might never end.
    else if (MANIFEST.test(name) && (entry?.isFile() ?? true)) files.push(path);
  }
  return files;
}

async function readPath(path: string): Promise<Source[]> {
  if (path === "-") return [{ file: STDIN, text: await readStream(STDIN, process.stdin) }];
  if (!(await stat(path)).isDirectory()) return [await readFile(path, false)];
  const files = await manifestsIn(path, new Set());
  if (files.length === 0) throw new InputError({ file: path, message: "holds no .yaml, .yml or .json file" });
  const sources: Source[] = [];
  for (const file of files) sources.push(await readFile(file, true));
  return sources;
}

/** Each path is a file, a folder, or `-` for standard input. */
export async function readSources(paths: readonly string[]): Promise<Source[]> {
  const sources: Source[] = [];
  for (const path of new Set(paths)) {
    const read = await readPath(path).catch((error) => Promise.reject(unreadable(path, error)));
    for (const source of read) sources.push(source);
  }
  return sources;
}
