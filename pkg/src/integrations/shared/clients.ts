import { EbblineError } from "../../errors.js";
import type { Native } from "../../options.js";
import type { Session } from "../../session.js";
import { wrapGemini } from "./gemini-client.js";
import { wrapRestClient } from "./rest-client.js";

/** What `session.wrap` does. A client is known by its shape, so that no SDK has to be imported. */
export function wrap(session: Session, client: Native): Native {
  const conversations = () => session._conversations;
  if (isOpenAi(client)) {
    // It speaks two formats, so the session takes one only with the first request. Any third is refused here.
    const { format } = session._options;
    if (format && format !== "openai-responses") session._adopt("openai-chat");
    return wrapRestClient(client, conversations);
  }
  if (client?.withOptions && client.messages?.create) {
    session._adopt("anthropic");
    return wrapRestClient(client, conversations, session._options.mode === "off" ? undefined : sendHistory);
  }
  if (client?.models?.generateContent && client.apiClient) {
    session._adopt("gemini");
    return wrapGemini(client, conversations());
  }
  const remedy = "Give a client of the Anthropic, OpenAI or Google Gen AI SDK, or call session.send with any other";
  throw new EbblineError("invalid_option", "client", "it cannot be wrapped", remedy);
}

export function isOpenAi(client: Native): boolean {
  return Boolean(client?.withOptions && client.chat?.completions);
}

/** By default Anthropic's tool runner leaves its history with the server, where it cannot be compacted. */
function sendHistory(client: Native): void {
  if (!client._supportsMessageThreads) return;
  const { messages } = client.beta;
  const toolRunner = messages.toolRunner.bind(messages);
  messages.toolRunner = (body: object, options: unknown) => toolRunner({ ...body, thread: false }, options);
}
