import type { Source } from "../files.ts";
import { type Piece, textOf } from "./lines.ts";

function cutAt(source: Source, starts: readonly number[], end: number): Piece[] {
  return starts.map((start, index) => ({ source, start, end: starts[index + 1] ?? end }));
}

/** Cuts before each `---`, as Kubernetes does, so that one broken document does not hide the faults of the next. */
export function yamlDocuments(source: Source): Piece[] {
  const markers = source.text.matchAll(/(?<![^\n])(?:%[A-Z]+ [^\n]*\n){0,9}---(?=\s|$)/g);
  return cutAt(source, [0, ...Array.from(markers, (marker) => marker.index)], source.text.length);
}

/**
 * The items of a List as kubectl writes it, each a sequence of one; `undefined` for any other document. The parser
 * needs many times a document's size in memory, which a dump of a large cluster would exhaust.
 */
export function listItems(piece: Piece): Piece[] | undefined {
  const text = textOf(piece);
  const frame = /^(?:---\s+)?apiVersion: v1\r?\n(kind: List\r?\n)?items:\r?\n(?=- )/.exec(text);
  if (!frame) return undefined;
  const starts: number[] = [];
  let end = text.length;
  for (const { 0: line, index } of text.slice(frame[0].length - 1).matchAll(/\n[^\s#]/g)) {
    if (line !== "\n-") {
      end = frame[0].length + index;
      break;
    }
    starts.push(piece.start + frame[0].length + index);
  }
  const closing = /^(kind: List\s*)?(metadata:( \{\})?\s*(resourceVersion: ""\s*)?)?$/.exec(text.slice(end));
  return closing && (frame[1] || closing[1]) ? cutAt(piece.source, starts, piece.start + end) : undefined;
}

/** JSON values one after another, as `jq` prints them. */
export function jsonValues(source: Source): Piece[] {
  const { text } = source;
  const starts: number[] = [];
  let depth = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "}" || char === "]") depth--;
    else if ((char === "{" || char === "[") && depth++ === 0) starts.push(starts.length === 0 ? 0 : at);
  }
  return cutAt(source, starts, text.length);
}
