import {
  AIMessage,
  type BaseMessage,
  ChatMessage,
  HumanMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { type AgentMiddleware, createMiddleware, type ModelRequest, type Runtime } from "langchain";
import {
  type Channel,
  type Native,
  type RunningJob,
  recallCalls,
  recallDefinition,
  recalledContent,
} from "../session/channel.js";
import type { Fields } from "../wire/json.js";
import { channelFor, checkSessions, type SessionId, type Sessions } from "./shared/sessions.js";

/** What both a model call and a tool call know of their run. */
type Run = Pick<Runtime<Native>, "configurable" | "context">;

/** These fields of a message reach a model. The rest (ids that change from run to run, usage, artifacts) stays out of the log. */
const SENT = ["name", "tool_calls", "invalid_tool_calls", "tool_call_id", "status", "additional_kwargs"];
const SENT_METADATA = ["model_provider", "output_version"];
const MESSAGE_CLASSES = { ai: AIMessage, human: HumanMessage, system: SystemMessage, tool: ToolMessage };
const TYPES_OF_ROLES = new Map(Object.entries({ assistant: "ai", ai: "ai", system: "system", developer: "system" }));
/** A job repeats the options of the agent's call, but for these. */
const NOT_FOR_JOBS = ["tools", "tool_choice", "parallel_tool_calls", "response_format", "stop", "cache_control"];
/** Keeps a job's model call out of the agent's streams and callbacks. */
const HIDDEN_FROM_AGENT = { tags: ["langsmith:nostream"], callbacks: [] };
/** The field of a reply's `response_metadata` that ties its recall calls to their request. It is never sent or logged. */
const TICKET = "ebbline_ticket";
const GIVE_AN_ID = "Set configurable: { thread_id } on the call, or give the middleware a sessionId";

/**
 * Compacts what an agent sends to its model, and gives it the recall tool. The agent's state stays whole.
 *
 * With a pool, the session is the one named by `sessionId(runtime)`, by default the thread's id.
 */
export function ebblineMiddleware(
  sessions: Sessions,
  { sessionId = threadId }: { sessionId?: (runtime: Run) => SessionId } = {},
): AgentMiddleware {
  checkSessions(sessions, sessionId);
  const channelOfRun = (run: Run) => channelFor(sessions, sessionId(run), GIVE_AN_ID);
  const { name, description, schema } = recallDefinition();
  const recallTool = tool(
    async (input, { toolCall, state, configurable, context }: Native) => {
      const origin = { callId: toolCall?.id, ...originIn(state?.messages ?? []) };
      const recalled = await channelOfRun({ configurable, context }).recall(input, origin);
      if (!recalled.failed) return recalledContent(recalled);
      return new ToolMessage({ name, content: recalled.text, tool_call_id: toolCall?.id, status: "error" });
    },
    { name, description, schema },
  );
  const parameters = { ...schema, required: Object.keys(schema.properties), additionalProperties: false };
  const strictRecall = { type: "function", function: { name, description, parameters } };
  return createMiddleware({
    name: "Ebbline",
    tools: [recallTool],
    async wrapModelCall(request, handler) {
      const model = await chatModel(request.model);
      const channel = channelOfRun(request.runtime);
      const others = request.tools.filter((each) => each !== recallTool);
      const declared = hasStrictTools(request, model) ? strictRecall : recallTool;
      const tools = request.tools.map((each) => (each === recallTool ? declared : each));
      const send = (mayAddTool: boolean) =>
        sendThrough(channel, { ...request, tools: mayAddTool ? tools : others }, model, handler);
      // A plain object stands for a tool that the provider runs, which some models take only without functions beside it.
      const [response, exchange] = others.some((each) => "invoke" in each)
        ? await send(true)
        : await channel.additions.offer("recall_tool", model.model, send);
      // With structured output, the reply comes in a list beside the parsed value.
      const reply = [(response as Native).messages ?? response].flat().find(AIMessage.isInstance);
      if (!reply) return response;
      await exchange.observe(replyOf(reply));
      if (exchange.ticket && recallCalls(reply.tool_calls).length > 0) {
        reply.response_metadata = { ...reply.response_metadata, [TICKET]: exchange.ticket };
      }
      return response;
    },
  });
}

function sendThrough<Reply>(
  channel: Channel,
  request: ModelRequest<Native, Native>,
  model: Native,
  handler: (request: ModelRequest<Native, Native>) => Reply | Promise<Reply>,
) {
  const body = bodyOf(request, model);
  const originals = new Map(body.messages.map((fields, index) => [fields, request.messages[index]]));
  return channel.send({
    format: "langchain",
    body,
    send: async ({ messages, system, tools, cache_control }) =>
      handler({
        ...request,
        // The session's own markers take the place of this setting.
        ...(body.cache_control && { modelSettings: { ...request.modelSettings, cache_control } }),
        tools: withMarkersOf(tools, request, model),
        messages: messages.map((fields: Fields) => originals.get(fields) ?? messageOf(fields)),
        ...(system !== body.system && { systemMessage: new SystemMessage({ content: system }) }),
      }),
    complete: (jobRequest, job) => complete(jobRequest, job, model, request),
    signal: request.runtime.signal,
  });
}

/** OpenAI's adapter then marks every tool as strict, and the provider refuses one that has optional arguments. */
function hasStrictTools(request: ModelRequest<Native, Native>, model: Native): boolean {
  const asks = request.responseFormat || request.modelSettings?.strict || model.supportsStrictToolCalling;
  return Boolean(asks) && ["openai", "azure"].includes(providerOf(model));
}

/** Only Anthropic's adapter sends the cache marker among a tool's extras. */
function markerOf(each: Native, model: Native): Native {
  return providerOf(model) === "anthropic" ? each.extras?.cache_control : undefined;
}

function definitionOf(each: Native, model: Native): Fields {
  const cache_control = markerOf(each, model);
  return { ...convertToOpenAITool(each), ...(cache_control && { cache_control }) };
}

/** The agent's tools. The session may have taken the cache marker of one out, or given it the longer lifetime. */
function withMarkersOf(definitions: Native[], request: ModelRequest<Native, Native>, model: Native): Native[] {
  return request.tools.map((each: Native, index) => {
    const { function: declared, cache_control } = definitions[index];
    const own = markerOf(each, model);
    if (!own || (own.ttl === cache_control?.ttl && cache_control)) return each;
    const { name, description, parameters } = declared;
    return { name, description, input_schema: parameters, ...each.extras, cache_control };
  });
}

function threadId(runtime: Run): SessionId {
  return runtime.configurable?.thread_id;
}

/** Ties a recall to its request by the ticket in the agent's last reply, or by the messages if that was removed. */
function originIn(messages: BaseMessage[]) {
  const ticket = messages.findLast(AIMessage.isInstance)?.response_metadata[TICKET];
  return typeof ticket === "string" ? { tickets: [ticket] } : { messages: messages.map(fieldsOf) };
}

/** Finds the provider's own model behind a name or a binding. */
async function chatModel(model: Native): Promise<Native> {
  if (model.bound) return chatModel(model.bound);
  return model._getModelInstance ? chatModel(await model._getModelInstance()) : model;
}

/** Bedrock's adapters give one provider's name, but only that for Converse takes cache points. */
function providerOf(model: Native): string {
  return model._llmType?.().includes("bedrock_converse") ? "bedrock_converse" : model.getLsParams?.({}).ls_provider;
}

/** The options of a call: those that the model was configured with, and those that middleware has added. */
function settingsOf(request: ModelRequest<Native, Native>, model: Native): Fields {
  return { ...model.defaultOptions, ...(request.model as Native).config, ...request.modelSettings };
}

function bodyOf(request: ModelRequest<Native, Native>, model: Native) {
  const known = model.getLsParams?.({ ...request.modelSettings }) ?? {};
  const { previous_response_id, conversation } = settingsOf(request, model);
  // Azure's adapter needs no model's name beside the deployment's, and then reports its default, gpt-3.5-turbo.
  const deployment = model.lc_kwargs?.model || model.lc_kwargs?.modelName ? null : model.azureOpenAIApiDeploymentName;
  return {
    model: `${providerOf(model)}/${deployment ?? known.ls_model_name ?? model.model}`,
    cache_control: request.modelSettings?.cache_control as Fields | undefined,
    previous_response_id,
    conversation,
    max_tokens: known.ls_max_tokens > 0 ? known.ls_max_tokens : undefined,
    thinking: model.thinking ?? model.additionalModelRequestFields?.thinking,
    system: request.systemMessage.text ? request.systemMessage.content : undefined,
    tools: request.tools.map((each) => definitionOf(each, model)),
    // OpenAI's adapter speaks two APIs, and only one of them takes an image in a tool's result.
    use_responses_api: model._useResponsesApi?.({ ...request.modelSettings }) || undefined,
    messages: request.messages.map(fieldsOf),
  };
}

function fieldsOf(message: BaseMessage): Fields {
  const response_metadata = present(message.response_metadata, SENT_METADATA);
  const others = present({ ...message, response_metadata }, [...SENT, "response_metadata"]);
  const type = ChatMessage.isInstance(message) ? (TYPES_OF_ROLES.get(message.role) ?? "human") : message.type;
  return { type, content: message.content, ...others };
}

/** Picks those of the named fields that are not empty. */
function present(source: Native, names: string[]): Fields {
  const filled = names.filter((name) => Object.keys(source?.[name] ?? {}).length > 0);
  return Object.fromEntries(filled.map((name) => [name, source[name]]));
}

function messageOf({ type, ...fields }: Native): BaseMessage {
  if (type === "tool" && fields.content.at(-1)?.cache_control) return markedResult(fields);
  return new MESSAGE_CLASSES[type as keyof typeof MESSAGE_CLASSES](fields);
}

/** Anthropic takes a cache marker on a result, but its adapter would leave that of a tool message inside the result. */
function markedResult(fields: Native): BaseMessage {
  const { cache_control, ...last } = fields.content.at(-1);
  const content = fields.content.with(-1, last);
  // Other blocks need the adapter's conversion, so their result goes unmarked.
  if (content.some((block: Fields) => block.type !== "text")) return new ToolMessage({ ...fields, content });
  return new HumanMessage({
    content: [{ type: "tool_result", tool_use_id: fields.tool_call_id, content, cache_control }],
  });
}

function replyOf({ content, tool_calls, response_metadata, usage_metadata }: AIMessage): Fields {
  return { content, tool_calls, response_metadata, usage_metadata };
}

/** Calls a copy of the agent's model with the job's name and output limit, and the agent's tools if it lists them. */
async function complete(
  { model: name, max_tokens: limit, system, tools, messages, thinking }: Native,
  { signal }: RunningJob,
  model: Native,
  request: ModelRequest<Native, Native>,
): Promise<Fields> {
  const modelName = name.replace(`${providerOf(model)}/`, "");
  const changes = { model: modelName, modelName, maxTokens: limit, maxOutputTokens: limit, numPredict: limit };
  const copy = new model.constructor({ ...model.lc_kwargs, ...changes, stop: undefined, stopSequences: undefined });
  if (!thinking && copy.additionalModelRequestFields?.thinking) {
    copy.additionalModelRequestFields = { ...copy.additionalModelRequestFields, thinking: undefined };
  }
  const prompt = [...(system ? [new SystemMessage({ content: system })] : []), ...messages.map(messageOf)];
  const bound = tools?.length ? copy.bindTools(withMarkersOf(tools, request, model)) : copy;
  const settings = Object.entries(settingsOf(request, model)).filter(([name]) => !NOT_FOR_JOBS.includes(name));
  return replyOf(await bound.invoke(prompt, { ...Object.fromEntries(settings), ...HIDDEN_FROM_AGENT, signal }));
}
