// AWS's query and XML formats, as far as the fake needs them.

/** `Filter.1.Value.2=x` becomes `{ Filter: [{ Value: [, "x"] }] }`. IAM's `member` steps are dropped. */
export function parseQuery(body: string) {
  const root = {};
  for (const [name, value] of new URLSearchParams(body)) {
    const steps = name
      .split(".")
      .filter((step) => step !== "member")
      .map((step) => (/^\d+$/.test(step) ? Number(step) - 1 : step));
    let node = root;
    for (const [index, step] of steps.slice(0, -1).entries()) {
      node[step] ??= typeof steps[index + 1] === "number" ? [] : {};
      node = node[step];
    }
    node[steps.at(-1)!] = value;
  }
  return root;
}

export function xml(value, item = "item"): string {
  if (Array.isArray(value)) return value.map((each) => `<${item}>${xml(each, item)}</${item}>`).join("");
  if (value instanceof Date) return value.toISOString();
  if (typeof value !== "object") return String(value).replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return fields.map(([name, field]) => `<${name}>${xml(field, item)}</${name}>`).join("");
}

export class Refusal extends Error {
  code: string;
  status: number;

  constructor(code: string, message = code, status = 400) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

export function encodeReply(service: string, action: string, result): string {
  if (service === "ec2") return xml({ [`${action}Response`]: result });
  if (service === "iam") return xml({ [`${action}Response`]: { [`${action}Result`]: result } }, "member");
  return JSON.stringify(result);
}

export function encodeRefusal(service: string, { code, message }: Refusal): string {
  const error = { Error: { Code: code, Message: message } };
  if (service === "ec2") return xml({ Response: { Errors: error } });
  return service === "iam" ? xml({ ErrorResponse: error }) : JSON.stringify({ __type: code, message });
}

export const tagSet = (tags = {}) => Object.entries(tags).map(([key, value]) => ({ key, value }));
export const tagMap = (tags = []) => Object.fromEntries(tags.map(({ Key, Value }) => [Key, Value]));

/** EC2's rules: all filters must hold, any value of one will do, and `*` is a wildcard. */
export function passes(filters = [], tags, fields): boolean {
  return filters.every(({ Name, Value }) => {
    const isTag = Name === "tag-key" || Name.startsWith("tag:");
    if (!isTag && !(Name in fields)) throw new Refusal("InvalidParameterValue", `The filter '${Name}' is invalid`);
    if (Value.length > 200) throw new Refusal("FilterLimitExceeded");
    const actual = [Name === "tag-key" ? Object.keys(tags) : isTag ? tags[Name.slice(4)] : fields[Name]].flat();
    const like = (pattern, text) => new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(text);
    return actual.some(
      (text) => text !== undefined && Value.some((v) => v === text || (v.includes("*") && like(v, text))),
    );
  });
}
