import { STORAGE_CLASSES, VOLUME_CLAIMS } from "../api/core/kinds.ts";
import { durationMillis } from "../api/duration.ts";
import {
  CAPACITY_TYPE_LABEL,
  DO_NOT_DISRUPT_ANNOTATION,
  HOSTNAME_LABEL,
  INSTANCE_TYPE_LABEL,
  NODE_POOL_LABEL,
  OS_LABEL,
} from "../api/names.ts";
import { LABELS } from "../cloud/aws/names.ts";
import type { Hold } from "../decide/disrupt/hold.ts";
import type { Pod } from "../model/pod.ts";
import { allows, describeRequirement, labelOf, type Requirement } from "../model/requirements.ts";
import { formatSpan } from "../report/span.ts";
import { POOL_NAME_LABELS } from "../simulate/setups/dump.ts";
import { insistsOn, namesNodes } from "./nodes.ts";
import type { Evidence, Verdict } from "./result.ts";
import { buildLabelOf, imageName, signOf } from "./software.ts";
import type { Subject, Surroundings } from "./subjects.ts";

export interface Facts extends Surroundings {
  /** The workloads that a PodDisruptionBudget never lets go, even with all their pods ready. */
  readonly blocked: ReadonlyMap<Subject, Hold>;
}

/** Gives its evidence, if it applies. */
type Rule = (subject: Subject, facts: Facts) => string | false | undefined;

interface BatchFields {
  spec?: { backoffLimit?: number; jobTemplate?: BatchFields; volumeClaimTemplates?: { metadata: { name: string } }[] };
}

const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SPOT_NOTICE_SECONDS = 120;
const SERVICE_KINDS = ["Deployment", "ReplicaSet", "ReplicationController", "Rollout", "DeploymentConfig"];
const BATCH_KINDS = ["Job", "CronJob", "Workflow", "SparkApplication", "ScaledJob", "JobSet"];
const BUILD_KINDS = ["TaskRun", "Build", "EphemeralRunner", "Runner"];
/** Paths that every node has, and that hold nothing of a pod's own. */
const NODE_PATH = /^\/($|(proc|sys|dev|etc|run|tmp|usr|lib|var\/(run|log|lib\/(kubelet|docker|containerd)))(\/|$))/;
const MACHINE_POOL_LABEL = /^(eks\.amazonaws\.com\/|node-role\.kubernetes\.io\/(infra|master|control-plane)$)/;
const LICENCE = /licen[cs]e|byol/i;

const isBuild = (subject: Subject): boolean => BUILD_KINDS.includes(subject.kind) || Boolean(buildLabelOf(subject));
const ends = (subject: Subject): boolean => BATCH_KINDS.includes(subject.kind) || isBuild(subject);
const asksFor = ({ operator }: Requirement): boolean => operator === "In" || operator === "Exists";

function known(software: Parameters<typeof signOf>[1], why: string): Rule {
  return (subject) => {
    const sign = signOf(subject, software);
    return sign && `It ${sign}. ${why}.`;
  };
}

function requires(test: (requirement: Requirement) => boolean, meaning: string): Rule {
  return ({ sample }) => {
    const requirement = insistsOn(sample, test);
    return requirement && `It requires ${describeRequirement(requirement)}, ${meaning}.`;
  };
}

function protection({ annotations }: Pod): string | undefined {
  if (labelOf(annotations, DO_NOT_DISRUPT_ANNOTATION) === "true") return `${DO_NOT_DISRUPT_ANNOTATION}: "true"`;
  const value = labelOf(annotations, SAFE_TO_EVICT);
  return value === "false" || value === "on-completion" ? `${SAFE_TO_EVICT}: "${value}"` : undefined;
}

