import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { EbblineError } from "../errors.js";
import { hasCode, ifMissing, PRIVATE_FILE } from "./fs.js";

/** No write takes this long, so an older lock has lost its holder. */
const STALE_MS = 30_000;
/** A lock that names no holder after this long was left by a process killed while it took the lock. */
const UNNAMED_MS = 1000;
const WAIT_MS = 3000;

/** Runs `action` while holding a lock file. The steps on the file are synchronous, to keep their gaps short. */
export async function withLock<T>(path: string, action: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + WAIT_MS;
  while (!take(path)) {
    if (isAbandoned(path)) await clear(path);
    else if (performance.now() < deadline) await sleep(5);
    else throw new EbblineError("locked", path, "another process is writing to this log", "Try again in a moment");
  }
  try {
    return await action();
  } finally {
    rmSync(path, { force: true });
  }
}

/** Two waiters may both find a lock abandoned. They take turns, or the slower would remove the faster's new lock. */
function clear(path: string): Promise<void> {
  return withLock(`${path}.takeover`, async () => {
    if (isAbandoned(path)) rmSync(path, { force: true });
  });
}

function take(path: string): boolean {
  try {
    writeFileSync(path, JSON.stringify({ pid: process.pid, host: hostname() }), { flag: "wx", mode: PRIVATE_FILE });
    return true;
  } catch (error) {
    if (hasCode(error, "EEXIST")) return false;
    throw error;
  }
}

function isAbandoned(path: string): boolean {
  try {
    const holder = readHolder(path);
    const age = Date.now() - statSync(path).mtimeMs;
    return holder ? age > STALE_MS || (holder.host === hostname() && isDead(holder.pid)) : age > UNNAMED_MS;
  } catch (error) {
    return ifMissing(error) ?? false;
  }
}

function readHolder(path: string): { pid: number; host: string } | undefined {
  const text = readFileSync(path, "utf8");
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isDead(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "ESRCH");
  }
}
