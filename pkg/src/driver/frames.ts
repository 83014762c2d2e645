// A frame is a line of JSON, then perhaps a payload. It crosses as UTF-8, which is written and read a line at a time:
// in one long string, a single character beyond Latin-1 would put all of it on the engine's slow path.
import type { Step } from "../types.js";

const NEWLINE = 0x0a;
/** The bytes that one UTF-16 unit takes in most histories, and at most. */
const USUAL_WIDTH = 1.1;
const WIDEST = 3;
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
/** Most frames fit in here, and allocating a buffer takes longer than filling it. */
const scratch = new Uint8Array(1 << 16);

/** Text, or any number of lines that are UTF-8 already. */
export type Line = string | Uint8Array;

/** For a line that is sent again and again. */
export function encoded(line: string): Line {
  return encoder.encode(line);
}

/** The bytes are good until the next frame is written. */
export function writeFrame(lines: readonly Line[]): Uint8Array {
  // Room for the widest text would have the collector run several times for one long history.
  const usual = lines.reduce((sum, line) => sum + line.length + 1, 0) * USUAL_WIDTH;
  let bytes = usual <= scratch.length ? scratch : new Uint8Array(usual + scratch.length);
  let end = 0;
  for (const line of lines) {
    const most = end + line.length * (typeof line === "string" ? WIDEST : 1) + 1;
    if (most > bytes.length) {
      const larger = new Uint8Array(Math.max(most, 2 * bytes.length));
      larger.set(bytes.subarray(0, end));
      bytes = larger;
    }
    if (typeof line === "string") end += encoder.encodeInto(line, bytes.subarray(end)).written;
    else {
      bytes.set(line, end);
      end += line.length;
    }
    bytes[end++] = NEWLINE;
  }
  return bytes.subarray(0, end - 1);
}

/** The core's answer, and its payload. */
export function readFrame(frame: Uint8Array): [Step, Uint8Array] {
  const end = lineEnd(frame, 0);
  return [JSON.parse(textOf(frame.subarray(0, end))), frame.subarray(end + 1)];
}

export function textOf(payload: Uint8Array): string {
  return decoder.decode(payload);
}

export function linesOf(payload: Uint8Array): string[] {
  const lines: string[] = [];
  for (let start = 0; start < payload.length; ) {
    const end = lineEnd(payload, start);
    lines.push(textOf(payload.subarray(start, end)));
    start = end + 1;
  }
  return lines;
}

/** Parses an array whose elements each have a line, behind their bracket or comma. */
export function elementsOf(array: Uint8Array): unknown[] {
  const [elements, lines]: [unknown[], Uint8Array] = [[], array.subarray(0, -1)];
  for (let start = 1; start < lines.length; ) {
    const end = lineEnd(lines, start);
    elements.push(JSON.parse(textOf(lines.subarray(start, end))));
    start = end + 2;
  }
  return elements;
}

export function lineEnd(bytes: Uint8Array, start: number): number {
  const end = bytes.indexOf(NEWLINE, start);
  return end < 0 ? bytes.length : end;
}
