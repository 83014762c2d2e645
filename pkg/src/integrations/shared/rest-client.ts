// The Anthropic and OpenAI SDKs are built alike. Every model call of theirs, helpers and runners included, ends in
// `client.post`, so a copy of the client with that one method replaced keeps all of its types.

import type { AnswerRecall, Channel, Exchange, ModelCall, Native, RunningJob } from "../../session/channel.js";
import type { Format } from "../../types.js";
import type { Fields } from "../../wire/json.js";
import { responseOf, textsOf } from "./bodies.js";
import { watchEvents } from "./server-events.js";

const ENDPOINTS: [path: RegExp, format: Format][] = [
  [/\/v1\/messages(\?|$)/, "anthropic"],
  [/\/chat\/completions(\?|$)/, "openai-chat"],
  [/\/responses(\?|$)/, "openai-responses"],
];
const BETAS = "anthropic-beta";

/** Says where one model call goes. */
export interface Route {
  channel: Channel;
  /** The session declares the recall tool and answers its calls, which the caller never sees. */
  answerRecall?: AnswerRecall | undefined;
  /** Is called once the provider has accepted the request, before the caller sees any of the response. */
  onAccepted?(exchange: Exchange): void;
}

/** Copies a client. `route` is asked at each model call, and `adjust` makes any further change to the copy. */
export function wrapRestClient(
  client: Native,
  route: () => Route,
  adjust?: (wrapped: Native) => void,
  options: object = {},
): Native {
  // The methods come from the class, since the client may be wrapped already.
  const { post, withOptions } = Object.getPrototypeOf(client);
  const wrapped = withOptions.call(client, options);
  wrapped.post = (path: string, given: unknown) => {
    const forward = (sent: unknown) => post.call(wrapped, path, sent);
    const format = ENDPOINTS.find(([pattern]) => pattern.test(path))?.[1];
    return format ? new RestCall(wrapped, forward, format).start(route, given) : forward(given);
  };
  wrapped.withOptions = (changes: object) => wrapRestClient(wrapped, route, adjust, changes);
  adjust?.(wrapped);
  return wrapped;
}

class RestCall {
  readonly #client: Native;
  readonly #forward: (options: unknown) => Native;
  readonly #format: Format;
  #exchange: Exchange | undefined;

  constructor(client: Native, forward: (options: unknown) => Native, format: Format) {
    this.#client = client;
    this.#forward = forward;
    this.#format = format;
  }

  /** Gives the SDK's own kind of promise, for whichever attempt the provider accepts. */
  start(route: () => Route, given: unknown): Native {
    // A call whose options never arrive is never sent. It is made only to get the promise's class and its parser.
    const { constructor: ApiPromise, parseResponse } = this.#forward(new Promise(() => {}));
    const accepted = Promise.resolve(given).then((options) => this.#send(route(), options));
    const parse = async (client: unknown, reply: Native) => {
      const result = await parseResponse(client, reply);
      if (!reply.options.stream) await this.#exchange?.observe(result);
      return result;
    };
    return new ApiPromise(this.#client, accepted, parse);
  }

  async #send({ channel, onAccepted, answerRecall }: Route, options: Native): Promise<unknown> {
    let body = options?.body;
    if (!body) return this.#forward(options).responsePromise;
    // A Chat stream reports usage only on request. The extra chunk would break loops that did not ask for it.
    const lacksUsage = this.#format === "openai-chat" && body.stream && body.stream_options?.include_usage == null;
    const addsUsage = lacksUsage && channel.mode === "on" && !answerRecall;
    if (addsUsage) body = { ...body, stream_options: { ...body.stream_options, include_usage: true } };
    let { signal } = options;
    const forward = (sent: Fields) => this.#forward(this.#withBody({ ...options, signal }, sent)).responsePromise;
    // Some compatible servers refuse every field that they do not know.
    const send = (request: Fields) => {
      const { stream_options: added, ...own } = request;
      if (!added || options.body.stream_options) return forward(request);
      return channel.additions.offer("stream_usage", request.model, (mayAdd) => forward(mayAdd ? request : own));
    };
    try {
      const call: ModelCall<Native> = {
        format: this.#format,
        body,
        send,
        complete: (request, job) => this.#complete(options, request, job),
        signal: options.signal ?? undefined,
      };
      if (answerRecall) {
        const [first, texts] = await channel.relay(answerRecall, call, ({ response }) => textsOf(response));
        // The caller's stream aborts through the first request's controller, which follows the caller's own signal.
        signal = first.controller.signal;
        return { ...first, response: await responseOf(texts, first.response, Boolean(body.stream)) };
      }
      const [reply, exchange] = await channel.send(call);
      this.#exchange = exchange;
      onAccepted?.(exchange);
      // The stream is watched as bytes, since the tool runner and raw readers bring parsers of their own.
      if (body.stream) {
        reply.response = watchEvents(reply.response, {
          passes: async (event) => !((await exchange.watch(event)).usageOnly && addsUsage),
          end: () => exchange.endStream(),
        });
      }
      return reply;
    } catch (error) {
      // The SDK sends nothing for a cancelled call, and throws the error that its callers expect.
      if (options.signal?.aborted && error === options.signal.reason) return this.#forward(options).responsePromise;
      throw error;
    }
  }

  /** Sends a job's request where the caller's went, with the same headers but none of its options for parsing. */
  #complete(options: Native, request: Fields, { signal, timeout_ms: timeout }: RunningJob): unknown {
    const { headers, query, fetchOptions, __qualifiers, __security } = options;
    const transport = { headers, query, fetchOptions, __qualifiers, __security };
    return this.#forward(this.#withBody({ ...transport, signal, timeout }, request));
  }

  #withBody(options: Native, request: Fields): unknown {
    if (!Array.isArray(request.betas)) return { ...options, body: request };
    const { betas, ...body } = request;
    const values = new Headers(options.headers.values);
    const own = values.get(BETAS) ?? new Headers(this.#client._options.defaultHeaders).get(BETAS);
    values.set(BETAS, [...new Set([...(own?.match(/[^,\s]+/g) ?? []), ...betas])].join());
    return { ...options, body, headers: { ...options.headers, values } };
  }
}
