import { EbblineError } from "../errors.js";
import type { ErrorCode } from "../types.js";
import { bytesOf, type Fields, isObject, plain, serialise } from "./json.js";

/**
 * A value as one flat list: the value, then a stretch for each array and object in it, parents first. A stretch holds
 * the container, where the stretch ends, and the container's elements, or its keys and fields in turn. All of these are
 * shared with the value, so a comparison is a walk over pointers, many times cheaper than writing it as JSON.
 */
export type Snapshot = unknown[];

const FIRST_STRETCH = 1;
const HEADER = 2;
const DIFFERS = -1;
/** Beyond what the core accepts, and well short of what overflows the stack. */
const MAX_DEPTH = 512;

/** Takes a snapshot of a value, and writes the value as JSON. */
export function capture(value: unknown, place: string, code: ErrorCode): { snapshot: Snapshot; json: string } {
  const snapshot: Snapshot = [value];
  let holdsBytes = false;
  const record = (slot: number, depth: number): void => {
    const item = plain(snapshot[slot]);
    const bytes = bytesOf(item);
    holdsBytes ||= bytes !== undefined;
    // Bytes and dates change in place, so the snapshot keeps a copy, which is never the value itself.
    snapshot[slot] = bytes?.slice() ?? item;
    if (bytes || !isObject(item)) return;
    if (depth > MAX_DEPTH) {
      throw new EbblineError("limit_exceeded", place, "it is nested too deeply, or contains itself", "Flatten it");
    }
    const start = snapshot.push(item, 0);
    if (Array.isArray(item)) for (const element of item) snapshot.push(element);
    else for (const key in item) snapshot.push(key, item[key]);
    const end = snapshot.length;
    snapshot[start - 1] = end;
    for (let at = start; at < end; at++) if (isObject(snapshot[at])) record(at, depth + 1);
  };
  record(0, 0);
  // The copy has none of the spare room that pushing leaves.
  return { snapshot: snapshot.slice(), json: serialise(value, place, code, holdsBytes) };
}

export function matches(value: unknown, snapshot: Snapshot): boolean {
  return isUntouched(value, snapshot) || follow(value, snapshot[0], snapshot, FIRST_STRETCH) !== DIFFERS;
}

/** Whether it is the very value, and each container still holds the very things that it did. */
function isUntouched(value: unknown, snapshot: Snapshot): boolean {
  // Unlike `===`, `Object.is` tells that a string is itself without reading it from memory.
  if (!Object.is(value, snapshot[0])) return false;
  for (let at = FIRST_STRETCH; at < snapshot.length; ) {
    const item = snapshot[at] as Fields;
    const end = snapshot[at + 1] as number;
    at += HEADER;
    if (Array.isArray(item)) {
      for (let index = 0; index < item.length; index++) if (!Object.is(item[index], snapshot[at++])) return false;
    } else {
      for (const key in item) if (key !== snapshot[at++] || !Object.is(item[key], snapshot[at++])) return false;
    }
    if (at !== end) return false;
  }
  return true;
}

/** Compares a value that may have been rebuilt. Its stretch would be at `start`; returns where the next one is. */
function follow(original: unknown, expected: unknown, snapshot: Snapshot, start: number): number {
  const item = plain(original);
  if (!isObject(item) || !isObject(expected)) return Object.is(item, expected) ? start : DIFFERS;
  if (expected instanceof Uint8Array) return sameBytes(bytesOf(item), expected) ? start : DIFFERS;
  if (Array.isArray(item) !== Array.isArray(expected)) return DIFFERS;
  const end = snapshot[start + 1] as number;
  let [at, next] = [start + HEADER, end];
  if (Array.isArray(item)) {
    if (item.length !== end - at) return DIFFERS;
    for (let index = 0; at < end && next !== DIFFERS; index++) next = follow(item[index], snapshot[at++], snapshot, next);
    return next;
  }
  for (const key in item) {
    if (at === end || key !== snapshot[at]) return DIFFERS;
    const field = item[key];
    // Most fields are the very strings that they were, which is told without a call.
    if (typeof field !== "string" || field !== snapshot[at + 1]) next = follow(field, snapshot[at + 1], snapshot, next);
    if (next === DIFFERS) return DIFFERS;
    at += 2;
  }
  return at === end ? next : DIFFERS;
}

function sameBytes(actual: Uint8Array | undefined, expected: Uint8Array): boolean {
  if (actual?.length !== expected.length) return false;
  if (typeof Buffer !== "undefined") return Buffer.compare(actual, expected) === 0;
  return actual.every((byte, index) => byte === expected[index]);
}

