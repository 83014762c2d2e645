import { EbblineError } from "../../errors.js";
import { randomId } from "../../options.js";
import type { Session } from "../../session.js";
import { Callers } from "./callers.js";
import type { Conversations } from "./conversations.js";
import { Recent } from "./recent.js";

/** Opens sessions by id, and keeps the `maxSessions` that were used last in memory. */
export class SessionPool {
  readonly #open: (id: string) => Session;
  readonly #sessions: Recent<Session>;
  /** @internal Threads and runs that have no id share this session, which keeps them apart. */
  readonly _unnamedId = randomId();
  /** @internal For frameworks whose tools are not told the session's id. */
  readonly _callers = new Callers();

  /** `open` makes the session with an id. Given a store, an evicted session resumes from it. */
  constructor(open: (id: string) => Session, { maxSessions = 256 }: { maxSessions?: number } = {}) {
    if (typeof open !== "function") {
      throw new EbblineError("invalid_option", "open", "it is not a function", "Give one from an id to a session");
    }
    if (!Number.isInteger(maxSessions) || maxSessions < 1) {
      throw new EbblineError("invalid_option", "maxSessions", "it is not a count", "Give a whole number from 1 up");
    }
    this.#open = open;
    this.#sessions = new Recent(maxSessions);
  }

  /** The session with this id. One that was closed or deleted is opened anew. */
  get(id: string): Session {
    if (typeof id !== "string") {
      throw new EbblineError("invalid_option", "id", `it is ${typeof id}, not a string`, "Give the session's id");
    }
    return this.#sessions.get(
      id,
      () => this.#opened(id),
      (session) => !session._closed,
    );
  }

  #opened(id: string): Session {
    const session = this.#open(id);
    if (isSession(session) && session.id === id) return session;
    const message = `it did not return the session ${JSON.stringify(id)}`;
    throw new EbblineError("callback_failed", "open", message, "Return new Session({ id })");
  }
}

export type Sessions = Session | SessionPool;

// Not `instanceof`, since one program may load both the ES module and the CommonJS build.
function isSession(value: unknown): value is Session {
  return typeof (value as Session | undefined)?._adopt === "function";
}

export function isPool(value: unknown): value is SessionPool {
  return typeof (value as SessionPool | undefined)?._unnamedId === "string";
}

export function checkSessions(sessions: Sessions, sessionId?: unknown): void {
  if (!isSession(sessions) && !isPool(sessions)) {
    const message = "it is neither a session nor a pool";
    throw new EbblineError("invalid_option", "sessions", message, "Give a Session or a SessionPool");
  }
  if (sessionId !== undefined && typeof sessionId !== "function") {
    throw new EbblineError("invalid_option", "sessionId", "it is not a function", "Give a function, or leave it out");
  }
}

/** A session's id as a framework or a callback gives it. */
export type SessionId = string | number | null | undefined;

/** Where a framework's thread or run goes. */
export function conversationsIn(sessions: Sessions, id: unknown): Conversations {
  if (!isPool(sessions)) return sessions._conversations;
  // Anything else but a string is refused: a promise or an object would give every user the same name.
  return sessions.get(typeof id === "number" ? String(id) : ((id as string) ?? sessions._unnamedId))._conversations;
}
