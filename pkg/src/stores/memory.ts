import { linesOf } from "../driver/frames.js";
import { byteAppenders, noLog, recordCounters, type Store, staleAppend } from "./store.js";

interface Kept {
  count: number;
  records: string[];
  /** The records after those, as the core wrote them. Most logs are never read, so they are decoded only then. */
  undecoded: Uint8Array[];
  pages: Map<string, string>;
}

/** Keeps sessions for as long as the process lives. */
export class MemoryStore implements Store {
  readonly #sessions = new Map<string, Kept>();

  static {
    byteAppenders.set(MemoryStore.prototype.append, (store, id, expectedSeq, count, lines) => {
      if (#sessions in store) store.#extend(id, expectedSeq, count).undecoded.push(lines);
      return #sessions in store;
    });
    recordCounters.set(MemoryStore.prototype.read, (store, id) =>
      #sessions in store ? store.#sessions.get(id)?.count : undefined,
    );
  }

  async append(id: string, expectedSeq: number, records: string[]): Promise<void> {
    const log = decoded(this.#extend(id, expectedSeq, records.length));
    for (const record of records) log.push(record);
  }

  async read(id: string, after: number): Promise<string[]> {
    const session = this.#sessions.get(id);
    return session && after < session.count ? decoded(session).slice(after) : [];
  }

  async put(id: string, key: string, text: string): Promise<void> {
    const session = this.#sessions.get(id);
    if (!session) throw noLog(id);
    session.pages.set(key, text);
  }

  async get(id: string, key: string): Promise<string | null> {
    return this.#sessions.get(id)?.pages.get(key) ?? null;
  }

  async list(): Promise<string[]> {
    return [...this.#sessions.keys()].sort();
  }

  async delete(id: string): Promise<void> {
    this.#sessions.delete(id);
  }

  #extend(id: string, expectedSeq: number, count: number): Kept {
    const session = this.#sessions.get(id) ?? { count: 0, records: [], undecoded: [], pages: new Map() };
    if (session.count !== expectedSeq) throw staleAppend(id, expectedSeq);
    session.count += count;
    this.#sessions.set(id, session);
    return session;
  }
}

function decoded({ records, undecoded }: Kept): string[] {
  for (const lines of undecoded.splice(0)) for (const record of linesOf(lines)) records.push(record);
  return records;
}
