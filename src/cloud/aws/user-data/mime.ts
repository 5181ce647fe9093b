import { UserDataError } from "./boot.ts";
import { formatOf, yamlFault } from "./format.ts";

export const NODE_CONFIG_TYPE = "application/node.eks.aws";
const CLOUD_CONFIG_TYPE = "text/cloud-config";
const CLOUD_INIT_KEYS = /^(runcmd|bootcmd|write_files|packages):/m;

export interface Part {
  /** As written, without the empty line that ends them. */
  readonly headers: string;
  readonly body: string;
}

function headerOf({ headers }: Part, name: string): string {
  return new RegExp(`^${name}:(.*)$`, "im").exec(headers.replace(/\n[ \t]+/g, " "))?.[1]?.trim() ?? "";
}

export function mediaTypeOf(part: Part): string {
  return headerOf(part, "Content-Type")
    .replace(/\s*;.*/, "")
    .toLowerCase();
}

function splitPart(text: string): Part {
  const gap = /(^|\n)[ \t]*\n/.exec(text);
  const part = { headers: text.slice(0, gap?.index).trimEnd(), body: gap ? text.slice(gap.index + gap[0].length) : "" };
  const stray = part.headers.split("\n").find((line) => !/^([\w-]+:|[ \t]|$)/.test(line));
  if (stray) throw new UserDataError(`is not valid MIME: an empty line must come between headers and "${stray}"`);
  return part;
}

function partsOfMessage(text: string): Part[] {
  const message = splitPart(text.trimStart());
  if (!mediaTypeOf(message).startsWith("multipart/")) return [message];
  const [, quoted, bare] = /boundary=(?:"([^"]+)"|([^\s;]+))/i.exec(headerOf(message, "Content-Type")) ?? [];
  const boundary = quoted ?? bare;
  if (!boundary) throw new UserDataError("is not valid MIME: its Content-Type names no boundary");
  const sections: string[][] = [];
  for (const line of message.body.split("\n")) {
    if (line.trimEnd() === `--${boundary}--`) break;
    if (line.trimEnd() === `--${boundary}`) sections.push([]);
    else sections.at(-1)?.push(line);
  }
  if (sections.length === 0) throw new UserDataError(`is not valid MIME: no line is its boundary, --${boundary}`);
  // People often end with an opening boundary, which leaves an empty section.
  const texts = sections.map((lines) => lines.join("\n")).filter((section) => section.trim() !== "");
  return texts.map(splitPart);
}

/** cloud-init mangles text beyond ASCII unless it comes encoded. */
export function textPart(mediaType: string, body: string): Part {
  if (Buffer.byteLength(body) === body.length)
    return { headers: `Content-Type: ${mediaType}; charset="us-ascii"`, body };
  const encoded = Buffer.from(body).toString("base64").replace(/.{76}/g, "$&\n");
  return { headers: `Content-Type: ${mediaType}; charset="utf-8"\nContent-Transfer-Encoding: base64`, body: encoded };
}

function unchecked(text: string): Part[] {
  const format = formatOf(text);
  if (format === "MIME") return partsOfMessage(text);
  if (format === "a NodeConfig") return [{ headers: `Content-Type: ${NODE_CONFIG_TYPE}`, body: text }];
  if (format === "cloud-config") return [textPart(CLOUD_CONFIG_TYPE, text.trimStart())];
  if (format !== "a shell script" && format !== "Text") {
    throw new UserDataError(`is ${format}, but Amazon Linux takes a shell script, cloud-config or MIME`);
  }
  if (text.trimStart().startsWith("#cloud-boothook")) return [textPart("text/cloud-boothook", text.trimStart())];
  if (format === "Text" && CLOUD_INIT_KEYS.test(text) && !yamlFault(text)) {
    throw new UserDataError('would run as a shell script: start it with the line "#cloud-config"');
  }
  return [textPart("text/x-shellscript", text.trimStart())];
}

/** The user's own user data as parts, whichever way it is written. */
export function partsOf(own: string): Part[] {
  const parts = own.trim() === "" ? [] : unchecked(own.replaceAll("\r", ""));
  for (const part of parts) {
    const isYaml = [NODE_CONFIG_TYPE, CLOUD_CONFIG_TYPE].includes(mediaTypeOf(part));
    const fault = isYaml && !headerOf(part, "Content-Transfer-Encoding").includes("base64") && yamlFault(part.body);
    if (fault) throw new UserDataError(`has a part of type ${mediaTypeOf(part)} that is not valid YAML: ${fault}`);
  }
  return parts;
}

export function joinParts(parts: readonly Part[]): string {
  let boundary = "//";
  for (let count = 1; parts.some(({ body }) => body.includes(`--${boundary}`)); count++) boundary = `part-${count}//`;
  const sections = parts.map(({ headers, body }) => `--${boundary}\n${headers && `${headers}\n`}\n${body}\n`);
  return `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="${boundary}"\n\n${sections.join("")}--${boundary}--\n`;
}
