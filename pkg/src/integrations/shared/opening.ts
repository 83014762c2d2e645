import { isObject, serialise } from "../../driver/json.js";

/** Many conversations start with the same greeting, but few have the same answer and the same sequel. */
const OPENING_MESSAGES = 3;
/** Fields that differ between two spellings of one message. */
const SPELLING = new Set([
  ...["role", "type", "status"],
  ...["cache_control", "cacheControl", "prompt_cache_breakpoint", "promptCacheBreakpoint"],
]);

/** What tells one conversation from another: the texts of each of its first messages, sorted. */
export type Opening = string[][];

/** System prompts are left out, since they often change. */
export function openingOf(messages: readonly unknown[]): Opening {
  const opening: Opening = [];
  for (const [index, message] of messages.entries()) {
    if (isObject(message) && /^(system|developer)$/.test(String(message.role ?? message.type))) continue;
    const asStored: unknown = JSON.parse(serialise(message, `messages[${index}]`, "invalid_message"));
    if (opening.push(textsIn(asStored).sort()) === OPENING_MESSAGES) break;
  }
  return opening;
}

export function startsWith(opening: Opening, start: Opening): boolean {
  return JSON.stringify(opening.slice(0, start.length)) === JSON.stringify(start);
}

/** A short name that is the same for the same value in any process. */
export async function digest(value: unknown): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(value)));
  return new DataView(hash).getBigUint64(0).toString(16).padStart(16, "0");
}

function textsIn(value: unknown): string[] {
  if (isObject(value)) return Object.entries(value).flatMap(([key, item]) => (SPELLING.has(key) ? [] : textsIn(item)));
  return typeof value === "string" && value ? [value] : [];
}