function claimsOf({ template, object }: Subject): string[] {
  const mounted = (template.spec.volumes ?? []).flatMap(
    (volume) => volume.persistentVolumeClaim?.claimName ?? volume.awsElasticBlockStore?.volumeID ?? [],
  );
  const templates = (object as BatchFields | undefined)?.spec?.volumeClaimTemplates ?? [];
  return [...mounted, ...templates.map(({ metadata }) => metadata.name)];
}

function localVolume(subject: Subject, { store }: Facts): string | undefined {
  const { pods, sample, template } = subject;
  const bound = [sample, ...pods].flatMap(({ volumes }) => volumes).find(({ nodeTerms }) => namesNodes(nodeTerms));
  if (bound) return `${bound.name} is on one node's own disk, and would be lost with it.`;
  for (const name of claimsOf(subject)) {
    const className = store.get(VOLUME_CLAIMS, { namespace: sample.namespace, name })?.spec?.storageClassName;
    if (store.get(STORAGE_CLASSES, { name: className ?? "" })?.provisioner === "kubernetes.io/no-provisioner")
      return `It mounts ${name} of StorageClass ${className}, which cannot make a volume on a new node.`;
  }
  const path = template.spec.volumes?.find(({ hostPath }) => hostPath && !NODE_PATH.test(hostPath.path))?.hostPath
    ?.path;
  return path && !ends(subject) ? `It mounts the node's ${path}, which would be lost with the node.` : undefined;
}

const STAY: Record<string, Rule> = {
  Ingress: known("Ingress", "Traffic should not depend on nodes that come and go"),
  Registry: known("Registry", "New nodes cannot start pods without their registry"),
  Monitoring: known("Monitoring", "Monitoring has to outlast the nodes that it watches"),
  Platform: (subject, facts) =>
    !ends(subject) &&
    !(["Ingress", "Registry", "Monitoring"] as const).some((software) => signOf(subject, software)) &&
    known("Platform", "The cluster depends on it")(subject, facts),
  SystemCritical: ({ template: { spec } }) =>
    /^system-(cluster|node)-critical$/.test(spec.priorityClassName ?? "") &&
    `It has the priority class ${spec.priorityClassName}.`,
  Headroom: (subject) =>
    !ends(subject) &&
    subject.sample.shape.priority < 0 &&
    subject.template.spec.containers.every(({ image = "" }) => /^pause(-|$)/.test(imageName(image))) &&
    `It holds steady headroom: pause containers of priority ${subject.sample.shape.priority}, which other pods displace.`,
  DoNotDisrupt: (subject) =>
    !ends(subject) &&
    protection(subject.sample) &&
    `It has ${protection(subject.sample)} and never ends, so it would hold its node past the 30-day expiry.`,
  BlockingBudget: (subject, { blocked }) =>
    !ends(subject) && blocked.has(subject) && `${blocked.get(subject)?.problem}, so its node could never be replaced.`,
  BarePod: (subject) =>
    subject.kind === "Pod" && !ends(subject) && "It has no controller to start it again when its node is replaced.",
  LocalVolume: localVolume,
  PinnedNode: ({ sample: { shape }, object }) => {
    const name = (object as { spec?: { template?: Subject["template"] } } | undefined)?.spec?.template?.spec.nodeName;
    const byLabel = shape.nodeSelector.some(({ key }) => key === HOSTNAME_LABEL);
    return Boolean(name || byLabel || namesNodes(shape.nodeTerms)) && "It asks for nodes by name.";
  },
  PinnedShape: requires(
    ({ key, operator, values }) =>
      operator === "In" && (key === INSTANCE_TYPE_LABEL || (key === LABELS.family && values.length === 1)),
    "which leaves a NodePool nothing to choose",
  ),
  Licensed: requires(
    (each) =>
      (asksFor(each) && LICENCE.test([each.key, ...each.values].join(" "))) ||
      (each.key === OS_LABEL && !allows(each, "linux")) ||
      (each.key === LABELS.tenancy && !allows(each, "default")),
    "which points to machines that are licensed or dedicated",
  ),
  MachinePoolLabel: requires(
    (each) =>
      (asksFor(each) && (POOL_NAME_LABELS.includes(each.key) || MACHINE_POOL_LABEL.test(each.key))) ||
      (each.key === NODE_POOL_LABEL && each.operator === "DoesNotExist"),
    "which only a machine pool's nodes meet",
  ),
};

