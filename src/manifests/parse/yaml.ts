import * as yaml from "js-yaml";
import { KUBERNETES_SCHEMA } from "../../api/yaml-schema.ts";
import { MOST_ALIASED_VALUES, MOST_NESTING } from "../limits.ts";

export function eventsOf(text: string): yaml.Event[] {
  return yaml.parseEvents(text, { maxDepth: MOST_NESTING });
}

/** The index after the node that starts at `index`. */
function skipNode(events: readonly yaml.Event[], index: number): number {
  let depth = 0;
  let next = index;
  do {
    const type = events[next++]?.type ?? yaml.EVENT_ID.POP;
    if (type === yaml.EVENT_ID.POP) depth--;
    else if (type !== yaml.EVENT_ID.SCALAR && type !== yaml.EVENT_ID.ALIAS) depth++;
  } while (depth > 0);
  return next;
}

/** The indexes of the nodes directly inside the collection at `index`. In a mapping, keys and values alternate. */
export function childrenOf(events: readonly yaml.Event[], index: number): number[] {
  const children: number[] = [];
  for (let at = index + 1; at < events.length && events[at]?.type !== yaml.EVENT_ID.POP; at = skipNode(events, at)) {
    children.push(at);
  }
  return children;
}

export function scalarAt(text: string, events: readonly yaml.Event[], index: number | undefined): string | undefined {
  const event = events[index ?? -1];
  return event?.type === yaml.EVENT_ID.SCALAR ? yaml.getScalarValue(text, event) : undefined;
}

/** Helm charts often repeat a label with the same value, which is harmless. Any other repeat loses something. */
function refuseConflictingKeys(text: string, events: readonly yaml.Event[]): void {
  for (const [index, { type }] of events.entries()) {
    if (type !== yaml.EVENT_ID.MAPPING) continue;
    const children = childrenOf(events, index);
    const seen = new Map<string, string | undefined>();
    for (let at = 0; at < children.length; at += 2) {
      const event = events[children[at] ?? -1];
      if (event?.type !== yaml.EVENT_ID.SCALAR) continue;
      const key = yaml.getScalarValue(text, event);
      const value = scalarAt(text, events, children[at + 1]);
      if (key !== "<<" && seen.has(key) && (value === undefined || seen.get(key) !== value)) {
        yaml.YAMLException.throwAt(text, event.valueStart, `the key ${JSON.stringify(key)} appears twice`);
      }
      seen.set(key, value);
    }
  }
}

/** Throws a `YAMLException`. */
export function parseYaml(text: string): unknown[] {
  const events = eventsOf(text);
  const options = { source: text, schema: KUBERNETES_SCHEMA, maxTotalMergeKeys: MOST_ALIASED_VALUES };
  try {
    return yaml.constructFromEvents(events, options);
  } catch (error) {
    if (!(error instanceof yaml.YAMLException) || !error.reason.startsWith("duplicated")) throw error;
    refuseConflictingKeys(text, events);
    return yaml.constructFromEvents(events, { ...options, json: true });
  }
}
