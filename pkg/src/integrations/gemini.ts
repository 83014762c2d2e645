import type { CallableTool } from "@google/genai";
import type { Session } from "../session.js";
import { definition, recallCalls } from "./shared/recall.js";

/** The recall tool for automatic function calling. */
export function recallTool(session: Session): CallableTool {
  const { name, description, schema } = definition();
  return {
    tool: async () => ({ functionDeclarations: [{ name, description, parametersJsonSchema: schema }] }),
    // The SDK shows every call to every tool.
    callTool: (calls) => Promise.all(recallCalls(calls).map((functionCall) => session.runTool({ functionCall }))),
  };
}
