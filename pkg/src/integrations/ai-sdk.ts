import { jsonSchema, type LanguageModelMiddleware, type Tool } from "ai";
import { EbblineError } from "../errors.js";
import { type Native, type RunningJob, randomId } from "../options.js";
import { MAX_REMEMBERED_CALLS } from "./shared/callers.js";
import { type Exchange, exchange } from "./shared/exchange.js";
import { checkSessions, conversationsIn, isPool, type SessionId, type Sessions } from "./shared/pool.js";
import { definition, recall } from "./shared/recall.js";
import { setLatest } from "./shared/recent.js";

type Call = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];
type Params = Call["params"];

/**
 * Compacts what a model is sent. The messages that the application holds stay whole.
 *
 * With a pool, the session is the one named by `sessionId(params)`, by default `providerOptions.ebbline.sessionId`.
 */
export function ebblineMiddleware(
  sessions: Sessions,
  { sessionId = namedInOptions }: { sessionId?: (params: Params) => SessionId } = {},
): LanguageModelMiddleware {
  checkSessions(sessions, sessionId);

  function send<Result>(
    { params, model }: Call,
    call: (params: Params) => PromiseLike<Result>,
  ): Promise<[Result, Exchange]> {
    const conversations = conversationsIn(sessions, sessionId(params));
    const { prompt, ...others } = params;
    const { previousResponseId, conversation } = params.providerOptions?.openai ?? {};
    const complete = async (request: Native, { signal }: RunningJob) => {
      const modelId = request.model.replace(`${model.provider}/`, "");
      const chosen: typeof model =
        modelId === model.modelId ? model : Object.create(model, { modelId: { value: modelId } });
      const job = { ...paramsOf(request), headers: params.headers, abortSignal: signal };
      const { content, finishReason, usage } = await chosen.doGenerate(job as Params);
      return { content, finishReason, usage };
    };
    return exchange(conversations, {
      format: "ai-sdk",
      body: { ...others, model: `${model.provider}/${model.modelId}`, messages: prompt },
      history: previousResponseId || conversation ? null : prompt,
      send: (request) => call(paramsOf(request)),
      complete,
      signal: params.abortSignal,
      onRecallCall: (toolCall) => isPool(sessions) && sessions._callers.note(toolCall, conversations.home.id),
    });
  }

  return {
    specificationVersion: "v4",
    async wrapGenerate(call) {
      const [result, accepted] = await send(call, (params) => call.model.doGenerate(params));
      const content = result.content.map(distinctRecallIds());
      await accepted.observe({ content, finishReason: result.finishReason, usage: result.usage });
      return { ...result, content };
    },
    async wrapStream(call) {
      const [result, accepted] = await send(call, (params) => call.model.doStream(params));
      const renamed = distinctRecallIds();
      const watching = new TransformStream({
        async transform(original, controller) {
          const part = renamed(original);
          await accepted.watch(part);
          controller.enqueue(part);
        },
      });
      return { ...result, stream: result.stream.pipeThrough(watching) };
    },
  };
}

/** The recall tool, to be listed as `recall_history`, for a model whose middleware has the same sessions. */
export function recallTool(sessions: Sessions): Tool<{ ref?: string; query?: string; page?: number }, string> {
  checkSessions(sessions);
  const { description, schema } = definition();
  return {
    description,
    inputSchema: jsonSchema(schema),
    strict: false,
    execute: async (input, { toolCallId }) => {
      const id = isPool(sessions) ? sessions._callers.ownerOf({ toolCallId }) : undefined;
      if (isPool(sessions) && id === undefined) {
        const message = "this process has not seen the call, so its session is not known";
        throw new EbblineError("invalid_state", "call", message, "Call the tool again");
      }
      return recall(conversationsIn(sessions, id), { toolCallId }, input);
    },
  };
}

const usedRecallIds = new Map<string, true>();

/**
 * A tool is told nothing but its call's id, and some providers give every call the same. So among the parts of one
 * response, a call of the recall tool whose id has been used before gets a new one.
 */
function distinctRecallIds(): <Part extends object>(part: Part) => Part {
  const { name } = definition();
  const ids = new Map<string, string>();
  return (part: Native) => {
    const field = String(part.type).startsWith("tool-input-") ? "id" : "toolCallId";
    const given = part[field];
    if (part.toolName === name && !ids.has(given)) {
      const id = usedRecallIds.has(given) ? randomId().slice(0, 9) : given;
      setLatest(usedRecallIds, given, true, MAX_REMEMBERED_CALLS);
      ids.set(given, id);
    }
    const id = (part.toolName ?? name) === name ? ids.get(given) : undefined;
    return id === undefined || id === given ? part : { ...part, [field]: id };
  };
}

function namedInOptions(params: Params): SessionId {
  return params.providerOptions?.ebbline?.sessionId as SessionId;
}

function paramsOf({ model: _, system, messages, ...others }: Native): Params {
  return { ...others, prompt: system ? [{ role: "system", content: system }, ...messages] : messages };
}
