import { isUtf8 } from "node:buffer";
import type { BigIntStats } from "node:fs";
import { type FileHandle, open, stat } from "node:fs/promises";
import { lineEnd } from "../driver/frames.js";
import { EbblineError } from "../errors.js";
import { ifMissing, PRIVATE_FILE } from "./fs.js";

const NEWLINE = 0x0a;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;
const LANDMARK_BYTES = 256;
const NOTHING = new Uint8Array();

/** Records as lines of UTF-8, and where each starts. */
interface Records {
  lines: Buffer;
  starts: number[];
}

/** How far a log has been read. */
interface Position {
  records: number;
  /** The offset after the last complete line. */
  bytes: number;
  /** The bytes just ahead of that offset. If they have changed, the file was replaced and not just added to. */
  landmark: Buffer;
  /** The file's identity, size and time then. */
  version: string;
}

const START: Position = { records: 0, bytes: 0, landmark: Buffer.alloc(0), version: "" };

function versionOf({ ino, size, mtimeNs }: BigIntStats): string {
  return `${ino} ${size} ${mtimeNs}`;
}

/** One JSON Lines file, read from where the last reading ended. A torn last line is no record. */
export class LogFile {
  readonly #path: string;
  #position = START;

  constructor(path: string) {
    this.#path = path;
  }

  /** The records after the first `after`, one a line. */
  async read(after: number): Promise<Uint8Array> {
    const from = after >= this.#position.records ? this.#position : START;
    const stats = await stat(this.#path, { bigint: true }).catch(ifMissing);
    if (!stats || versionOf(stats) === from.version) return NOTHING;
    const file = await open(this.#path, "r").catch(ifMissing);
    if (!file) return NOTHING;
    const { lines, starts, end } = await this.#scan(file, from).finally(() => file.close());
    this.#position = end;
    return lines.subarray(starts[after - (end.records - starts.length)] ?? lines.length);
  }

  /** Appends durably if the log holds `expected` records, and says whether it did. The caller holds the lock. */
  async append(expected: number, records: string[]): Promise<boolean> {
    const file = await open(this.#path, expected === 0 ? "a+" : "r+", PRIVATE_FILE);
    try {
      const { end, torn } = await this.#scan(file, this.#position);
      if (end.records !== expected) return false;
      const opening = (end.landmark.at(-1) ?? NEWLINE) === NEWLINE ? "" : "\n";
      const data = Buffer.from(opening + records.map((record) => `${record}\n`).join(""));
      if (torn) await file.truncate(end.bytes);
      try {
        for (let done = 0; done < data.length; ) {
          done += (await file.write(data, done, data.length - done, end.bytes + done)).bytesWritten;
        }
        await file.datasync();
      } catch (error) {
        await file.truncate(end.bytes);
        throw error;
      }
      this.#position = advance(end, data, records.length, await file.stat({ bigint: true }));
      return true;
    } finally {
      await file.close();
    }
  }

  async #scan(file: FileHandle, from: Position): Promise<Records & { end: Position; torn: boolean }> {
    const stats = await file.stat({ bigint: true });
    const known = from.landmark.length;
    const data = await readFrom(file, from.bytes - known, Number(stats.size));
    if (!data.subarray(0, known).equals(from.landmark)) return this.#scan(file, START);
    const lastLine = Math.max(known, data.lastIndexOf(NEWLINE) + 1);
    const complete = data.subarray(known, isWholeRecord(data.subarray(lastLine)) ? data.length : lastLine);
    // No record holds one, so this is not a torn line that may be written over.
    if (data.includes("\r", lastLine)) {
      const remedy = "Save the file with LF line ends";
      throw new EbblineError("log_damaged", this.#path, "its lines end in a carriage return alone", remedy);
    }
    const records = asWritten(complete) ?? this.#tidied(complete, from.records);
    const end = advance(from, complete, records.starts.length, stats);
    return { ...records, end, torn: known + complete.length < data.length };
  }

  /** Drops the byte order mark, carriage returns and blank lines that an editor may have added. */
  #tidied(lines: Buffer, recordsBefore: number): Records {
    const kept: Buffer[] = [];
    const starts: number[] = [];
    for (let start = 0, length = 0; start < lines.length; ) {
      const line = lines.subarray(start, lineEnd(lines, start));
      start += line.length + 1;
      if (!isUtf8(line)) {
        const place = `${this.#path}:${recordsBefore + kept.length + 1}`;
        const remedy = "Keep a copy of the file, then cut it off ahead of that line";
        throw new EbblineError("log_damaged", place, "the line is not UTF-8", remedy);
      }
      const record = Buffer.from(`${line.toString().trim()}\n`);
      if (record.length === 1) continue;
      kept.push(record);
      starts.push(length);
      length += record.length;
    }
    return { lines: Buffer.concat(kept), starts };
  }
}

/** Some editors drop a file's last line break. A line that a crash has torn is never valid JSON. */
function isWholeRecord(lastLine: Buffer): boolean {
  try {
    return lastLine.at(-1) === CLOSING_BRACE && Boolean(JSON.parse(lastLine.toString().trim()));
  } catch {
    return false;
  }
}

/** The records, if every line is just as a store wrote it. */
function asWritten(lines: Buffer): Records | undefined {
  const starts: number[] = [];
  for (let start = 0; start < lines.length; ) {
    const end = lineEnd(lines, start);
    if (lines[start] !== OPENING_BRACE || lines[end - 1] !== CLOSING_BRACE) return undefined;
    starts.push(start);
    start = end + 1;
  }
  return isUtf8(lines) ? { lines, starts } : undefined;
}

function advance(from: Position, lines: Buffer, records: number, stats: BigIntStats): Position {
  const landmark = lines.length > 0 ? Buffer.from(lines.subarray(-LANDMARK_BYTES)) : from.landmark;
  return { records: from.records + records, bytes: from.bytes + lines.length, landmark, version: versionOf(stats) };
}

async function readFrom(file: FileHandle, start: number, end: number): Promise<Buffer> {
  const data = Buffer.allocUnsafe(Math.max(0, end - start));
  let done = 0;
  while (done < data.length) {
    const { bytesRead } = await file.read(data, done, data.length - done, start + done);
    if (bytesRead === 0) break;
    done += bytesRead;
  }
  return data.subarray(0, done);
}
