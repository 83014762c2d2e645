import { mkdir, readdir, readFile, rm, rmdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { linesOf } from "../driver/frames.js";
import { EbblineError } from "../errors.js";
import { ifMissing, PRIVATE_FOLDER, replaceFile, syncFolder } from "./fs.js";
import { withLock } from "./lock.js";
import { LogFile } from "./log-file.js";
import { byteReaders, noLog, type Store, staleAppend } from "./store.js";

const LOG = "log.jsonl";
const MAX_FOLDER_NAME = 200;
/** Sessions are often dropped without `close`, so only this many logs' positions are remembered. */
const MAX_OPEN_LOGS = 10_000;

/** Keeps each session in a folder under `root`: its log as JSON Lines, and its pages as plain text files. */
export class FileStore implements Store {
  readonly #root: string;
  readonly #logs = new Map<string, LogFile>();

  static {
    byteReaders.set(FileStore.prototype.read, (store, id, after) =>
      #logs in store ? store.#log(id).read(after) : undefined,
    );
  }

  constructor(root: string | URL) {
    if (!root || (typeof root !== "string" && !(root instanceof URL))) {
      throw new EbblineError("invalid_option", "root", "it is not a path", 'Give a folder such as ".ebbline"');
    }
    this.#root = resolve(typeof root === "string" ? root : fileURLToPath(root));
  }

  async append(id: string, expectedSeq: number, records: string[]): Promise<void> {
    const folder = this.#folder(id);
    if (expectedSeq === 0) await mkdir(folder, { recursive: true, mode: PRIVATE_FOLDER });
    if (!(await this.#locked(id, () => this.#log(id).append(expectedSeq, records)))) throw staleAppend(id, expectedSeq);
    if (expectedSeq === 0) await Promise.all([syncFolder(folder), syncFolder(this.#root)]);
  }

  async read(id: string, after: number): Promise<string[]> {
    return linesOf(await this.#log(id).read(after));
  }

  async put(id: string, key: string, text: string): Promise<void> {
    const path = this.#page(id, key);
    const stored = await this.#locked(id, async () => {
      if ((await stat(join(this.#folder(id), LOG))).size === 0) return false;
      if (await mkdir(this.pageDir(id), { recursive: true, mode: PRIVATE_FOLDER })) await syncFolder(this.#folder(id));
      await replaceFile(path, text);
      return true;
    });
    if (!stored) throw noLog(id);
  }

  async get(id: string, key: string): Promise<string | null> {
    return (await readFile(this.#page(id, key), "utf8").catch(ifMissing)) ?? null;
  }

  async list(): Promise<string[]> {
    const ids: string[] = [];
    for (const entry of (await readdir(this.#root, { withFileTypes: true }).catch(ifMissing)) ?? []) {
      const id = entry.isFile() ? undefined : idOf(entry.name);
      if (id && (await stat(join(this.#root, entry.name, LOG)).catch(ifMissing))) ids.push(id);
    }
    return ids.sort();
  }

  async delete(id: string): Promise<void> {
    this.release(id);
    await this.#locked(id, async () => {
      // The log goes last, so that a deletion that was cut short can be seen and repeated.
      await rm(this.pageDir(id), { recursive: true, force: true });
      await rm(join(this.#folder(id), LOG), { force: true });
      await syncFolder(this.#folder(id));
    });
    // A late writer may hold the lock just now, about to be refused. Its empty folder does no harm.
    await rmdir(this.#folder(id)).catch(() => {});
  }

  pageDir(id: string): string {
    return join(this.#folder(id), "pages");
  }

  release(id: string): void {
    this.#logs.delete(id);
  }

  /** Gives nothing if the session's folder or log is gone. */
  #locked<T>(id: string, action: () => Promise<T>): Promise<T | undefined> {
    return withLock(join(this.#folder(id), "lock"), action).catch(ifMissing);
  }

  #log(id: string): LogFile {
    const log = this.#logs.get(id) ?? new LogFile(join(this.#folder(id), LOG));
    this.#logs.delete(id);
    this.#logs.set(id, log);
    if (this.#logs.size > MAX_OPEN_LOGS) this.release(this.#logs.keys().next().value as string);
    return log;
  }

  #folder(id: string): string {
    const name = folderName(id);
    if (name && name.length <= MAX_FOLDER_NAME) return join(this.#root, name);
    const message = name ? `it makes a folder name of ${name.length} bytes` : "it is empty";
    throw new EbblineError("invalid_option", "id", message, `Give an id whose name has 1 to ${MAX_FOLDER_NAME} bytes`);
  }

  #page(id: string, key: string): string {
    if (/^\w[\w.-]*$/.test(key)) return join(this.pageDir(id), key);
    throw new EbblineError("invalid_option", "key", "it is not a plain file name", "Use letters, digits, _, - and .");
  }
}

/** Escaping capitals too keeps ids apart where file names ignore case. */
function folderName(id: string): string {
  return id.replace(/[^a-z0-9_-]+/g, (text) => Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&"));
}

/** The id that a folder stands for, unless something else made the folder. */
function idOf(name: string): string | undefined {
  try {
    const id = decodeURIComponent(name);
    return folderName(id) === name ? id : undefined;
  } catch {
    return undefined;
  }
}
