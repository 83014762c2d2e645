import type { Incoming, Layout, Outgoing, Segment } from "../types.js";
import { copyJson, type Fields, serialise } from "../wire/json.js";
import { patched } from "../wire/patch.js";
import { Snapshots } from "./snapshot.js";

/** An index into the caller's history, or how to make a message that is not the caller's own. */
type ViewEntry = number | Exclude<Segment, { kind: "run" }>;

/** The part of a request that the core has not seen. The messages are JSON, one a line. */
type Changes = Pick<Incoming, "kept" | "head"> & { messages: string[] };

/** Remembers the last request that the core was given and the view that it returned, so that only differences cross. */
export class Mirror {
  readonly #layout: Layout;
  readonly #head = new Snapshots();
  readonly #messages = new Snapshots();
  #fieldsInHead: string[] = [];
  #view: ViewEntry[] = [];

  constructor(layout: Layout) {
    this.#layout = layout;
  }

  /** Makes the next frame carry the whole request. */
  forget(): void {
    this.#head.keepMatching([]);
    this.#messages.keepMatching([]);
  }

  /** Compares a request with the last one. The caller must follow this with either `outgoing` or `forget`. */
  changes(request: Fields): Changes {
    const history = this.#history(request);
    const kept = this.#messages.keepMatching(history);
    const head = this.#changedHead(request);
    const messages: string[] = [];
    for (let index = kept; index < history.length; index++) messages.push(this.#add(this.#messages, history, index));
    return { kept, head, messages };
  }

  /** Writes every message of a request as JSON. */
  lines(request: Fields): string[] {
    const [history, snapshots] = [this.#history(request), new Snapshots()];
    return Array.from(history, (_, index) => this.#add(snapshots, history, index));
  }

  /** Builds the request to send. Untouched messages are the caller's own objects; all others are new each time. */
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
    const place = `${this.#layout.history}[${index}]`;
    return serialise(history[index], place, "invalid_message", snapshots.add(history[index], place));
  }

  /** Returns the fields beside the history, or null if they are as they were. */
  #changedHead(request: Fields): Fields | null {
    // A field that still matches its snapshot is known to be JSON, so it need not be serialised again.
    if (this.#head.keepMatching([this.#headOf(request, this.#fieldsInHead)]) === 1) return null;
    const head = this.#headOf(request, []);
    this.#head.add(head, "request");
    this.#fieldsInHead = Object.keys(head);
    return head;
  }

  /** Leaves out the unknown fields that JSON cannot express, such as a client's own options. */
  #headOf(request: Fields, trusted: string[]): Fields {
    const { history, head: known } = this.#layout;
    const belongs = ([field, value]: [string, unknown]) =>
      field === history ? !Array.isArray(value) : known.includes(field) || trusted.includes(field) || canBeJson(value);
    return Object.fromEntries(Object.entries(request).filter(belongs));
  }
}

function canBeJson(value: unknown): boolean {
  if (value instanceof AbortSignal) return false;
  try {
    return JSON.stringify(value) !== undefined;
  } catch {
    return false;
  }
}
