import { callbackFailed, EbblineError } from "../../errors.js";
import type { Session } from "../../session.js";
import { MemoryStore } from "../../stores/memory.js";
import type { Format } from "../../types.js";
import { Callers } from "./callers.js";
import { digest, type Opening, openingOf, startsWith } from "./opening.js";
import { Recent } from "./recent.js";

const MAX_SIBLINGS = 64;

/**
 * Keeps apart the conversations that pass through one session's client or middleware.
 *
 * The first one is the session's own. One that opens differently (a title request, a subagent, another user) gets a
 * sibling session with the same options, so that neither rewinds the other or can recall its content.
 */
export class Conversations {
  readonly home: Session;
  readonly callers = new Callers();
  readonly #siblings = new Recent<Session>(MAX_SIBLINGS);
  readonly #enrolments = new WeakMap<Session, Promise<unknown>>();
  #opening: Opening | undefined;

  constructor(home: Session) {
    this.home = home;
  }

  get siblings(): Session[] {
    return this.#siblings.values();
  }

  async sessionFor(format: Format, messages: readonly unknown[]): Promise<Session> {
    const { home } = this;
    if (home._closed) return home; // which has the error for that
    const opening = home._options.mode === "off" ? [] : openingOf(messages);
    if (await this.#isHome(format, opening)) return home;
    const sibling = this.#sibling(`${home.id}~${await digest([format, opening])}`, format);
    if (home._options.mode === "on" && sibling._options.store === home._options.store) {
      await tolerantly(this.#enrolled(sibling));
    }
    await tolerantly(sharePins(home, sibling));
    return sibling;
  }

  /** The session whose content a call of the recall tool asks for. */
  ownerOf(call: unknown): Session {
    const id = this.callers.ownerOf(call);
    return id === undefined || id === this.home.id || this.home._closed ? this.home : this.#sibling(id);
  }

  async #isHome(format: Format, opening: Opening): Promise<boolean> {
    const { home } = this;
    if (!this.#opening && opening.length > 0) {
      const stored = openingOf((await tolerantly(storedHistory(home))) ?? []);
      if (!startsWith(await this.#redacted(opening, stored), stored)) return false;
    }
    // Nothing is awaited from here on, so of two first requests only one takes the session.
    if ((home._options.format ?? format) !== format) return false;
    if (opening.length > 0) {
      if (!startsWith(opening, this.#opening ?? [])) return false;
      this.#opening = opening;
    }
    home._adopt(format);
    return true;
  }

  /** An opening as the log would hold it. */
  async #redacted(opening: Opening, stored: Opening): Promise<Opening> {
    const { redact } = this.home._options;
    if (!redact) return opening;
    const clean = async (texts: string[], index: number) =>
      (await Promise.all(texts.map((text) => (stored[index]?.includes(text) ? text : redact(text))))).sort();
    return Promise.all(opening.slice(0, stored.length).map(clean)).catch((cause) => {
      throw callbackFailed("redact", cause);
    });
  }

  #sibling(id: string, format = this.home._options.format): Session {
    const { store, format: homeFormat } = this.home._options;
    // With a store of its own in memory, all of it goes when it is evicted.
    const sharesStore = format === homeFormat && !(store instanceof MemoryStore);
    return this.#siblings.get(id, () => this.home._sibling({ id, format, store: sharesStore ? store : undefined }));
  }

  /** Starts a sibling's log as a subagent's, so that it is deleted with the session's. An earlier run may have. */
  #enrolled(sibling: Session): Promise<unknown> {
    const enrol = async (): Promise<void> => {
      if ((await storedHistory(sibling)).length > 0) return;
      await (await this.home.spawn("Another conversation of the same client.", { id: sibling.id })).close();
    };
    let enrolment = this.#enrolments.get(sibling);
    if (!enrolment) {
      enrolment = enrol();
      enrolment.catch(() => this.#enrolments.delete(sibling));
      this.#enrolments.set(sibling, enrolment);
    }
    return enrolment;
  }
}

/** A conversation whose opening the user has edited goes on in a sibling, and its rules must hold there. */
async function sharePins(home: Session, sibling: Session): Promise<void> {
  const [wanted, held] = await Promise.all([home._pins(), sibling._pins()]);
  for (const text of held) if (!wanted.includes(text)) await sibling.unpin(text);
  for (const text of wanted) if (!held.includes(text)) await sibling.pin(text);
}

/** A failure of the store is left to `prepare`, which meets it next and does what `onError` says. */
function tolerantly<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error) => {
    if (error instanceof EbblineError && ["store_failed", "locked", "conflict"].includes(error.code)) return undefined;
    throw error;
  });
}

async function storedHistory(session: Session): Promise<unknown[]> {
  await session._resume();
  return session.history();
}
