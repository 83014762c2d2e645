import type { Format, Outgoing, Segment } from "../types.js";
import { copyJson, type Fields } from "./json.js";
import { patched } from "./patch.js";
import { Snapshots } from "./snapshot.js";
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
  readonly #head = new Snapshots();
  readonly #messages = new Snapshots();
  #view: ViewEntry[] = [];

  constructor(layout: Layout) {
    this.#layout = layout;
  }

  /** Makes the next frame carry the whole request. */
  forget(): void {
    this.#head.keepMatching([]);
    this.#messages.keepMatching([]);
  }

  /** The `prepare` command for a request. Unless `outgoing` follows it, `forget` must. */
  frame(request: Fields, now: number): string[] {
    const history = this.#history(request);
    const kept = this.#messages.keepMatching(history);
    const lines = [`{"prepare":{"now":${now},"kept":${kept},"head":${this.#changedHead(request)}}}`];
    for (let index = kept; index < history.length; index++) lines.push(this.#add(this.#messages, history, index));
    return lines;
  }

  /** Every message of a request, as JSON. */
  lines(request: Fields): string[] {
    const [history, snapshots] = [this.#history(request), new Snapshots()];
    return Array.from(history, (_, index) => this.#add(snapshots, history, index));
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

  #add(snapshots: Snapshots, history: unknown[], index: number): string {
    return snapshots.add(history[index], `${this.#layout.history}[${index}]`, "invalid_message");
  }

  #changedHead(request: Fields): string {
    const head: Fields = {};
    for (const field in request) {
      const wanted =
        field === this.#layout.history ? !Array.isArray(request[field]) : this.#layout.head.includes(field);
      if (wanted) head[field] = request[field];
    }
    return this.#head.keepMatching([head]) === 1 ? "null" : this.#head.add(head, "request", "invalid_request");
  }
}
