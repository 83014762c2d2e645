// The Agents SDK is wrapped at its client, so that the session sees the tools, the output limit and the usage, none of
// which an input filter is shown.

import { type FunctionTool, getCurrentTrace, tool } from "@openai/agents";
import { EbblineError } from "../errors.js";
import type { Native } from "../options.js";
import { isOpenAi } from "./shared/clients.js";
import { checkSessions, conversationsIn, type SessionId, type Sessions } from "./shared/pool.js";
import { definition, recall } from "./shared/recall.js";
import { wrapRestClient } from "./shared/rest-client.js";

interface Options {
  /** Names the session in a pool. Default: the `groupId` of the run's trace. */
  sessionId?: () => SessionId;
}

/** A copy of an OpenAI client, for a model or a provider of the Agents SDK, whose calls go through a session. */
export function wrapClient<Client extends object>(
  sessions: Sessions,
  client: Client,
  { sessionId = groupId }: Options = {},
): Client {
  checkSessions(sessions, sessionId);
  if (!isOpenAi(client)) {
    throw new EbblineError("invalid_option", "client", "it cannot be wrapped", "Give a client of the OpenAI SDK");
  }
  return wrapRestClient(client, () => conversationsIn(sessions, sessionId()));
}

/** The recall tool, for an agent whose client was wrapped with the same sessions and options. */
export function recallTool(
  sessions: Sessions,
  { sessionId = groupId }: Options = {},
): FunctionTool<unknown, Native, string> {
  checkSessions(sessions, sessionId);
  const { name, description, schema } = definition();
  return tool({
    name,
    description,
    parameters: schema,
    strict: false,
    execute: (input: unknown, _context?: unknown, details?: { toolCall?: { callId: string } }) =>
      recall(conversationsIn(sessions, sessionId()), { id: details?.toolCall?.callId }, input),
  }) as FunctionTool<unknown, Native, string>;
}

function groupId(): SessionId {
  return getCurrentTrace()?.groupId;
}
