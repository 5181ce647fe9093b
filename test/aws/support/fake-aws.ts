// An AWS account behind the real SDK. It is reached in process, on any Clock, or over loopback by `listen`.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { FakeEc2 } from "./fake-ec2.ts";
import { encodeRefusal, encodeReply, parseQuery, Refusal, tagMap } from "./wire.ts";

export const QUEUE = "interruptions";
const NEVER = new AbortController().signal;
/** EC2's published buckets, as burst and refill a second. Listings get 100 and 20. */
const EC2_RATES = {
  CreateFleet: [50, 5],
  CreateLaunchTemplate: [50, 5],
  DeleteLaunchTemplate: [50, 5],
  CreateTags: [100, 10],
  TerminateInstances: [100, 5],
  RunInstances: [5, 2],
};

export class FakeAws {
  ec2: FakeEc2;
  /** `{ action, request, error }`, with the action as IAM names it. */
  calls = [];
  /** Gives an error code for the calls that are to be refused. */
  refuse = (_action, _request) => undefined;
  /** True for the calls that take effect but whose reply is lost. */
  loseReply = (_action) => false;
  latencyMillis = 0;
  parameters = new Map();
  profiles = [];
  messages = [];
  kubernetesVersion = "1.34";
  #buckets = new Map();
  #clock;

  constructor(clock, region = "us-east-1") {
    this.#clock = clock;
    this.ec2 = new FakeEc2(clock, region);
    for (const [arch, variant] of [
      ["x86_64", "standard"],
      ["x86_64", "nvidia"],
      ["arm64", "standard"],
    ]) {
      const path = `/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/${arch}/${variant}/recommended/image_id`;
      this.publish(path, { id: `ami-${arch!.slice(0, 3)}${variant}`, arch });
    }
  }

  publish(parameter, image) {
    this.ec2.images.push({ name: image.id, ...image });
    this.parameters.set(parameter, image.id);
  }

  send(event) {
    this.messages.push({
      id: `m${this.calls.length}-${this.messages.length}`,
      body: typeof event === "string" ? event : JSON.stringify(event),
      visibleAt: 0,
    });
  }

  callsOf(action) {
    return this.calls.filter((call) => call.action === action && !call.request.DryRun);
  }

  /** For `createAwsCloud`. Nothing listens at the endpoint: the handler answers in its place. */
  get sdk() {
    const handle = async ({ headers, path, body = "" }) => {
      const reply = await this.#answer(headers, path, typeof body === "string" ? body : new TextDecoder().decode(body));
      return { response: { ...reply, body: Buffer.from(reply.body) } };
    };
    return {
      endpoint: "http://127.0.0.1:9",
      credentials: { accessKeyId: "test", secretAccessKey: "test" },
      requestHandler: { handle },
    };
  }

