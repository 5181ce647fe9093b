// At most one instance for a NodeClaim. Its tries are numbered, and try n always carries the same client token, so EC2
// runs it once, whichever process sends it. A process moves on to n + 1 only after EC2 has told it that n started
// nothing. So if any try has started an instance, no process ever gets past that try.
import type { CreateFleetError, CreateFleetResult } from "@aws-sdk/client-ec2";
import type { Ec2NodeClassObject } from "../../../api/ec2-node-class.ts";
import type { InstanceType, SoldOut } from "../../../model/offering.ts";
import { amountOf } from "../../../model/resources.ts";
import { sleep } from "../../../runtime/clock.ts";
import { CloudError, type Instance, type Launched, type LaunchRequest } from "../../cloud.ts";
import type { Aws } from "../api/client.ts";
import { AwsError } from "../api/errors.ts";
import { Memory } from "../api/memory.ts";
import type { ClusterFacts } from "../discover/cluster.ts";
import type { PlacementGroup } from "../instance-types.ts";
import { type Instances, SHOWS_WITHIN_MILLIS } from "../instances.ts";
import type { Spec } from "../spec.ts";
import { claimIdOf, clientToken, type Draft, draftLaunch } from "./draft.ts";
import { type Findings, readFleetErrors } from "./fleet-errors.ts";
import { launchedOf, startedInstance } from "./launched.ts";
import type { Room } from "./room.ts";
import type { Templates } from "./templates.ts";

/** Far longer than a NodeClaim may take to launch. Forgetting is safe: it is the same as a restart. */
const PROGRESS_LASTS_MILLIS = 3_600_000;
/** Within one call, for a full subnet or a missing template. */
const MOST_TRIES = 4;
const TEMPLATE_LAG_MILLIS = 1000;

export interface LauncherParts {
  readonly aws: Aws;
  readonly clusterName: string;
  readonly cluster: ClusterFacts;
  readonly instances: Instances;
  readonly templates: Templates;
  readonly room: Room;
  readonly usualPodCounts: boolean;
  instanceTypes(nodeClass: Ec2NodeClassObject): readonly InstanceType[];
  placementGroupOf(spec: Spec): PlacementGroup | undefined;
}

interface Progress {
  attempt: number;
  searched: boolean;
  /** The try that is due may have run. With a draft it can be sent again word for word; without, another process sent it. */
  doubt?: { readonly sinceMillis: number; readonly draft?: Draft };
  instance?: Instance;
  running?: Promise<Launched>;
}

/** A refused call says the same things as a fleet's errors do, but leaves its token unused. */
type Reply = CreateFleetResult & { refused?: boolean };

export class Launcher {
  readonly #parts: LauncherParts;
  readonly #progress: Memory<Progress>;

  constructor(parts: LauncherParts) {
    this.#parts = parts;
    this.#progress = new Memory(parts.aws.clock, PROGRESS_LASTS_MILLIS);
  }

