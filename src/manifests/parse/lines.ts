import { EVENT_ID, type Event } from "js-yaml";
import type { Source } from "../files.ts";
import type { FieldPath } from "../input-error.ts";
import { childrenOf, eventsOf, scalarAt } from "./yaml.ts";

/** A stretch of a file that parses alone. */
export interface Piece {
  readonly source: Source;
  readonly start: number;
  readonly end: number;
}

/** Where a value was written. Lines are found only for an error, by parsing its piece again. */
export interface Origin {
  readonly piece: Piece;
  /** The index of its document within the piece, then the way down from there. */
  readonly path: FieldPath;
}

const parsed = new WeakMap<Piece, readonly Event[]>();

export function textOf({ source, start, end }: Piece): string {
  return source.text.slice(start, end);
}

export function lineAt({ source, start }: Piece, offset: number): number {
  let line = 1;
  for (let at = source.text.indexOf("\n"); at >= 0 && at < start + offset; at = source.text.indexOf("\n", at + 1)) {
    line++;
  }
  return line;
}

function offsetOf(event: Event | undefined): number {
  if (event?.type === EVENT_ID.SCALAR) return event.valueStart;
  if (event?.type === EVENT_ID.ALIAS) return event.anchorStart;
  return event?.type === EVENT_ID.MAPPING || event?.type === EVENT_ID.SEQUENCE ? event.start : -1;
}

/** The child that a step leads to, and the event that marks its line: its key, where it has one. */
function stepInto(text: string, events: readonly Event[], index: number, step: string | number): number[] {
  const type = events[index]?.type;
  if (type !== EVENT_ID.MAPPING && type !== EVENT_ID.SEQUENCE) return [];
  const children = childrenOf(events, index);
  if (type === EVENT_ID.SEQUENCE) {
    const item = children[Number(step)];
    return item === undefined ? [] : [item, item];
  }
  const at = children.findLastIndex((child, place) => place % 2 === 0 && scalarAt(text, events, child) === `${step}`);
  return at < 0 ? [] : children.slice(at, at + 2).reverse();
}

function eventsOfPiece(piece: Piece): readonly Event[] {
  try {
    const events = parsed.get(piece) ?? eventsOf(textOf(piece));
    parsed.set(piece, events);
    return events;
  } catch {
    // Some JSON is not YAML. The line is then that of the piece.
    return [];
  }
}

/** The line of a field, or of the nearest field around it that is written out. */
export function lineOf({ piece, path }: Origin, field: FieldPath): number {
  const [document, ...steps] = [...path, ...field];
  const text = textOf(piece);
  const events = eventsOfPiece(piece);
  let index = (childrenOf(events, -1)[Number(document)] ?? 0) + 1;
  let offset = Math.max(offsetOf(events[index]), 0);
  for (const step of steps) {
    const [child, marker] = stepInto(text, events, index, step);
    if (child === undefined) break;
    index = child;
    offset = Math.max(offset, offsetOf(events[marker ?? child]));
  }
  return lineAt(piece, offset);
}
