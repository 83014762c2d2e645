import type { Format, Outgoing, Segment } from "../types.js";
import { copyJson, type Fields } from "./json.js";
import { patched } from "./patch.js";
import { capture, matches, type Snapshot } from "./snapshot.js";
import { callCore } from "./wasm.js";

/** Where a format keeps things. */
export interface Layout {
  history: string;
  head: string[];
  tools: unknown[];
}

export function layoutOf(format: Format): Layout {
  return callCore("layout", { format });
}

/** An index into the caller's history, or how to make a message that is not the caller's own. */
type ViewEntry = number | Exclude<Segment, { kind: "run" }>;

/** What the core has been told of the caller's request, and what it has said to send. Only differences cross over. */
export class Mirror {
  readonly #layout: Layout;
  #head: Snapshot | undefined;
  #messages: Snapshot[] = [];
  #view: ViewEntry[] = [];

  constructor(layout: Layout) {
    this.#layout = layout;
  }

  /** Makes the next frame carry the whole request. */
  forget(): void {
    this.#head = undefined;
    this.#messages = [];
  }

  /** The `prepare` command for a request. Unless `outgoing` follows it, `forget` must. */
  frame(request: Fields, now: number): string[] {
    const history = this.#history(request);
    const seen = this.#messages;
    const comparable = Math.min(history.length, seen.length);
    let kept = 0;
    while (kept < comparable && matches(history[kept], seen[kept] as Snapshot)) kept++;
    seen.length = kept;
    const lines = [`{"prepare":{"now":${now},"kept":${kept},"head":${this.#changedHead(request)}}}`];
    for (let index = kept; index < history.length; index++) {
      const { snapshot, json } = this.#capture(history[index], index);
      seen.push(snapshot);
      lines.push(json);
    }
    return lines;
  }

  /** Every message of a request, as JSON. */
  lines(request: Fields): string[] {
    return Array.from(this.#history(request), (message, index) => this.#capture(message, index).json);
  }

  /** The request to send. Untouched messages are the caller's own objects; all others are new each time. */
  outgoing(request: Fields, { keep, add, patches }: Outgoing): Fields {
    const view = this.#view;
    view.length = keep;
    for (const segment of add) {
      if (segment.kind !== "run") view.push(segment);
      else for (let index = segment.start; index < segment.end; index++) view.push(index);
    }
    const field = this.#layout.history;
    const history = request[field];
    if (!Array.isArray(history)) return patched(request, patches);
    const messages = view.map((entry) => {
      if (typeof entry === "number") return history[entry];
      return entry.kind === "patched" ? patched(history[entry.index], entry.patches) : copyJson(entry.message);
    });
    return patched({ ...request, [field]: messages }, patches);
  }

  #history(request: Fields): unknown[] {
    const history = request[this.#layout.history];
    return Array.isArray(history) ? history : [];
  }

  #capture(message: unknown, index: number): ReturnType<typeof capture> {
    return capture(message, `${this.#layout.history}[${index}]`, "invalid_message");
  }

  #changedHead(request: Fields): string {
    const head: Fields = {};
    for (const field in request) {
      const wanted =
        field === this.#layout.history ? !Array.isArray(request[field]) : this.#layout.head.includes(field);
      if (wanted) head[field] = request[field];
    }
    if (this.#head && matches(head, this.#head)) return "null";
    const { snapshot, json } = capture(head, "request", "invalid_request");
    this.#head = snapshot;
    return json;
  }
}