  async listen() {
    const server = createServer(async (request, response) => {
      const { statusCode, headers, body } = await this.#answer(request.headers, request.url, await text(request));
      response.writeHead(statusCode, headers).end(body);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const env = {
      AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}`,
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "test",
      AWS_EC2_METADATA_DISABLED: "true",
    };
    return { env, close: () => once(server.close(), "close") };
  }

  async #answer(headers, path, body) {
    const service = /Credential=(?:[^/]+\/){3}([^/]+)/.exec(headers.authorization)![1]!;
    const request = ["ec2", "iam"].includes(service) ? parseQuery(body) : JSON.parse(body || "{}");
    const name =
      request.Action ?? headers["x-amz-target"]?.split(".")[1] ?? (path.startsWith("/clusters/") && "DescribeCluster");
    const call = { action: `${service}:${name}`, request, error: undefined };
    this.calls.push(call);
    try {
      const refusal = this.refuse(call.action, request) ?? (service === "ec2" && this.#throttle(name));
      if (refusal)
        throw new Refusal(
          refusal,
          `${refusal} for ${name}`,
          /Limit|Internal/.test(refusal) && !/Vcpu/.test(refusal) ? 503 : 400,
        );
      if (request.DryRun) throw new Refusal("DryRunOperation", "it would have succeeded", 412);
      const result = await (service === "ec2" ? this.ec2 : this)[name](request);
      if (this.latencyMillis) await this.#clock.sleepUntil(this.#clock.nowMillis() + this.latencyMillis, NEVER);
      if (this.loseReply(call.action)) throw Object.assign(new Error("socket hang up"), { code: "ECONNRESET" });
      return { statusCode: 200, headers: {}, body: encodeReply(service, name, result) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      call.error = error.code;
      return {
        statusCode: error.status,
        headers: { "x-amzn-errortype": error.code },
        body: encodeRefusal(service, error),
      };
    }
  }

  #throttle(name) {
    const [burst, perSecond] = EC2_RATES[name] ?? [100, 20];
    const now = this.#clock.nowMillis();
    const { tokens, at } = this.#buckets.get(name) ?? { tokens: burst, at: now };
    const left = Math.min(burst, tokens + ((now - at) / 1000) * perSecond);
    this.#buckets.set(name, { tokens: left >= 1 ? left - 1 : left, at: now });
    return left < 1 && "RequestLimitExceeded";
  }

  DescribeCluster() {
    const network = { kubernetesNetworkConfig: { serviceIpv4Cidr: "172.20.0.0/16" } };
    return {
      cluster: {
        version: this.kubernetesVersion,
        endpoint: "https://api.test",
        certificateAuthority: { data: "Q0E=" },
        ...network,
      },
    };
  }

  GetParameter({ Name }) {
    if (!this.parameters.has(Name)) throw new Refusal("ParameterNotFound");
    return { Parameter: { Name, Value: this.parameters.get(Name) } };
  }

  /** A tenth above the embedded prices, so that a test can tell them apart. */
  GetProducts({ Filters, NextToken = 0, MaxResults }) {
    const metal = Filters?.some(({ Value }) => Value === "Dedicated") ?? false;
    const types = this.ec2.types.filter(({ name }) => name.includes("metal") === metal);
    const end = Number(NextToken) + MaxResults;
    const PriceList = types.slice(Number(NextToken), end).map(({ name, onDemandPrice }) => {
      const terms = {
        OnDemand: { a: { priceDimensions: { b: { pricePerUnit: { USD: (onDemandPrice * 1.1).toFixed(6) } } } } },
      };
      return JSON.stringify({ product: { attributes: { instanceType: name } }, terms });
    });
    return { PriceList, NextToken: end < types.length ? String(end) : undefined };
  }

  #profile(name) {
    const profile = this.profiles.find((each) => each.name === name);
    if (!profile) throw new Refusal("NoSuchEntity", `${name} cannot be found`, 404);
    return profile;
  }

  #wireProfile({ name, path = "/", role }) {
    return { InstanceProfileName: name, Path: path, Arn: `arn:${name}`, Roles: role ? [{ RoleName: role }] : [] };
  }

  GetInstanceProfile({ InstanceProfileName }) {
    return { InstanceProfile: this.#wireProfile(this.#profile(InstanceProfileName)) };
  }

  ListInstanceProfiles({ PathPrefix }) {
    return {
      InstanceProfiles: this.profiles.filter(({ path }) => path?.startsWith(PathPrefix)).map(this.#wireProfile),
    };
  }

  CreateInstanceProfile({ InstanceProfileName: name, Path: path, Tags }) {
    if (this.profiles.some((each) => each.name === name)) throw new Refusal("EntityAlreadyExists");
    this.profiles.push({ name, path, tags: tagMap(Tags) });
    return {};
  }

  AddRoleToInstanceProfile({ InstanceProfileName, RoleName }) {
    if (RoleName === "missing") throw new Refusal("NoSuchEntity", "The role with name missing cannot be found.", 404);
    this.#profile(InstanceProfileName).role = RoleName;
    return {};
  }

  RemoveRoleFromInstanceProfile({ InstanceProfileName }) {
    this.#profile(InstanceProfileName).role = undefined;
    return {};
  }

  DeleteInstanceProfile({ InstanceProfileName }) {
    if (this.#profile(InstanceProfileName).role) throw new Refusal("DeleteConflict");
    this.profiles = this.profiles.filter(({ name }) => name !== InstanceProfileName);
    return {};
  }

  GetQueueUrl({ QueueName }) {
    if (QueueName !== QUEUE) throw new Refusal("QueueDoesNotExist");
    return { QueueUrl: `http://127.0.0.1:9/111122223333/${QUEUE}` };
  }

  async ReceiveMessage({ MaxNumberOfMessages, VisibilityTimeout, WaitTimeSeconds }) {
    for (let waited = 0; waited < WaitTimeSeconds; waited++) {
      const now = this.#clock.nowMillis();
      const due = this.messages.filter(({ visibleAt }) => visibleAt <= now).slice(0, MaxNumberOfMessages);
      for (const message of due) message.visibleAt = now + VisibilityTimeout * 1000;
      const md5 = (body) => createHash("md5").update(body).digest("hex");
      if (due.length > 0)
        return {
          Messages: due.map(({ id, body }) => ({ MessageId: id, ReceiptHandle: id, Body: body, MD5OfBody: md5(body) })),
        };
      await this.#clock.sleepUntil(now + 1000, NEVER);
    }
    return {};
  }

  DeleteMessage({ ReceiptHandle }) {
    this.messages = this.messages.filter(({ id }) => id !== ReceiptHandle);
    return {};
  }
}
