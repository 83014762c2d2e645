import { calledFrom, runCallback } from "../driver/callbacks.js";
import { SessionEngine } from "../driver/engine.js";
import type { Event, Format, Plan, Reply, Totals } from "../types.js";
import { callbackFailed, EbblineError, fromCore } from "../wire/errors.js";
import { commandFrame, decodeFrame, encodeFrame, type Frame } from "../wire/frames.js";
import { type CommandContext, Effects, failure } from "./effects.js";
import { coreOptions, type Host, keepInvalidValues } from "./options.js";

/** A reply of the given kinds, with the payload that came with it. */
export type Answer<Kind> = Extract<Reply, { kind: Kind }> & { payload: Uint8Array };

const REPLIES_WITH_A_PLAN: Reply["kind"][] = ["request", "untouched", "plan"];

/** Runs one session's commands on its engine. Calls take turns, in the order in which they were made. */
export class Runner {
  readonly host: Host;
  /** Whatever still uses the runner keeps its session alive, so that a pool finds it instead of opening a second. */
  readonly session: object;
  readonly effects: Effects;
  /** The notes of session memory, as of the last command. */
  notes = "";
  /** Counts the times that a failed engine was replaced by one that knows only the log. */
  restarts = 0;
  /** A closed session has no engine, so that holding the session does not hold its memory. */
  #engine: SessionEngine | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #events: Event[] = [];
  #formatIsNew = false;
  #deleted = false;
  #plan: Plan | undefined;
  #planIsStale = false;
  #totals: Totals = { requests: 0, jobs: 0, cost: 0, uncompacted_cost: 0, dollars: 0, uncompacted_dollars: 0 };

  constructor(host: Host, session: object) {
    this.host = host;
    this.session = session;
    this.effects = new Effects(host);
    this.#engine = this.#openEngine();
  }

  /** Whether the session was closed, or has found that its log was deleted. */
  get closed(): boolean {
    return !this.#engine || this.#deleted;
  }

  /** The last plan. Few plans are looked at, so it is fetched from the engine only on demand. */
  get plan(): Plan | undefined {
    this.#fetchPlan();
    return this.#plan;
  }