const ON_DEMAND_ONLY: Record<string, Rule> = {
  StatefulSet: ({ kind }) => kind === "StatefulSet" && "A StatefulSet's pod is replaced only once the old one is gone.",
  VolumeClaim: (subject) => {
    const [claim] = claimsOf(subject);
    return claim && `It mounts ${claim}, which a reclaimed node may not let go of in time.`;
  },
  DataStore: (subject, facts) =>
    !ends(subject) && known("DataStore", "A reclaim could cost it its contents or its quorum")(subject, facts),
  LongShutdown: ({ template }) => {
    const seconds = template.spec.terminationGracePeriodSeconds ?? 0;
    return seconds > SPOT_NOTICE_SECONDS && `It asks for ${formatSpan(seconds)} to stop, and spot gives two minutes.`;
  },
  Protected: (subject, { blocked }) => {
    const period = labelOf(subject.sample.annotations, DO_NOT_DISRUPT_ANNOTATION);
    if (durationMillis(period ?? "")) return `It asks not to be disrupted for ${period}, which spot cannot promise.`;
    const shield =
      protection(subject.sample) ?? (blocked.has(subject) && "a PodDisruptionBudget that allows no eviction");
    return ends(subject) && shield && `It has ${shield}. A NodePool waits for it to end, but spot would not.`;
  },
  NoRetry: ({ object }) => {
    const { spec } = (object ?? {}) as BatchFields;
    return (
      (spec?.jobTemplate?.spec ?? spec)?.backoffLimit === 0 && "It has backoffLimit: 0, so a reclaim would fail it."
    );
  },
  AsksForOnDemand: requires(
    (each) => each.key === CAPACITY_TYPE_LABEL && !allows(each, "spot"),
    "which rules out spot",
  ),
  UnknownController: (subject) =>
    ![...SERVICE_KINDS, "StatefulSet", "Pod"].includes(subject.kind) &&
    !ends(subject) &&
    `Its controller is a ${subject.kind}, and Tenon cannot tell how that takes the loss of a pod.`,
};

const MOVE_FIRST: Record<string, Rule> = {
  Build: (subject) =>
    isBuild(subject) && `It is a CI build (${buildLabelOf(subject) ?? subject.kind}), and can be run again.`,
  Batch: (subject) => ends(subject) && !isBuild(subject) && `A ${subject.kind} needs nodes only while it runs.`,
  Stateless: (subject) =>
    !ends(subject) && `A ${subject.kind} without volume claims, whose pods may be evicted and stop within two minutes.`,
  SingleReplica: (subject) =>
    !ends(subject) && subject.pods.length === 1 && "It has one replica, so it is down while that one moves.",
};

export interface Judgement {
  readonly verdict: Verdict;
  readonly evidence: readonly Evidence[];
}

/** The strictest verdict for which any rule speaks, with all the evidence for it. */
export function judge(subject: Subject, facts: Facts): Judgement {
  const evidenceBy = (rules: Record<string, Rule>): Evidence[] =>
    Object.entries(rules).flatMap(([rule, test]) => {
      const message = test(subject, facts);
      return message ? [{ rule, message }] : [];
    });
  const stay = evidenceBy(STAY);
  if (stay.length > 0) return { verdict: "Stay", evidence: stay };
  const onDemand = evidenceBy(ON_DEMAND_ONLY);
  if (onDemand.length > 0) return { verdict: "OnDemandOnly", evidence: onDemand };
  return { verdict: "MoveFirst", evidence: evidenceBy(MOVE_FIRST) };
}
