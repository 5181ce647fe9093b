import * as z from "zod";

const CONFIG_HASH_HEADER = "TargetConfigVersionHash";

const header = z.looseObject({ name: z.string(), value: z.string() });
/** User data is only a pointer to the Ignition server, with a token and the hash of the configuration to fetch. */
const pointer = z.looseObject({
  ignition: z.looseObject({
    config: z.looseObject({ merge: z.tuple([z.looseObject({ httpHeaders: z.array(header) })], z.unknown()) }),
  }),
});

/** Never throws: a parser's message would quote the text, token and all. */
function read(userData: string): z.output<typeof pointer> | undefined {
  try {
    return pointer.safeParse(JSON.parse(userData)).data;
  } catch {
    return undefined;
  }
}

/** Names what a node boots into. It stays the same when the token rotates. */
export function configHashOf(userData: string): string | undefined {
  const headers = read(userData)?.ignition.config.merge[0].httpHeaders;
  return headers?.find(({ name }) => name === CONFIG_HASH_HEADER)?.value || undefined;
}

/** `token` is in base64, as a Secret holds it and as the Ignition server takes it. */
export function withToken(userData: string, token: string): string {
  const config = read(userData);
  const authorization = config?.ignition.config.merge[0].httpHeaders.find(({ name }) => name === "Authorization");
  if (!authorization || authorization.value === `Bearer ${token}`) return userData;
  authorization.value = `Bearer ${token}`;
  return JSON.stringify(config);
}
