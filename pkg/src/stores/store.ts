import { EbblineError } from "../errors.js";

/** Where logs and pages are kept. `checkStore` from `ebbline/testing` tests one of your own. */
export interface Store {
  /** Adds all of the records or none. Fails with `conflict` unless the log holds exactly `expectedSeq` records. */
  append(id: string, expectedSeq: number, records: string[]): Promise<void>;
  /** The records after the first `after`; none if there is no such log. */
  read(id: string, after: number): Promise<string[]>;
  /** Stores a page in place of any with that key. Fails with `conflict` if the session has no log. */
  put(id: string, key: string, text: string): Promise<void>;
  /** A page, or null. */
  get(id: string, key: string): Promise<string | null>;
  /** The ids of the sessions that have a log. */
  list(): Promise<string[]>;
  /** Removes a session's log and pages, if there are any. */
  delete(id: string): Promise<void>;
  /** The folder in which a session's pages are files named by their keys. */
  pageDir?(id: string): string;
  /** Lets go of whatever is held for a session that was closed. */
  release?(id: string): void | Promise<void>;
}

export function staleAppend(id: string, expectedSeq: number): EbblineError {
  const message = `the log of ${JSON.stringify(id)} does not hold exactly ${expectedSeq} records`;
  return new EbblineError("conflict", "store.append", message, "Make the call again, which reads the new records");
}

export function noLog(id: string): EbblineError {
  const message = `the session ${JSON.stringify(id)} has no log, so it may have been deleted`;
  return new EbblineError("conflict", "store.put", message, "Start a new session");
}

/** For an `append` of ours, one that takes `count` records as lines of UTF-8, and says whether it did. */
export const byteAppenders = new WeakMap<
  Store["append"],
  (store: Store, id: string, expectedSeq: number, count: number, lines: Uint8Array) => boolean
>();

/** For a `read` of ours, how many records it would find in the whole log, if that is known at once. */
export const recordCounters = new WeakMap<Store["read"], (store: Store, id: string) => number | undefined>();

/** For a `read` of ours, one that gives the same lines as UTF-8. It spares a resume decoding and encoding the log. */
export const byteReaders = new WeakMap<
  Store["read"],
  (store: Store, id: string, after: number) => Promise<Uint8Array> | undefined
>();
