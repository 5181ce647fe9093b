import { basename, dirname, join } from "node:path";
import type { Source } from "./files.ts";
import type { Problem } from "./input-error.ts";

// A kustomization's folder holds manifests that can be read as they lie, but they may not be what it would apply.

const KUSTOMIZATION = /^kustomization\.ya?ml$/;
const CHANGES_PODS = /^(patches\w*|replicas|components|bases|helmCharts|transformers):/m;
const RENDER = "`kustomize build` into `-f -`.";

function kustomizationsIn(sources: readonly Source[]): Source[] {
  return sources.filter(({ file, text }) => KUSTOMIZATION.test(basename(file)) && CHANGES_PODS.test(text));
}

export function unappliedKustomizations(sources: readonly Source[]): string[] {
  return kustomizationsIn(sources).map(
    ({ file }) => `The changes of ${file} are not applied. For those, pipe ${RENDER}`,
  );
}

/** A patch is part of an object, so the fields that it lacks are no fault of its own. */
export function withPatchHints(problems: readonly Problem[], sources: readonly Source[]): Problem[] {
  const kustomizations = kustomizationsIn(sources);
  const isBesideOne = (file: string): boolean =>
    kustomizations.some((each) => join(dirname(each.file), basename(file)) === file);
  return problems.map((problem) =>
    problem.fix === undefined && problem.file !== undefined && isBesideOne(problem.file)
      ? { ...problem, fix: `If this is a patch, pipe ${RENDER}` }
      : problem,
  );
}
