import { VOLUME_ATTACHMENTS, VOLUME_CLAIMS } from "../../../api/core/kinds.ts";
import type { PodObject } from "../../../api/core/pod.ts";
import type { Context } from "../../context.ts";

function volumeNamesOf({ view }: Context, { metadata, spec }: PodObject): (string | undefined)[] {
  return (spec.volumes ?? []).map((volume) => {
    const name = volume.ephemeral ? `${metadata.name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    return name && view.store.get(VOLUME_CLAIMS, { name, namespace: metadata.namespace })?.spec?.volumeName;
  });
}

/**
 * The PersistentVolumes that a drained node has yet to let go of. Ending the instance first would leave them attached
 * for minutes, and the pods that need them waiting. Those of the pods that stay will never detach.
 */
export function attachedVolumes(context: Context, nodeName: string): string[] {
  const staying = new Set([...context.view.store.podsOn(nodeName)].flatMap((pod) => volumeNamesOf(context, pod)));
  const attached: string[] = [];
  for (const { spec } of context.cluster.cache(VOLUME_ATTACHMENTS).all()) {
    const volume = spec.source?.persistentVolumeName;
    if (spec.nodeName === nodeName && volume && !staying.has(volume)) attached.push(volume);
  }
  return attached;
}
