import { type Labels, type Requirement, selects } from "../../model/requirements.ts";
import type { ImageStatus } from "./spec.ts";

/** A class's status lists its images best first, and a type boots the first that suits it. */
export function imageFor(images: readonly ImageStatus[], labels: Labels): ImageStatus | undefined {
  return images.find(({ requirements }) => {
    const selector = requirements.map((each) => ({ ...each, values: each.values ?? [] }) as Requirement);
    return selects(selector, labels);
  });
}