  launch(request: LaunchRequest): Promise<Launched> {
    const id = claimIdOf(request.claim);
    const progress = this.#progress.set(id, this.#progress.get(id) ?? { attempt: 0, searched: false });
    progress.running ??= this.#run(request, progress).finally(() => {
      progress.running = undefined;
    });
    return progress.running;
  }

  async #run(request: LaunchRequest, progress: Progress): Promise<Launched> {
    const soldOut: SoldOut[] = [];
    if (!progress.instance && (!progress.searched || progress.doubt)) {
      progress.instance = await this.#parts.instances.ofClaim(claimIdOf(request.claim)).catch((cause: CloudError) => {
        throw progress.doubt ? new CloudError("Transient", cause.message, { cause }) : cause;
      });
      progress.searched = true;
    }
    progress.instance ??= await this.#start(request, progress, soldOut);
    return launchedOf(progress.instance, request, this.#parts.instanceTypes(request.nodeClass), soldOut);
  }

  async #start(request: LaunchRequest, progress: Progress, soldOut: SoldOut[]): Promise<Instance> {
    const { aws, templates } = this.#parts;
    for (let tries = 1; ; tries++) {
      if (progress.doubt && !progress.doubt.draft) throw this.#unaccounted(progress.doubt.sinceMillis);
      const draft = progress.doubt?.draft ?? (await this.#draft(request, soldOut));
      const reply = await this.#send(request, draft, progress);
      const findings = readFleetErrors(reply.Errors ?? [], draft.options);
      soldOut.push(...this.#learn(findings, request.nodeClass));
      const instance = await this.#instanceIn(reply, draft, request, progress);
      if (instance) return instance;
      if (!reply.refused) progress.attempt++;
      if (findings.templateMissing) {
        for (const template of draft.templates) templates.forget(template);
        await sleep(aws.clock, TEMPLATE_LAG_MILLIS * tries, aws.signal);
      }
      const curable = findings.templateMissing || findings.fullSubnets.length > 0;
      if (!curable || tries === MOST_TRIES) throw new CloudError(findings.kind, findings.message, { soldOut });
    }
  }

  async #draft(request: LaunchRequest, soldOut: readonly SoldOut[]): Promise<Draft> {
    const { cluster, room, templates, usualPodCounts } = this.#parts;
    const { metadata, spec, status: { subnets = [], securityGroups = [], amis = [] } = {} } = request.nodeClass;
    if (subnets.length === 0 || securityGroups.length === 0 || amis.length === 0) {
      throw new CloudError(
        "Invalid",
        `EC2NodeClass ${metadata.name} has not found its subnets, security groups and images`,
      );
    }
    // A status can be older than this process, and has no field for the group.
    const placementGroupId = this.#parts.placementGroupOf(spec)?.id;
    if (spec.placementGroupSelector && !placementGroupId) {
      throw new CloudError("Transient", `EC2NodeClass ${metadata.name} has not found its placement group yet`);
    }
    const identity = await cluster.identityFor(spec);
    const subnetIn = (zone: string): string | undefined => room.bestSubnet(subnets, zone);
    const draft = draftLaunch(request, { cluster: identity, usualPodCounts, placementGroupId, subnetIn });
    if (!draft) {
      const left = request.choices.map(({ instanceType, offering }) => ({
        instanceType: instanceType.name,
        zone: offering.zone,
      }));
      const message = `EC2NodeClass ${metadata.name} has no subnet with free addresses, or no image, for any of the choices`;
      throw new CloudError("SoldOut", message, { soldOut: [...soldOut, ...left] });
    }
    // Taken now, so that the launches of one burst spread over a zone's subnets.
    const [first] = draft.options;
    if (first) room.takeAddresses(first.subnetId, amountOf(first.instanceType.capacity, "pods"));
    await Promise.all(draft.templates.map((template) => templates.ensure(template)));
    return draft;
  }

  async #send({ claim }: LaunchRequest, draft: Draft, progress: Progress): Promise<Reply> {
    const { aws, clusterName } = this.#parts;
    try {
      const ClientToken = clientToken(clusterName, claim, progress.attempt);
      const reply = await aws.call("ec2:CreateFleet", { ...draft.fleet, ClientToken });
      progress.doubt = undefined;
      return reply;
    } catch (cause) {
      if (!(cause instanceof AwsError)) throw cause;
      const nowMillis = aws.clock.nowMillis();
      if (cause.code === "IdempotentParameterMismatch") {
        progress.doubt = { sinceMillis: nowMillis };
        throw this.#unaccounted(nowMillis);
      }
      if (cause.mayHaveRun) progress.doubt = { sinceMillis: nowMillis, draft };
      // A refusal now says nothing of the earlier sending, until its instance would have shown.
      if (progress.doubt && nowMillis < progress.doubt.sinceMillis + SHOWS_WITHIN_MILLIS) {
        throw new CloudError("Transient", cause.message, { cause });
      }
      progress.doubt = undefined;
      const error: CreateFleetError = { ErrorCode: cause.code, ErrorMessage: (cause.cause as Error).message };
      return { Errors: [error], refused: true };
    }
  }

  /** The next token is never tried here: that is the one step that could start a second instance. */
  #unaccounted(sinceMillis: number): CloudError {
    const story = "an earlier process asked EC2 for this NodeClaim's instance";
    return this.#parts.aws.clock.nowMillis() < sinceMillis + SHOWS_WITHIN_MILLIS
      ? new CloudError("Transient", `${story}; waiting for it to show`)
      : new CloudError("SoldOut", `${story} and none has shown, so a new NodeClaim must take its place`);
  }

  async #instanceIn(
    reply: Reply,
    draft: Draft,
    request: LaunchRequest,
    progress: Progress,
  ): Promise<Instance | undefined> {
    const { aws, instances, room } = this.#parts;
    const started = reply.Instances?.find((each) => each.InstanceIds?.length);
    const id = started?.InstanceIds?.[0];
    if (!started || !id) return undefined;
    progress.doubt = { sinceMillis: aws.clock.nowMillis(), draft };
    const instance =
      startedInstance(started, draft, request, aws.clock.nowMillis()) ??
      (await instances.recent(id).catch(() => undefined));
    if (!instance) throw new CloudError("Transient", `EC2 started ${id}, but does not yet say where`);
    progress.doubt = undefined;
    instances.launched(instance);
    if (instance.reservationId) room.takePlaces(instance.reservationId, 1);
    return instance;
  }

  /** A zone is out once all the class's subnets in it are full. */
  #learn({ soldOut, fullSubnets }: Findings, nodeClass: Ec2NodeClassObject): SoldOut[] {
    const { room } = this.#parts;
    const subnets = nodeClass.status?.subnets ?? [];
    for (const id of fullSubnets) room.markFull(id);
    for (const { reservationId } of soldOut)
      if (reservationId) room.takePlaces(reservationId, Number.POSITIVE_INFINITY);
    const zones = new Set(subnets.filter(({ id }) => fullSubnets.includes(id)).map(({ zone }) => zone));
    return [...soldOut, ...[...zones].filter((zone) => !room.bestSubnet(subnets, zone)).map((zone) => ({ zone }))];
  }
}
