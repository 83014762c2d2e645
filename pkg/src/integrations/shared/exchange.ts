import { type Fields, isObject } from "../../driver/json.js";
import type { Complete, Native } from "../../options.js";
import type { Session } from "../../session.js";
import type { Format } from "../../types.js";
import type { Conversations } from "./conversations.js";
import { recallCalls } from "./recall.js";

/** A model call as an integration describes it. */
export interface ModelCall<Result> {
  format: Format;
  body: Fields;
  /** The body's history. Nothing, if the server holds it: the new turn alone does not say whose it is. */
  history: unknown;
  /** Sends a prepared request, and settles once the provider has accepted or refused it. */
  send(request: Native): PromiseLike<Result>;
  complete: Complete;
  signal?: AbortSignal | undefined;
  /** Is told of each call of the recall tool, before the caller can see it. */
  onRecallCall?(call: Fields): void;
}

/** Sends a request through its conversation's session, with recovery from overflow. The result is not observed yet. */
export async function exchange<Result>(
  conversations: Conversations,
  { format, body, history, send, complete, signal, onRecallCall }: ModelCall<Result>,
): Promise<[Result, Exchange]> {
  const session = await conversations.sessionFor(format, history == null ? [] : [history].flat());
  session._adopt(format, complete);
  const { request, response } = await session._deliver(body, send, { signal });
  const noteCall = (call: Fields): void => {
    conversations.callers.note(call, session.id);
    onRecallCall?.(call);
  };
  return [response, new Exchange(session, request, noteCall)];
}

/**
 * A request that the provider has accepted.
 *
 * A stream is observed just before the event that completes its usage is handed on, since many readers stop there.
 * One that is abandoned earlier holds nothing, and costs only its count of tokens.
 */
export class Exchange {
  readonly #session: Session;
  readonly #request: object;
  readonly #noteCall: (call: Fields) => void;
  /** What Anthropic's first event said. */
  #started: Native = {};
  #observed = false;

  constructor(session: Session, request: object, noteCall: (call: Fields) => void) {
    this.#session = session;
    this.#request = request;
    this.#noteCall = noteCall;
  }

  async observe(response: unknown): Promise<void> {
    recallCalls(response).forEach(this.#noteCall);
    await this.#record(response);
  }

  /** Passes a stream's events on, and watches what `read` makes of each. */
  async *tap<Event>(events: AsyncIterable<Event>, read: (event: Event) => unknown): AsyncGenerator<Event, void> {
    try {
      for await (const event of events) {
        await this.watch(await read(event));
        yield event;
      }
    } catch (error) {
      await this.#learnFrom(error);
      throw error;
    }
  }

  async watch(event: Native): Promise<void> {
    if (!isObject(event as unknown)) return;
    recallCalls(event).forEach(this.#noteCall);
    if (event.error || event.type === "error" || event.type === "response.failed") {
      return this.#learnFrom((event.response ?? event).error ?? event);
    }
    const response = this.#finished(event);
    if (response) await this.#record(response);
  }

  /** What to observe, if this event completes the stream's usage. */
  #finished(event: Native): unknown {
    switch (event.type) {
      case "message_start":
        this.#started = event.message;
        return undefined;
      case "message_delta": {
        const counted = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
        const usage = { ...this.#started?.usage, ...Object.fromEntries(counted) };
        return { ...this.#started, ...event, ...event.delta, type: "message", usage };
      }
      case "response.completed":
      case "response.incomplete":
        return event.response;
      case "finish":
        return event;
    }
    const endsChat = event.usage && (!event.choices?.length || event.choices[0].finish_reason);
    const endsGemini = event.usageMetadata && event.candidates?.[0]?.finishReason;
    return endsChat || endsGemini ? event : undefined;
  }

  async #record(response: unknown): Promise<void> {
    if (this.#observed || this.#session._closed) return;
    this.#observed = true;
    await this.#session._observeIfCounted(response, { request: this.#request });
  }

  /** A stream that has begun cannot be sent again, but after an overflow in it the next request will fit. */
  async #learnFrom(error: unknown): Promise<void> {
    await this.#session._rejected(error, 0);
  }
}