  /** The session's totals. If the engine has failed or closed, these are the last ones that were fetched. */
  get totals(): Totals {
    this.#fetchTotals();
    return { ...this.#totals };
  }

  /** Sets the format of a session that has none. The core is told ahead of the next command. */
  setFormat(format: Format): void {
    this.host.format = format;
    this.#formatIsNew = true;
  }

  /** Refuses a call from one of the session's own callbacks, which would wait for itself. */
  refuseReentry(method: string): void {
    if (!calledFrom(this.host)) return;
    const remedy = "Use the session only outside its callbacks, and give `complete` a client that is not wrapped";
    throw new EbblineError("invalid_state", method, "one of the session's own callbacks called it", remedy);
  }

  /** Runs a caller's action in its turn. Only an action may call `run`. */
  inTurn<T>(method: string, action: () => Promise<T>): Promise<T> {
    this.refuseReentry(method);
    return this.schedule(method, action);
  }

  /** Runs an action once all earlier ones have ended, and then hands its events to the listener. */
  schedule<T>(method: string, action: () => Promise<T>): Promise<T> {
    return this.#enqueue(async () => {
      this.#readyEngine(method);
      let value: T;
      try {
        value = await action();
      } catch (error) {
        this.#emitEvents();
        throw error;
      }
      const listenerError = this.#emitEvents();
      if (listenerError) throw listenerError;
      return value;
    });
  }

  /** Runs a single command in a turn of its own. */
  runInTurn<Kind extends Reply["kind"]>(method: string, command: Frame): Promise<Answer<Kind>> {
    return this.inTurn(method, () => this.run<Kind>(command));
  }

  /** Starts a command, performs the effects that the core asks for, and returns the reply. */
  async run<Kind extends Reply["kind"]>(command: Frame, context: CommandContext = {}): Promise<Answer<Kind>> {
    context.signal?.throwIfAborted();
    let answer = this.#send("start", command);
    let failed: { cause: unknown } | undefined;
    for (;;) {
      const [{ effect, reply, error, events, notes }, payload] = decodeFrame(answer);
      if (events) this.#events = this.#events.concat(events);
      this.notes = notes ?? this.notes;
      if (error) {
        this.#deleted ||= error.code === "conflict" && error.place === "session";
        // If the store threw an error with the same code, that error has the more exact message.
        const cause = failed?.cause;
        throw cause instanceof EbblineError && cause.code === error.code ? cause : fromCore(error, failed);
      }
      if (!effect) {
        if (reply && REPLIES_WITH_A_PLAN.includes(reply.kind)) this.#planIsStale = true;
        return { ...reply, payload } as Answer<Kind>;
      }
      let outcome: Frame;
      try {
        outcome = await this.effects.perform(effect, payload, context);
      } catch (cause) {
        failed = { cause };
        outcome = failure(cause);
      }
      context.signal?.throwIfAborted();
      answer = this.#send("resume", outcome);
    }
  }

  /** Reads what is new in the log, and takes the format from it if the session has none. Only an action may call it. */
  async readLog(context?: CommandContext): Promise<void> {
    const { format } = await this.run<"status">(commandFrame({ status: {} }, "status"), context);
    if (format) this.host.format ??= format;
  }

  /** After all earlier actions, frees the engine, runs `cleanUp` and releases the logs. Closing again does nothing. */
  close(cleanUp: () => void): Promise<void> {
    return this.#enqueue(async () => {
      if (!this.#engine) return;
      this.#fetchPlan();
      this.#fetchTotals();
      this.#engine.free();
      this.#engine = undefined;
      cleanUp();
      await this.effects.releaseAll();
    });
  }

  #fetchPlan(): void {
    if (!this.#planIsStale) return;
    this.#planIsStale = false;
    this.#plan = this.#engine?.trapped === false ? (JSON.parse(this.#engine.plan()) ?? undefined) : undefined;
  }

  #fetchTotals(): void {
    if (this.#engine?.trapped === false) this.#totals = JSON.parse(this.#engine.totals());
  }

  #enqueue<T>(action: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(action);
    const ignore = (): void => {};
    this.#queue = result.then(ignore, ignore);
    return result;
  }

  #send(method: "start" | "resume", frame: Frame): Uint8Array {
    return this.#liveEngine(method).send(method, encodeFrame(frame));
  }

  #liveEngine(method: string): SessionEngine {
    if (this.#engine) return this.#engine;
    throw new EbblineError("invalid_state", method, "the session is closed", "Open a new session with its id");
  }

  #openEngine(): SessionEngine {
    return new SessionEngine(JSON.stringify(coreOptions(this.host), keepInvalidValues));
  }

  /** Replaces an engine that has failed, or tells a sound one the format that the session has gained. */
  #readyEngine(method: string): void {
    if (this.#liveEngine(method).trapped) {
      this.#engine = this.#openEngine();
      this.restarts++;
    } else if (this.#formatIsNew) {
      const command = commandFrame({ configure: { format: this.host.format } }, "format");
      const [{ error }] = decodeFrame(this.#send("start", command));
      if (error) throw fromCore(error);
    }
    this.#formatIsNew = false;
  }

  /** Hands every event to the listener, and returns the first error that the listener threw. */
  #emitEvents(): EbblineError | undefined {
    let first: EbblineError | undefined;
    for (const event of this.#events.splice(0)) {
      if (event.type === "warning") console.warn(`ebbline: ${event.message}`);
      try {
        const result = runCallback(this.host, () => this.host.onEvent?.(event));
        // Nothing waits for a listener, and an unhandled rejection would end the process.
        if (result instanceof Promise) result.catch((cause) => console.warn(callbackFailed("onEvent", cause)));
      } catch (cause) {
        first ??= callbackFailed("onEvent", cause);
      }
    }
    return first;
  }
}
