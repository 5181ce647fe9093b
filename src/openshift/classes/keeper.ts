import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import {
  OPENSHIFT_NODE_CLASSES,
  type OpenshiftNodeClassObject,
  openshiftNodeClassSchema,
} from "../../api/openshift-node-class.ts";
import type { Context } from "../../control/context.ts";
import { problemWith } from "../../control/status/validate.ts";
import { addFinalizer, update } from "../../control/writes.ts";
import { hasStatus } from "../../kube/api-server.ts";
import { describeField } from "../../manifests/input-error.ts";
import { ensure } from "../ensure.ts";
import { classFindings } from "../findings.ts";
import type { Hosting } from "../hosted/hosting.ts";
import { pinProblem } from "../versions.ts";
import { type Boot, BootPools } from "./boot-pools.ts";
import { DEFAULT_CLASS, DERIVED_LABEL, defaultSelectors, ec2SpecOf } from "./convert.ts";
import { releaseImageOf, type Setting } from "./setting.ts";
import { statusPatch } from "./status.ts";

/** Both are those of AutoNode's operator, so that either of us can let go of a class that the other held. */
const FINALIZER = "hypershift.openshift.io/ec2-nodeclass-finalizer";
const FINALIZERS = [FINALIZER, "hypershift.openshift.io/karpenter-kubelet-config-finalizer"];
/** Secrets are not watched. A token that has been replaced still works for hours. */
const REFRESH_MILLIS = 60_000;
/** Each class costs the management cluster an Ignition payload, and the guest decides how many there are. */
const MOST_CLASSES = 50;

/** Keeps what belongs to one class name: the class itself if it is the default, its boot pools and its EC2NodeClass. */
export class ClassKeeper {
  readonly #context: Context;
  readonly #pools: BootPools;

  constructor(context: Context, hosting: Hosting) {
    this.#context = context;
    this.#pools = new BootPools(context.cluster, hosting);
  }

  async reconcile(name: string, setting: Setting): Promise<number | undefined> {
    const given = this.#context.cluster.cache(OPENSHIFT_NODE_CLASSES).get({ name });
    if (name !== DEFAULT_CLASS && (!given || given.metadata.deletionTimestamp)) return this.#release(name, given);
    const source =
      given && name !== DEFAULT_CLASS
        ? await addFinalizer(this.#context, OPENSHIFT_NODE_CLASSES, given, FINALIZER)
        : await this.#restoreDefault(given, setting);
    if (source && !source.metadata.deletionTimestamp) await this.#produce(source, setting);
    return this.#context.clock.nowMillis() + REFRESH_MILLIS;
  }

  /** Its EC2NodeClass stays throughout, so an edit or a deletion that got past the admission policy harms no node. */
  async #restoreDefault(
    given: OpenshiftNodeClassObject | undefined,
    { infraId }: Setting,
  ): Promise<OpenshiftNodeClassObject | undefined> {
    const { cluster } = this.#context;
    if (given?.metadata.deletionTimestamp) return this.#letGo(given);
    if (!given && !(await cluster.serves(OPENSHIFT_NODE_CLASSES))) {
      throw new Error("the guest lacks a CRD; run: tenon crds --profile rosa | kubectl apply --server-side -f -");
    }
    const wanted = { metadata: { name: DEFAULT_CLASS }, spec: defaultSelectors(infraId) };
    return ensure(cluster, OPENSHIFT_NODE_CLASSES, given, wanted as OpenshiftNodeClassObject, "spec");
  }

  async #produce(source: OpenshiftNodeClassObject, setting: Setting): Promise<void> {
    const { cluster, clock } = this.#context;
    const { name } = source.metadata;
    const specProblem = this.#review(source);
    const pin = specProblem ? undefined : source.spec.version;
    // The class's status would tell the same, but the guest can write that.
    const current = this.#pools.versionOf(name);
    const refusal = pin && pinProblem(pin, current, setting.version);
    const wanted = refusal ? current : (pin ?? setting.version);
    const image = wanted && releaseImageOf(wanted, setting);
    if (image && !specProblem) await this.#pools.request(name, source.spec.kubelet, image);
    const boot = await this.#pools.read(name);
    const rejection = boot && (await this.#derive(source, setting, boot, specProblem === undefined));
    const outcome = {
      setting,
      derived: cluster.cache(EC2_NODE_CLASSES).get({ name }),
      version: boot?.version,
      specProblem: specProblem ?? rejection,
      releaseProblem: refusal || this.#pools.problemOf(name),
    };
    const { generation } = source.metadata;
    await update(
      this.#context,
      OPENSHIFT_NODE_CLASSES,
      source,
      (latest) =>
        latest.metadata.generation === generation ? statusPatch(latest, outcome, clock.nowMillis()) : undefined,
      "status",
    );
  }

