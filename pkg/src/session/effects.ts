import { awaitCallback, runCallback, withTimeout } from "../driver/callbacks.js";
import type { Store } from "../stores/store.js";
import type { Effect, Job, ToolPolicy } from "../types.js";
import { describeThrown, EbblineError } from "../wire/errors.js";
import { type Frame, linesOf, outcomeFrame, textOf } from "../wire/frames.js";
import { serialise } from "../wire/json.js";
import type { Complete, Host } from "./options.js";

/** What one command's effects may use beside the session's options. */
export interface CommandContext {
  signal?: AbortSignal | undefined;
  /** Writes every message of the request that is being prepared as JSON. */
  messages?: () => string[];
  /** The way to call the model that came with the request that is being prepared. */
  complete?: Complete | undefined;
}

const DONE = outcomeFrame({ done: {} });

/** Does for one session what the core asks: it calls the store, the user's callbacks and the model. */
export class Effects {
  readonly #host: Host;
  /** For each conversation, the way to call the model that its latest request brought. */
  readonly #completes = new Map<string, Complete>();
  /** The logs for which the store may be holding something. */
  readonly #usedLogs: Set<string>;

  constructor(host: Host) {
    this.#host = host;
    this.#usedLogs = new Set([host.id]);
  }

  /** Performs an effect, and returns its outcome. */
  async perform(effect: Effect, payload: Uint8Array, context: CommandContext): Promise<Frame> {
    const host = this.#host;
    const { signal } = context;
    const ask = <T>(callback: () => T | PromiseLike<T>) =>
      awaitCallback(host, () => withTimeout(callback(), undefined, signal));
    if ("id" in effect) this.#usedLogs.add(effect.id);
    switch (effect.kind) {
      case "read": {
        const records = await this.#callStore((store) => store.read(effect.id, effect.after), signal);
        return outcomeFrame({ lines: {} }, checkedTexts(records));
      }
      // Writes get no signal. One that a cancelled call left running could land in the middle of the next call.
      case "append":
        await this.#callStore((store) => store.append(effect.id, effect.expected_seq, linesOf(payload)));
        return DONE;
      case "put":
        await this.#callStore((store) => store.put(effect.id, effect.key, textOf(payload)));
        return DONE;
      case "delete":
        await this.#callStore((store) => store.delete(effect.id));
        return DONE;
      case "get":
        return textOrMissing(await this.#callStore((store) => store.get(effect.id, effect.key), signal));
      case "list":
        return outcomeFrame({ texts: checkedTexts(await this.#callStore((store) => store.list(), signal)) });
      case "page_dir":
        return textOrMissing(await this.#callStore((store) => store.pageDir?.(effect.id)));
      case "release":
        await this.#release(effect.id);
        return DONE;
      case "wait":
        await new Promise((resolve) => setTimeout(resolve, Math.random() * effect.ms));
        return DONE;
      case "messages":
        return outcomeFrame({ lines: {} }, context.messages?.());
      case "complete":
        return outcomeFrame({ response: await this.callModel(effect, context) });
      case "restore":
        return textOrMissing(await ask(() => host.restore?.(effect.path)));
      case "redact": {
        const cleaned = await ask(() => Promise.all(effect.texts.map(async (text) => host.redact?.(text))));
        return outcomeFrame({ texts: checkedTexts(cleaned) });
      }
      case "tool_policy": {
        const policyOf = host.tools as (tool: string) => Promise<ToolPolicy | null | undefined>;
        const policies = await ask(() => Promise.all(effect.tools.map(async (tool) => (await policyOf(tool)) ?? null)));
        return outcomeFrame({ policies });
      }
    }
  }

  /** Remembers how to call the model for a conversation's later jobs. */
  setComplete(conversation: string, complete: Complete): void {
    this.#completes.set(conversation, complete);
  }

  /** Makes a job's model call, and returns the response as plain JSON data. */
  async callModel(
    { conversation, job: { request, ...job } }: { conversation: string; job: Job },
    context: CommandContext,
  ): Promise<unknown> {
    const complete = this.#host.complete ?? context.complete ?? this.#completes.get(conversation);
    if (!complete) throw new TypeError("the conversation has no way to call a model");
    const call = new AbortController();
    const abort = (reason: unknown) => call.abort(reason);
    const response = await awaitCallback(this.#host, () =>
      withTimeout(complete(request, { ...job, signal: call.signal }), job.timeout_ms, context.signal, abort),
    );
    return JSON.parse(serialise(response, "complete", "callback_failed"));
  }

  /** Lets go of every log that the session has used. */
  async releaseAll(): Promise<void> {
    await Promise.all([...this.#usedLogs].map((id) => this.#release(id)));
  }

  async #release(id: string): Promise<void> {
    this.#completes.delete(id);
    this.#usedLogs.delete(id);
    await this.#callStore((store) => store.release?.(id));
  }

  #callStore<T>(method: (store: Store) => T | PromiseLike<T>, signal?: AbortSignal): Promise<T> {
    const result = runCallback(this.#host, () => method(this.#host.store));
    return withTimeout(result, undefined, signal);
  }
}

/** Returns the outcome of an effect that threw. */
export function failure(thrown: unknown): Frame {
  const code = thrown instanceof EbblineError ? thrown.code : null;
  return outcomeFrame({ failed: { code, ...describeThrown(thrown) } });
}

function textOrMissing(text: unknown): Frame {
  return text == null ? outcomeFrame({ missing: {} }) : outcomeFrame({ text: {} }, checkedTexts([text]));
}

function checkedTexts(values: unknown): string[] {
  if (!Array.isArray(values)) throw new TypeError(`it returned ${typeof values}, not an array of strings`);
  const wrong = values.findIndex((value) => typeof value !== "string");
  if (wrong >= 0) throw new TypeError(`it returned ${typeof values[wrong]}, not a string`);
  return values;
}
