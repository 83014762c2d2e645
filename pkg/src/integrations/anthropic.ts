import type { BetaRunnableTool } from "@anthropic-ai/sdk/lib/tools/BetaRunnableTool";
import type { Session } from "../session.js";
import { definition, recall } from "./shared/recall.js";

/** The recall tool in the form that `client.beta.messages.toolRunner` runs. */
export function recallTool(session: Session): BetaRunnableTool {
  const { name, description, schema } = definition();
  return {
    name,
    description,
    input_schema: schema,
    parse: (input) => input,
    run: (input, context) => recall(session._conversations, context?.toolUse, input),
  };
}
