import { platform } from "#platform";
import { EbblineError, fromCore } from "../errors.js";
import type { Step } from "../types.js";
import { instantiate } from "./glue.js";
import { serialise } from "./json.js";

export interface Engine {
  start(frame: Uint8Array): Uint8Array;
  resume(frame: Uint8Array): Uint8Array;
  plan(): string;
  free(): void;
}

interface Exports {
  Engine: new (options: string) => Engine;
  call(frame: string): string;
}

let compiled: WebAssembly.Module | undefined;
// WebAssembly memory never shrinks, so the instance is held weakly: it goes when its last session goes.
let shared: WeakRef<Instance> | undefined;

/** An instance of the core, shared by every session until it traps. */
export class Instance {
  readonly #exports: Exports;
  /** A trap unwinds nothing, so no new work may start in an instance that has had one. */
  trapped = false;

  private constructor() {
    compiled ??= platform.compile();
    this.#exports = instantiate(compiled) as Exports;
  }

  static current(): Instance {
    let instance = shared?.deref();
    if (!instance || instance.trapped) {
      instance = new Instance();
      shared = new WeakRef(instance);
    }
    return instance;
  }

  enter<T>(action: (exports: Exports) => T): T {
    try {
      return action(this.#exports);
    } catch (cause) {
      if (typeof cause === "string") throw fromCore(JSON.parse(cause));
      this.trapped = true;
      const message = "the engine ran out of memory or met a bug";
      const remedy = "Try again with less input or fewer live sessions; the log is intact";
      throw new EbblineError("limit_exceeded", "wasm", message, remedy, { cause });
    }
  }
}

/** Calls one of the core's pure functions. */
export function callCore<T>(name: string, input: object, payload = ""): T {
  const frame = `${serialise({ [name]: input }, name)}\n${payload}`;
  const { reply, error }: Step = JSON.parse(Instance.current().enter((exports) => exports.call(frame)));
  if (error) throw fromCore(error);
  return (reply as { value: unknown }).value as T;
}
