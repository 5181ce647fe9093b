import { dump } from "js-yaml";
import type { KubeObject } from "../api/core/meta.ts";

/** YAML for `kubectl apply -f`. */
export function manifestText(manifests: readonly KubeObject[]): string {
  return manifests.map((object) => dump(object, { noRefs: true, lineWidth: -1, skipInvalid: true })).join("---\n");
}
