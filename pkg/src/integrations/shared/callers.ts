import { type Fields, isObject } from "../../driver/json.js";
import { EbblineError } from "../../errors.js";
import { setLatest } from "./recent.js";

export const MAX_REMEMBERED_CALLS = 4096;

/** Remembers whose model called the recall tool, since the code that runs the tool cannot say. */
export class Callers {
  /** Some providers' calls have no id, or always the same one. Those are known by the object that holds them. */
  readonly #byObject = new WeakMap<object, string>();
  /** Null for an id that two sessions have used. */
  readonly #byId = new Map<string, string | null>();

  note(call: Fields, session: string): void {
    const id = callId(call);
    const isOwn = !this.#byId.has(id) || this.#byId.get(id) === session;
    setLatest(this.#byId, id, isOwn ? session : null, MAX_REMEMBERED_CALLS);
    this.#byObject.set(call, session);
  }

  /** The id of the session whose content a call asks for, if that is known. It refuses to guess between two. */
  ownerOf(call: unknown): string | undefined {
    if (!isObject(call)) return undefined;
    const inner = isObject(call.functionCall) ? call.functionCall : call;
    const owner = this.#byObject.get(inner) ?? this.#byId.get(callId(inner));
    if (owner !== null) return owner;
    const message = "two conversations have called the recall tool with this id";
    throw new EbblineError("invalid_state", "call", message, "Give each conversation a session of its own");
  }
}

/** A tool call's id in any format, or "". */
function callId(call: Fields): string {
  return String(call.call_id ?? call.toolCallId ?? call.id ?? "");
}
