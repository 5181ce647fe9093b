import { YAMLException } from "js-yaml";
import type { Source } from "../files.ts";
import { InputError, MOST_PROBLEMS, type Problem } from "../input-error.ts";
import { MOST_ALIASED_VALUES, MOST_NESTING } from "../limits.ts";
import { lineAt, lineOf, type Origin, type Piece, textOf } from "./lines.ts";
import { jsonValues, listItems, yamlDocuments } from "./split.ts";
import { parseYaml } from "./yaml.ts";

export interface Document extends Origin {
  readonly value: unknown;
}

const TOO_DEEP = `nests deeper than the limit of ${MOST_NESTING} levels`;
const TOO_MANY_ALIASES = `aliases add more than the limit of ${MOST_ALIASED_VALUES.toLocaleString("en-US")} values`;
const TEMPLATE_FIX = "If this is a Helm template, pipe `helm template` into `-f -`.";

/** The documents of the first way of cutting in which every piece parses. Faults are left to the YAML parser. */
function attempt(pieces: readonly Piece[] | undefined, parse: (piece: Piece) => Document[]): Document[] | undefined {
  try {
    return pieces?.flatMap(parse);
  } catch {
    return undefined;
  }
}

function asJson(piece: Piece): Document[] {
  return [{ piece, path: [0], value: JSON.parse(textOf(piece)) }];
}

function asYaml(piece: Piece): Document[] {
  return parseYaml(textOf(piece)).map((value, index) => ({ piece, path: [index], value }));
}

function syntaxFix(reason: string, line: string, text: string): string | undefined {
  if (line.includes("{{")) return TEMPLATE_FIX;
  if (/^```/m.test(text)) return "Remove the lines with ``` that came along from Markdown.";
  if (/[:-]\u00a0|^ *\u00a0/m.test(text))
    return "Replace the no-break spaces, as web pages leave them, with plain ones.";
  if (/^ *\t/.test(line)) return "Indent with spaces, not tabs.";
  return reason.endsWith("appears twice") ? "Remove one, or put a line with --- between two objects." : undefined;
}

function syntaxProblem(piece: Piece, { reason, mark }: YAMLException): Problem {
  const place = { file: piece.source.file, line: lineAt(piece, mark?.position ?? 0) };
  if (reason.includes("maxDepth")) return { ...place, message: TOO_DEEP };
  if (reason.includes("maxTotalMergeKeys")) return { ...place, message: TOO_MANY_ALIASES };
  const text = textOf(piece);
  const start = text.lastIndexOf("\n", (mark?.position ?? 0) - 1) + 1;
  const [line = ""] = text.slice(start, start + 200).split("\n");
  return { ...place, message: `is not valid YAML or JSON: ${reason}`, fix: syntaxFix(reason, line, text) };
}

function parse(source: Source, problems: Problem[]): Document[] {
  if (/^\s*[{[]/.test(source.text)) {
    const json =
      attempt([{ source, start: 0, end: source.text.length }], asJson) ?? attempt(jsonValues(source), asJson);
    if (json) return json;
  }
  return yamlDocuments(source).flatMap((piece) => {
    if (problems.length > MOST_PROBLEMS) return [];
    try {
      return attempt(listItems(piece), asYaml) ?? asYaml(piece);
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      problems.push(syntaxProblem(piece, error));
      return [];
    }
  });
}

/** Drops null fields, as the API server does, and refuses what would take the later steps for ever to walk. */
function tidy(documents: readonly Document[], source: Source): void {
  // Without aliases, a file has fewer values than characters.
  let valuesLeft = source.text.length + MOST_ALIASED_VALUES;
  const walk = (value: object, depth: number, document: Document): void => {
    if (depth > MOST_NESTING || valuesLeft < 0) {
      const message = valuesLeft < 0 ? TOO_MANY_ALIASES : TOO_DEEP;
      throw new InputError({ file: source.file, line: lineOf(document, []), message });
    }
    const fields = value as Record<string, unknown>;
    const isList = Array.isArray(value);
    for (const key of isList ? value.keys() : Object.keys(value)) {
      const child = fields[key];
      valuesLeft--;
      if (!isList && (child === null || key === "__proto__")) delete fields[key];
      else if (typeof child === "object" && child !== null) walk(child, depth + 1, document);
    }
  };
  for (const document of documents) walk([document.value], 0, document);
}

/** The documents of a YAML or JSON file. Faults of syntax are added to `problems`; passing a limit throws. */
export function documentsOf(source: Source, problems: Problem[]): Document[] {
  const documents = parse(source, problems).filter(({ value }) => value !== null && value !== undefined);
  tidy(documents, source);
  return documents;
}
