import { CAPACITY_TYPE_LABEL } from "../api/names.ts";
import type { FieldProblem } from "../manifests/input-error.ts";
import type { NodePool } from "../model/node-pool.ts";
import { allows } from "../model/requirements.ts";

type Pool = Pick<NodePool, "replicas" | "labels" | "requirements">;

const RESERVED_LABELS = ["master", "infra", "control-plane"].map((role) => `node-role.kubernetes.io/${role}`);
const REQUIREMENTS = ["spec", "template", "spec", "requirements"];
const RESERVED = { message: "is reserved on ROSA", fix: "Use a label of your own." };

/** What ROSA does not allow in a NodePool. */
export function* poolFaults({ replicas, labels, requirements }: Pool): Iterable<FieldProblem> {
  if (replicas !== undefined) {
    yield {
      path: ["spec", "replicas"],
      message: "is not supported on ROSA",
      fix: "For a fixed number of nodes, use a machine pool: rosa create machinepool --replicas N.",
    };
  }
  for (const key of RESERVED_LABELS.filter((each) => Object.hasOwn(labels, each))) {
    yield { path: ["spec", "template", "metadata", "labels", key], ...RESERVED };
  }
  for (const [index, { key, operator }] of requirements.entries()) {
    const sets = operator !== "DoesNotExist" && operator !== "NotIn";
    if (sets && RESERVED_LABELS.includes(key)) yield { path: [...REQUIREMENTS, index, "key"], ...RESERVED };
  }
}

/** For a NodePool that gets spot nodes without having asked for them. */
export function spotWarning({ labels, requirements }: Pool): FieldProblem | undefined {
  const rules = requirements.filter(({ key }) => key === CAPACITY_TYPE_LABEL);
  const chosen = Object.hasOwn(labels, CAPACITY_TYPE_LABEL) || rules.some(({ operator }) => operator === "In");
  if (chosen || !rules.every((rule) => allows(rule, "spot"))) return undefined;
  return {
    path: REQUIREMENTS,
    message: "leave the capacity type open, so nodes will be spot, which AWS can take back at two minutes' notice.",
    fix: `Require ${CAPACITY_TYPE_LABEL} In [on-demand], or name spot there to say that you mean it.`,
  };
}
