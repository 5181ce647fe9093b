export type FieldPath = readonly (string | number)[];

/** A fault within one object. */
export interface FieldProblem {
  readonly path: FieldPath;
  readonly message: string;
  readonly fix?: string;
}

/** A fault in what the user gave, with as much of its place as is known. */
export interface Problem {
  readonly file?: string;
  readonly line?: number;
  /** Such as `NodePool/batch` or `Deployment/shop/web`. */
  readonly object?: string;
  readonly field?: string;
  readonly message: string;
  readonly fix?: string;
}

/** Past this many, the rest are usually the same mistake again, and finding each one's line takes time. */
export const MOST_PROBLEMS = 20;

export function describeField(path: FieldPath): string {
  const steps = path.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return /^[\w-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
  });
  return steps.join("").replace(/^\./, "");
}

export function describeProblem({ file, line, object, field, message, fix }: Problem): string {
  const place = file && line ? `${file}:${line}` : file;
  const sentence = [place, object, field, message].filter(Boolean).join(": ");
  return fix ? `${sentence}\n  ${fix}` : sentence;
}

/** Bad input or usage. Its message is complete, so it is shown without a stack trace. */
export class InputError extends Error {
  override readonly name = "InputError";
  readonly problems: readonly Problem[];

  constructor(...problems: Problem[]) {
    const lines = problems.slice(0, MOST_PROBLEMS).map(describeProblem);
    if (problems.length > MOST_PROBLEMS) lines.push(`There are more problems than these ${MOST_PROBLEMS}.`);
    super(lines.join("\n"));
    this.problems = problems.slice(0, MOST_PROBLEMS);
  }
}
