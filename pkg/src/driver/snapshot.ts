import { EbblineError } from "../errors.js";
import type { ErrorCode } from "../types.js";
import { bytesOf, isObject, plain, serialise } from "./json.js";

/**
 * A value's structure as one flat list of keys, leaves and brackets. Strings are shared with the value, so while it is
 * unchanged a comparison is a walk over pointers, several times cheaper than writing it as JSON.
 */
export type Snapshot = unknown[];

const ARRAY = Symbol("[");
const OBJECT = Symbol("{");
const END = Symbol("}");
const DIFFERS = -1;
/** Beyond what the core accepts, and well short of what overflows the stack. */
const MAX_DEPTH = 512;

/** Takes a snapshot of a value, and writes the value as JSON. */
export function capture(value: unknown, place: string, code: ErrorCode): { snapshot: Snapshot; json: string } {
  const snapshot: Snapshot = [];
  let holdsBytes = false;
  const record = (original: unknown, depth: number): void => {
    const item = plain(original);
    if (!isObject(item)) return void snapshot.push(item);
    if (depth > MAX_DEPTH) {
      throw new EbblineError("limit_exceeded", place, "it is nested too deeply, or contains itself", "Flatten it");
    }
    const bytes = bytesOf(item);
    if (bytes) {
      holdsBytes = true;
      return void snapshot.push(bytes.slice());
    }
    if (Array.isArray(item)) {
      snapshot.push(ARRAY);
      for (const element of item) record(element, depth + 1);
    } else {
      snapshot.push(OBJECT);
      for (const key in item) {
        snapshot.push(key);
        record(item[key], depth + 1);
      }
    }
    snapshot.push(END);
  };
  record(value, 0);
  // The copy has none of the spare room that pushing leaves.
  return { snapshot: snapshot.slice(), json: serialise(value, place, code, holdsBytes) };
}

export function matches(value: unknown, snapshot: Snapshot): boolean {
  return follow(value, snapshot, 0) === snapshot.length;
}

/** Walks a value beside the snapshot from position `start`, and returns the position after it. */
function follow(original: unknown, snapshot: Snapshot, start: number): number {
  const item = plain(original);
  const expected = snapshot[start];
  let at = start + 1;
  if (!isObject(item)) return Object.is(item, expected) ? at : DIFFERS;
  if (Array.isArray(item)) {
    if (expected !== ARRAY) return DIFFERS;
    for (let index = 0; index < item.length && at !== DIFFERS; index++) at = follow(item[index], snapshot, at);
  } else if (expected === OBJECT) {
    for (const key in item) {
      if (snapshot[at] !== key) return DIFFERS;
      const field = item[key];
      // Most fields are the very strings that they were, which is told without a call.
      at = Object.is(field, snapshot[at + 1]) ? at + 2 : follow(field, snapshot, at + 1);
      if (at === DIFFERS) return DIFFERS;
    }
  } else {
    return expected instanceof Uint8Array && sameBytes(bytesOf(item), expected) ? at : DIFFERS;
  }
  return snapshot[at] === END ? at + 1 : DIFFERS;
}

function sameBytes(actual: Uint8Array | undefined, expected: Uint8Array): boolean {
  if (actual?.length !== expected.length) return false;
  if (typeof Buffer !== "undefined") return Buffer.compare(actual, expected) === 0;
  return actual.every((byte, index) => byte === expected[index]);
}
