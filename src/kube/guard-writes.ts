import { ApiError, type ApiServer } from "./api-server.ts";

/** An API server whose writes fail, unsent, whenever `objection` gives a reason. */
export function guardWrites(api: ApiServer, objection: () => string | undefined): ApiServer {
  async function guarded<T>(write: () => Promise<T>): Promise<T> {
    requireNoObjection(objection());
    return write();
  }

  return {
    serves: (kind) => api.serves(kind),
    get: (kind, ref) => api.get(kind, ref),
    listPage: (...call) => api.listPage(...call),
    watch: (kind, scope, version, onEvent, signal) => api.watch(kind, scope, version, onEvent, signal),
    create: (kind, object) => guarded(() => api.create(kind, object)),
    patch: (kind, ref, patch, subresource) => guarded(() => api.patch(kind, ref, patch, subresource)),
    delete: (kind, ref, options) => guarded(() => api.delete(kind, ref, options)),
    evict: (pod) => guarded(() => api.evict(pod)),
  };
}

/** Not a 403, which callers take for a lasting refusal. */
export function requireNoObjection(reason: string | undefined): void {
  if (reason !== undefined) throw new ApiError(423, "Locked", `not sent: ${reason}`);
}
