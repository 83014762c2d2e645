import type { RunnableToolFunctionWithoutParse } from "openai/lib/RunnableFunction";
import type { Session } from "../session.js";
import { definition, recall, recallCalls } from "./shared/recall.js";

/** The recall tool in the form that `client.chat.completions.runTools` runs. */
export function recallTool(session: Session): RunnableToolFunctionWithoutParse {
  const { name, description, schema } = definition();
  return {
    type: "function",
    function: {
      name,
      description,
      parameters: schema,
      function: (input, runner) => {
        // The runner does not say which call this is, but all calls of one message are of one conversation.
        const [call] = recallCalls(runner.messages.findLast((message) => message.role === "assistant"));
        return recall(session._conversations, call, input);
      },
    },
  };
}
