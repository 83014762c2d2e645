import { type Fields, isObject } from "../../driver/json.js";
import { EbblineError } from "../../errors.js";
import { setLatest } from "./recent.js";

const MAX_REMEMBERED_CALLS = 4096;

/** Remembers whose model called the recall tool, since the code that runs the tool cannot say. */
export class Callers {
  /** Some providers' calls have no id, or always the same one. Those are known by the object that holds them. */
  readonly #byObject = new WeakMap<object, string>();
  readonly #byId = new Map<string, { sessions: Set<string>; answered: boolean }>();

  note(call: Fields, session: string): void {
    const id = callId(call);
    const earlier = this.#byId.get(id);
    const sessions = new Set(earlier && !earlier.answered ? earlier.sessions : []).add(session);
    setLatest(this.#byId, id, { sessions, answered: false }, MAX_REMEMBERED_CALLS);
    this.#byObject.set(call, session);
  }

  /** The id of the session whose content a call asks for, if that is known. It refuses to guess between two. */
  take(call: unknown): string | undefined {
    if (!isObject(call)) return undefined;
    const inner = isObject(call.functionCall) ? call.functionCall : call;
    const claim = this.#byId.get(callId(inner));
    if (claim) claim.answered = true;
    const known = this.#byObject.get(inner);
    if (known !== undefined || !claim) return known;
    if (claim.sessions.size === 1) return [...claim.sessions][0];
    const message = "two conversations have a call of the recall tool with this id";
    throw new EbblineError("invalid_state", "call", message, "Give each conversation a session of its own");
  }
}

/** A tool call's id in any format, or "". */
function callId(call: Fields): string {
  return String(call.call_id ?? call.toolCallId ?? call.id ?? "");
}
