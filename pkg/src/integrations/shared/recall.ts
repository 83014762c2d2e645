import { copyJson, type Fields, isObject } from "../../driver/json.js";
import { layoutOf } from "../../driver/mirror.js";
import type { Native } from "../../options.js";
import type { Conversations } from "./conversations.js";

let declared: { name: string; description: string; input_schema: Fields } | undefined;

function declaration(): NonNullable<typeof declared> {
  declared ??= layoutOf("anthropic").tools[0] as NonNullable<typeof declared>;
  return declared;
}

/** The recall tool, for frameworks that have a tool type of their own. */
export function definition(): { name: string; description: string; schema: Native } {
  const { name, description, input_schema } = declaration();
  return { name, description, schema: copyJson(input_schema) };
}

/** Answers a call's arguments, which may still be JSON text. */
export async function recall(conversations: Conversations, call: unknown, input: unknown): Promise<string> {
  return conversations.ownerOf(call)._recall(input);
}

/** The recall tool's calls in a response or an event of any format. */
export function recallCalls(value: unknown): Fields[] {
  if (!isObject(value) || ArrayBuffer.isView(value)) return [];
  const named = isObject(value.function) ? value.function : value;
  if ((named.name ?? named.toolName) === declaration().name) return [value];
  // A response may repeat the request's definitions.
  return Object.entries(value).flatMap(([key, item]) => (key === "tools" ? [] : recallCalls(item)));
}
