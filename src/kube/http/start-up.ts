import type { Clock } from "../../runtime/clock.ts";
import { ApiError, hasStatus } from "../api-server.ts";

/** A server that has not reported ready this long after it was last silent is taken at its word. */
const LONGEST_START_MILLIS = 60_000;

/**
 * An API server listens before it has loaded its roles and CRDs, and meanwhile answers 403 and 404 to good requests.
 * Believing those would suspend steering or empty a cache, so after a silence they count only once it is ready.
 */
export class StartUpDoubt {
  readonly #clock: Clock;
  readonly #askIfReady: () => Promise<unknown>;
  #untilMillis = 0;

  constructor(clock: Clock, askIfReady: () => Promise<unknown>) {
    this.#clock = clock;
    this.#askIfReady = askIfReady;
  }

  noteSilence(): void {
    this.#untilMillis = this.#clock.nowMillis() + LONGEST_START_MILLIS;
  }

  /** Repeats an attempt that was refused in doubt, if the server is ready by now. If not, it fails with status 425. */
  async around<T>(attempt: () => Promise<T>): Promise<T> {
    const wasInDoubt = this.#isInDoubt();
    try {
      return await attempt();
    } catch (error) {
      if (!hasStatus(error, 403, 404) || !(wasInDoubt || this.#isInDoubt())) throw error;
      if (!(await this.#isReady())) throw new ApiError(425, "TooEarly", `the API server is starting: ${error.message}`);
      this.#untilMillis = 0;
      return attempt();
    }
  }

  #isInDoubt(): boolean {
    return this.#clock.nowMillis() < this.#untilMillis;
  }

  #isReady(): Promise<boolean> {
    // A proxy may not pass the question on.
    return this.#askIfReady().then(
      () => true,
      (error) => hasStatus(error, 404),
    );
  }
}
