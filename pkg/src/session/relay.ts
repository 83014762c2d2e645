import { layoutOf } from "../driver/formats.js";
import { callWithoutSession } from "../driver/replay-wasm.js";
import type { Format } from "../types.js";
import { commandFrame } from "../wire/frames.js";
import { type Fields, serialise } from "../wire/json.js";
import { patched } from "../wire/patch.js";
import type { Jobs } from "./jobs.js";
import { milliseconds, type Native } from "./options.js";
import type { Additions } from "./refusal.js";
import type { Runner } from "./runner.js";

const NO_ANSWERS = { may_fit: false, results: [] };

/** How the requests of one reply are sent and read. */
export interface Transport<Result> {
  format: Format;
  additions: Additions;
  /** Prepares and sends a request. Settles with the accepted response, and with the request's ticket. */
  deliver(body: Fields): Promise<[Result, { ticket: string | null }]>;
  /** The pieces of a response's body. */
  read(result: Result): AsyncIterable<string> | Iterable<string>;
}

/**
 * Begins a reply whose recall calls the session answers itself. It sends as many requests as the reply takes, and gives
 * the first response along with the bodies of all of them as one. The core decides what the caller sees of each.
 */
async function beginRelay<Result>(
  runner: Runner,
  jobs: Jobs,
  own: Fields,
  { format, additions, deliver, read }: Transport<Result>,
): Promise<[Result, AsyncGenerator<string, void>]> {
  const field = layoutOf(format).history;
  const history = own[field];
  const [head, messages] = Array.isArray(history) ? [{ ...own, [field]: undefined }, history] : [own, [] as unknown[]];
  const lines = messages.map((message, index) => serialise(message, `${field}[${index}]`, "invalid_message"));
  const open = async (refuses_tools: boolean) => {
    const command = commandFrame({ begin_relay: { format, head, refuses_tools } }, "request", "invalid_request");
    const { opening, patches } = await runner.runInTurn<"opened">("send", command.concat(lines));
    return { relay: askRelay({ new: opening }).relay, body: patched(own, patches), opening: opening as Native };
  };
  let { relay, body, opening } = await open(additions.isRefused("recall_tool", own.model));
  const send = async (mayAddTool: boolean) => {
    if (!mayAddTool) ({ relay, body } = await open(true));
    return deliver(body);
  };
  const isOnlyFunction = opening.has_only_function;
  let [result, { ticket }] = await (isOnlyFunction ? additions.offer("recall_tool", own.model, send) : send(true));

  async function* texts(): AsyncGenerator<string, void> {
    for (;;) {
      let received = "";
      for await (const text of read(result)) {
        received += text;
        const step = askRelay({ pass: relay.splicer }, text);
        relay.splicer = step.splicer;
        if (step.text) yield step.text;
      }
      const asked = askRelay({ question: relay }, received);
      const settle = { now: milliseconds(undefined), questions: asked.questions, request: ticket ?? "" };
      const settling = runner.inTurn("send", async () => {
        const settled = await runner.run<"settled">(commandFrame({ settle }, "send"));
        jobs.start(settled.jobs);
        return settled.answers;
      });
      // The reply has been paid for, so it is handed on although the session was closed or deleted meanwhile.
      const answers = await settling.catch((error) => (runner.closed ? NO_ANSWERS : Promise.reject(error)));
      const step = askRelay({ conclude: { relay: asked.relay, answers } });
      const { text, sequel, disguise } = step.conclusion;
      if (disguise && !runner.closed) await runner.runInTurn("send", commandFrame({ hide: { disguise } }, "send"));
      if (text) yield text;
      if (!sequel) return;
      relay = step.relay;
      if (sequel.length > 0) body = { ...body, [field]: [...(body[field] as unknown[]), ...sequel] };
      [result, { ticket }] = await deliver(body);
    }
  }
  return [result, texts()];
}

/** Calls a method of the core's relay, whose state only the core looks into. */
function askRelay(call: object, payload?: string): Native {
  return callWithoutSession("relay", call, payload);
}

/**
 * The option of `session.wrap` that has the session declare the recall tool and answer its calls. It is imported, and
 * not a flag, so that a bundler leaves its wasm module out of programs that do not use it.
 */
export const answerRecall = { beginRelay };

export type AnswerRecall = typeof answerRecall;