  /** Why the class cannot be used. What is merely against ROSA's advice becomes an event. */
  #review(source: OpenshiftNodeClassObject): string | undefined {
    const { name } = source.metadata;
    if (name !== DEFAULT_CLASS && this.#pools.of(name).length === 0 && this.#pools.classCount() >= MOST_CLASSES) {
      return `the cluster has ${MOST_CLASSES} classes already, which is the most`;
    }
    const malformed = problemWith(openshiftNodeClassSchema, source);
    if (malformed) return malformed;
    const errors: string[] = [];
    for (const { severity, path, message } of classFindings(source)) {
      const text = `${describeField(path)}: ${message}`;
      if (severity === "error") errors.push(text);
      else this.#context.events.record(source, "Warning", "Unsupported", text);
    }
    return errors.join("; ") || undefined;
  }

  /** Gives why the EC2NodeClass was refused. That of an invalid class keeps its last spec, but needs a live token too. */
  async #derive(
    source: OpenshiftNodeClassObject,
    setting: Setting,
    boot: Boot,
    valid: boolean,
  ): Promise<string | undefined> {
    const { cluster, log } = this.#context;
    const { name } = source.metadata;
    const existing = cluster.cache(EC2_NODE_CLASSES).get({ name });
    const metadata = { name, labels: { [DERIVED_LABEL]: "true" } };
    const write = async (spec: Ec2NodeClassObject["spec"]): Promise<void> => {
      const written = await ensure(cluster, EC2_NODE_CLASSES, existing, { metadata, spec }, "spec");
      if (written?.metadata.generation === existing?.metadata.generation) return;
      log.info({ nodeClass: name, version: boot.version }, "wrote an EC2NodeClass");
    };
    let rejection: string | undefined;
    try {
      if (valid) return void (await write(ec2SpecOf(source.spec, setting, boot)));
    } catch (error) {
      // The message may quote the user data, so it goes to the status and not to the log.
      if (!hasStatus(error, 422)) throw error;
      rejection = `its EC2NodeClass was refused: ${error.message}`;
    }
    const { userData, amiSelectorTerms } = boot;
    if (existing?.spec.amiFamily === "Custom") await write({ ...existing.spec, userData, amiSelectorTerms });
    return rejection;
  }

  /** The EC2NodeClass goes first, and waits for its NodeClaims. */
  async #release(name: string, source: OpenshiftNodeClassObject | undefined): Promise<undefined> {
    const { cluster, log } = this.#context;
    const derived = cluster.cache(EC2_NODE_CLASSES).get({ name });
    const isOurs =
      derived !== undefined && (source !== undefined || derived.metadata.labels?.[DERIVED_LABEL] !== undefined);
    if (!source && !isOurs && this.#pools.of(name).length === 0) return;
    // A cache that lags must not cost a class its nodes.
    if (!source && (await cluster.get(OPENSHIFT_NODE_CLASSES, { name }))) return;
    if (isOurs) {
      const { metadata } = derived;
      if (metadata.deletionTimestamp || (await cluster.delete(EC2_NODE_CLASSES, metadata, { uid: metadata.uid })))
        return;
    }
    await this.#pools.remove(name);
    if (source) await this.#letGo(source);
    log.info({ nodeClass: name, reason: "Deleted" }, "released an OpenshiftEC2NodeClass");
  }

  async #letGo(source: OpenshiftNodeClassObject): Promise<undefined> {
    await update(this.#context, OPENSHIFT_NODE_CLASSES, source, ({ metadata: { finalizers = [] } }) => {
      const others = finalizers.filter((each) => !FINALIZERS.includes(each));
      return others.length < finalizers.length ? { metadata: { finalizers: others } } : undefined;
    });
  }
}
