import type * as z from "zod";

/** One validation in two forms: CEL for the API server, and a function for files. */
export interface Rule<T> {
  readonly cel: string;
  readonly message: string;
  /** Left out for a rule that compares with `oldSelf`, which only an API server has. */
  readonly holds?: (value: T) => boolean;
}

/** Call it once for a schema, with all its rules: a second call would replace the first one's CEL. */
export function withRules<S extends z.ZodType>(schema: S, ...rules: Rule<z.output<S>>[]): S {
  let checked = schema;
  for (const { holds, message } of rules) if (holds) checked = checked.refine(holds, message);
  const validations = rules.map(({ cel, message }) => ({ rule: cel, message }));
  return checked.meta({ ...schema.meta(), "x-kubernetes-validations": validations });
}

/** A rule for each item of a list, so that an error in a file points at the item. The CEL calls the item `x`. */
export function withItemRules<Item extends z.ZodType>(
  list: z.ZodArray<Item>,
  itemRules: Required<Rule<z.output<Item>>>[],
  ...listRules: Rule<z.output<Item>[]>[]
): z.ZodArray<Item> {
  const checked = list.superRefine((items, context) => {
    for (const [index, item] of items.entries()) {
      for (const { holds, message } of itemRules) {
        if (!holds(item)) context.addIssue({ code: "custom", message, path: [index] });
      }
    }
  });
  const overAll = itemRules.map(({ cel, message }) => ({ cel: `self.all(x, ${cel})`, message }));
  return withRules(checked, ...overAll, ...listRules);
}

/** A rule for each key of a map. The CEL calls the key `x`. */
export function withKeyRules<S extends z.ZodRecord>(map: S, ...keyRules: Required<Rule<string>>[]): S {
  const checked = map.superRefine((entries, context) => {
    for (const key of Object.keys(entries)) {
      for (const { holds, message } of keyRules) {
        if (!holds(key)) context.addIssue({ code: "custom", message, path: [key], params: { aboutKey: true } });
      }
    }
  });
  return withRules(checked, ...keyRules.map(({ cel, message }) => ({ cel: `self.all(x, ${cel})`, message })));
}

export function countSet<T extends object>(value: T, ...fields: (keyof T)[]): number {
  return fields.filter((field) => value[field] !== undefined).length;
}

export function maxEntries<S extends z.ZodRecord>(map: S, most: number): S {
  return map
    .refine((entries) => Object.keys(entries).length <= most, `has more than ${most} entries`)
    .meta({ maxProperties: most });
}
