// What a report holds: plain data that a command writes into the file and the browser draws. No string is markup.

export type Tone = "good" | "caution" | "bad" | "accent";

export interface Figure {
  readonly label: string;
  readonly value: string;
  readonly note?: string;
  readonly tone?: Tone;
}

export interface RichCell {
  readonly text: string;
  /** What it sorts by. */
  readonly value?: number;
  /** Draws it as a badge. */
  readonly tone?: Tone;
}

export type Cell = string | RichCell;

export interface Column {
  readonly title: string;
  /** A `bar` is a number that is also drawn. A `category` has few values, and the table can be narrowed to one. */
  readonly kind: "name" | "category" | "number" | "bar" | "sentence";
}

export interface Table {
  readonly kind: "table";
  readonly title: string;
  readonly columns: readonly Column[];
  readonly rows: readonly (readonly Cell[])[];
}

export interface List {
  readonly kind: "list";
  readonly title?: string;
  readonly items: readonly string[];
  readonly ordered?: boolean;
}

export interface Code {
  readonly kind: "code";
  readonly title: string;
  readonly text: string;
}

export interface Series {
  readonly label: string;
  /** One for each of the timeline's `times`; `null` leaves a gap. */
  readonly values: readonly (number | null)[];
  readonly look: "area" | "line" | "limit";
}

export interface Chart {
  readonly title: string;
  readonly unit: "dollars" | "count";
  readonly series: readonly Series[];
}

/** Charts over the same time. Times are Unix seconds, and a value holds until the next time. */
export interface Timeline {
  readonly kind: "timeline";
  readonly times: readonly number[];
  readonly charts: readonly Chart[];
  readonly events: readonly { readonly time: number; readonly text: string }[];
}

export interface DrawnPod {
  readonly name: string;
  readonly workload: string;
  /** One for each of the map's `resources`. */
  readonly requests: readonly number[];
  readonly daemon?: true;
  /** Such as `from ip-10-0-1-5`. */
  readonly note?: string;
}

export interface DrawnNode {
  readonly name: string;
  readonly pool: string;
  /** Its instance type, zone and capacity type, as far as they are known. */
  readonly traits: readonly string[];
  readonly pricePerHour?: number;
  readonly priceIsEstimate: boolean;
  /** One for each of the map's `resources`. */
  readonly allocatable: readonly number[];
  readonly pods: readonly DrawnPod[];
  readonly badge?: { readonly text: string; readonly tone: Tone };
  /** What was decided about it, and why. */
  readonly note?: string;
}

export interface NodeMap {
  readonly kind: "nodes";
  /** By their names in Kubernetes. */
  readonly resources: readonly string[];
  /** The same cluster at several moments, or under several set-ups. */
  readonly views: readonly { readonly title: string; readonly nodes: readonly DrawnNode[] }[];
}

export type Block = Table | List | Code | Timeline | NodeMap;

export interface Section {
  readonly title: string;
  readonly intro?: string;
  readonly tone?: Tone;
  readonly blocks: readonly Block[];
}

export interface Page {
  readonly command: string;
  readonly title: string;
  readonly subtitle: string;
  readonly figures: readonly Figure[];
  readonly sections: readonly Section[];
}
