import { describeThrown } from "../errors.js";
import type { Job } from "../types.js";
import { limited, Timeout } from "./callbacks.js";
import type { Driver } from "./driver.js";
import { callModel, type Host } from "./effects.js";

/** The longest wait that `setTimeout` can count. */
const FOR_EVER = 2 ** 31 - 1;

/** A session's background jobs. Their model calls run beside its other calls; only recording a result takes a turn. */
export class Jobs {
  readonly #host: Host;
  readonly #driver: Driver;
  readonly #running = new Map<Promise<void>, AbortController>();
  #unreported: { error: unknown } | undefined;
  /** The caller's last `now`, for as long as it gives its own times, which the real clock would contradict. */
  givenTime: number | undefined;

  constructor(host: Host, driver: Driver) {
    this.#host = host;
    this.#driver = driver;
  }

  /** Starts the jobs that are due. An error waits for `drain`, so that it never fails the agent's own step. */
  async startInTurn(): Promise<void> {
    await this.#launch(`{"take_jobs":{"now":${this.#now()}}}`).catch((error) => {
      this.#unreported ??= { error };
    });
  }

  /** Runs every job that is due, and says whether all ended in time. Throws what kept one from being recorded. */
  async drain(timeout: number = FOR_EVER): Promise<boolean> {
    const finishAll = async (): Promise<boolean> => {
      // A running job holds back the next of its kind.
      await this.#idle();
      await this.#driver.inTurn("drain", () => this.startInTurn());
      await this.#idle();
      return true;
    };
    const ended = await limited(finishAll(), Math.min(timeout, FOR_EVER)).catch((error) => {
      if (error instanceof Timeout) return false;
      throw error;
    });
    const unreported = this.#unreported;
    this.#unreported = undefined;
    if (unreported) throw unreported.error;
    return ended;
  }

  /** Gives up on every job. Their leases run out, and then any worker may take them again. */
  cancel(): void {
    for (const job of this.#running.values()) job.abort();
  }

  async #idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running.keys());
  }

  #now(): number | null {
    return this.givenTime === undefined ? Date.now() : null;
  }

  async #launch(command: string): Promise<void> {
    for (const job of (await this.#driver.run<"jobs">(command)).jobs) {
      const control = new AbortController();
      const work: Promise<void> = this.#work(job, control.signal)
        .catch((error) => {
          if (!control.signal.aborted) this.#unreported ??= { error };
        })
        .finally(() => this.#running.delete(work));
      this.#running.set(work, control);
    }
  }

  async #work(job: Job, signal: AbortSignal): Promise<void> {
    const result = await callModel(job, this.#host, signal).then(
      (response) => `"response":${response}`,
      (error) => `"error":${JSON.stringify(describeThrown(error).name)}`,
    );
    await this.#driver.inTurn("drain", async () => {
      if (signal.aborted) return;
      await this.#launch(`{"finish_job":{"id":${JSON.stringify(job.id)},"now":${this.#now()},${result}}}`);
    });
  }
}
