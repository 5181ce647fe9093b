import { loadAll } from "js-yaml";

/** `Text` is what shows no sign of any format: a script without its first line, perhaps. */
export type Format =
  "MIME" | "a shell script" | "cloud-config" | "a NodeConfig" | "TOML" | "PowerShell" | "Ignition" | "Text";

const SIGNS: readonly (readonly [RegExp, Format])[] = [
  [/^(MIME-Version|Content-Type):/i, "MIME"],
  [/^#!/, "a shell script"],
  [/^#cloud-config/, "cloud-config"],
  [/^<powershell>/i, "PowerShell"],
  [/^\{\s*"ignition"\s*:/, "Ignition"],
  [/^(#[^\n]*\n|\s)*(\[+settings[.\]]|settings\.[\w.-]+\s*=)/, "TOML"],
  [/(^|[\n{,])\s*["']?apiVersion["']?\s*:\s*["']?node\.eks\.aws\//, "a NodeConfig"],
];

export function formatOf(text: string): Format {
  const start = text.trimStart();
  return SIGNS.find(([sign]) => sign.test(start))?.[1] ?? "Text";
}

/** The first line of the parser's complaint, if it has one. */
export function yamlFault(text: string): string | undefined {
  try {
    loadAll(text);
    return undefined;
  } catch (error) {
    return String((error as Error).message).split("\n")[0];
  }
}
