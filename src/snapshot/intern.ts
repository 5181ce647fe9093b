import { createHash } from "node:crypto";

/** Gives one object for each text for as long as anything holds it, so that equal values compare by identity. */
export function interner<T extends object>(): (text: string, make: () => T) => T {
  const known = new Map<string, WeakRef<T>>();
  const forget = new FinalizationRegistry<string>((text) => {
    if (!known.get(text)?.deref()) known.delete(text);
  });
  return (text, make) => {
    const found = known.get(text)?.deref();
    if (found) return found;
    const made = make();
    known.set(text, new WeakRef(made));
    forget.register(made, text);
    return made;
  };
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}
