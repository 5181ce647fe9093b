// A whole cluster in memory, on virtual time: API server, workload controllers, scheduler, kubelets and a cloud.
//
//   const world = await createWorld([nodeClass(), nodePool(), deployment("web", 3, "1")]);
//   const tenon = world.start(runController);
//   await world.until(() => world.pending().length === 0);
//   tenon.restart();

import { Registry } from "prom-client";
import { DEPLOYMENTS, EVENTS, NODES, PODS } from "../../src/api/core/kinds.ts";
import { isTrue } from "../../src/api/core/meta.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { ec2Platform } from "../../src/cloud/aws/platform.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { DEFAULT_SETTINGS } from "../../src/model/settings.ts";
import { seededRandom } from "../../src/runtime/random.ts";
import { SimulatedProcess } from "../../src/simulate/process.ts";
import { SimulatedCluster } from "../../src/simulate/simulated-cluster.ts";
import { NOW_MILLIS } from "./objects.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

const sharedPlatform = ec2Platform();

/** Options: `seed`, `platform`, `startMillis`, and `behaviour` for the cloud. `TENON_TEST_LOG=1` prints the logs. */
export async function createWorld(objects = [], options = {}) {
  const world = new World(options);
  await world.apply(...objects);
  return world;
}

class World {
  /** `{ level, process, message, atMillis, ...fields }`, from every process. */
  logs = [];
  /** `{ pod, node, atMillis }`, for each eviction that the API server granted. */
  evictions = [];
  /** Every instance that ever started, as it was then. */
  launched = [];
  /** The most instances that existed at one moment. */
  peakInstances = 0;
  #simulated;
  #seed;
  #started = 0;
  #failures = [];

  constructor({ seed = 1, ...options }) {
    const defaults = { platform: sharedPlatform, startMillis: NOW_MILLIS, freeze: true, log: this.#logOf("cloud") };
    this.#seed = seed;
    this.#simulated = new SimulatedCluster({ ...defaults, seed, ...options });
    const { clock, api, cloud, platform } = this.#simulated;
    Object.assign(this, { clock, api, cloud, platform });
    api.onEviction(({ metadata, spec }) => {
      this.evictions.push({ pod: metadata.name, node: spec.nodeName, atMillis: clock.nowMillis() });
    });
    const live = new Set();
    cloud.listen(({ id, ended, instance }) => {
      if (!ended && !live.has(id)) this.launched.push(instance);
      live[ended ? "delete" : "add"](id);
      this.peakInstances = Math.max(this.peakInstances, live.size);
    });
  }

  /** Creates or replaces objects, status and all. Nodes and NodeClaims of a NodePool get instances. */
  async apply(...objects) {
    await this.#simulated.apply(objects.flat());
    await this.advance(0);
  }

  async scale(name, replicas, kind = DEPLOYMENTS) {
    await this.api.patch(kind, { namespace: "default", name }, { spec: { replicas } });
    await this.advance(0);
  }

  /**
   * Runs `main({ cluster, api, cloud, clock, log, platform, settings, metrics, random, signal, ...more })` as a process.
   * Beside `more`, the options are `settings`, `faults`, and `restartMillis`, after which a killed one comes back.
   * A rejection of `main` fails the next `advance` or `until`.
   */
  start(main, { settings, faults, restartMillis, ...more } = {}) {
    const handle = {
      starts: 0,
      kill: () => handle.process.kill(),
      stall: (millis) => handle.process.stall(millis),
      /** Asks it to shut down, and waits for that. */
      stop: () => {
        handle.process.stop();
        return this.clock.run(handle.done);
      },
      /** Also for its later restarts. */
      setFaults: (next = {}) => {
        faults = next;
        handle.process.faults = next;
      },
      restart: () => {
        const former = handle.process;
        const name = `process-${++this.#started}`;
        const process = new SimulatedProcess(this.#simulated, `${this.#seed} ${name}`, faults);
        handle.process = process;
        handle.starts++;
        former?.kill();
        process.killed.addEventListener("abort", () => {
          const comeBack = () => handle.process === process && handle.restart();
          if (restartMillis !== undefined) this.clock.at(this.clock.nowMillis() + restartMillis, comeBack);
        });
        const given = { ...this.#givenTo(process, name), settings: { ...DEFAULT_SETTINGS, ...settings }, ...more };
        handle.metrics = given.metrics;
        handle.done = Promise.resolve(main(given)).catch((error) => this.#failures.push(error));
      },
    };
    handle.restart();
    return handle;
  }

  async advance(millis) {
    await this.#pass(() => false, millis);
  }

  /** Lets time pass until the condition holds, and gives how long that took. Throws if it does not in time. */
  async until(condition, withinMillis = 30 * MINUTE) {
    const start = this.clock.nowMillis();
    if (await this.#pass(condition, withinMillis)) return this.clock.nowMillis() - start;
    const state = `${this.nodes().length} nodes, ${this.claims().length} claims, ${this.pending().length} pending pods`;
    const lines = this.problems()
      .slice(-5)
      .map((line) => JSON.stringify(line));
    throw new Error([`not true within ${withinMillis / SECOND} s: ${condition}`, state, ...lines].join("\n"));
  }

  all = (kind) => this.api.store.all(kind);
  get = (kind, name, namespace = "default") => this.api.store.get(kind, { name, namespace });
  nodes = () => this.all(NODES);
  claims = () => this.all(NODE_CLAIMS);
  instances = () => this.cloud.instances();
  pods = (app) => this.all(PODS).filter(({ metadata }) => !app || metadata.labels?.app === app);
  pending = (app) => this.pods(app).filter(({ spec }) => !spec.nodeName);
  ready = (app) =>
    this.pods(app).filter((pod) => !pod.metadata.deletionTimestamp && isTrue(pod.status?.conditions, "Ready"));
  podsOn = (nodeName) => this.pods().filter(({ spec }) => spec.nodeName === nodeName);
  events = (reason) => this.all(EVENTS).filter((event) => !reason || event.reason === reason);
  /** The warnings and errors that were logged. */
  problems = () => this.logs.filter(({ level }) => level === "warn" || level === "error");

  async #pass(condition, millis) {
    const held = await this.clock.advanceUntil(() => this.#failures.length > 0 || Boolean(condition()), millis);
    if (this.#failures.length > 0) throw this.#failures.shift();
    return held;
  }

  #givenTo({ api, cloud, clock, signal }, name) {
    const log = this.#logOf(name);
    const cluster = connectCluster(api, { clock, log, signal });
    const random = seededRandom(`${this.#seed} ${name}`);
    return { cluster, api, cloud, clock, log, signal, random, platform: this.platform, metrics: new Registry() };
  }

  #logOf(name) {
    const writer = (level) => (fields, message) => {
      this.logs.push({ level, process: name, message, atMillis: this.clock.nowMillis(), ...fields });
      if (process.env.TENON_TEST_LOG) console.log(JSON.stringify(this.logs.at(-1)));
    };
    return Object.fromEntries(["debug", "info", "warn", "error"].map((level) => [level, writer(level)]));
  }
}
