import { callCore } from "../driver/wasm.js";
import { describeThrown } from "../wire/errors.js";
import { isObject } from "../wire/json.js";

/** Finds the HTTP status and the text in an SDK's error. SDKs keep them under different names, or in a cause. */
export function describeRefusal(thrown: unknown): { status: number | null; message: string } {
  let status: number | null = null;
  const texts = isObject(thrown) ? [] : [String(thrown)];
  const seen = new Set<unknown>();
  for (let error = thrown; isObject(error) && !seen.has(error); error = error.cause) {
    seen.add(error);
    status ??=
      [error.status, error.statusCode, isObject(error.$metadata) && error.$metadata.httpStatusCode].find(
        isHttpStatus,
      ) ?? null;
    const details = [describeThrown(error).message, error.code, error.responseBody];
    texts.push(...details.filter((detail) => typeof detail === "string"));
  }
  return { status, message: texts.join("\n") };
}

function isHttpStatus(value: unknown): value is number {
  return typeof value === "number" && Number.isInteger(value) && value >= 100 && value < 600;
}

type Addition = "recall_tool" | "stream_usage";

/** Knows which of our own additions to a request each model has refused. */
export class Additions {
  readonly #refused = new Set<string>();

  isRefused(addition: Addition, model: unknown): boolean {
    return this.#refused.has(`${addition} ${model}`);
  }

  /** Sends a request, and again without the addition if that is refused. `send` is told whether it may add it. */
  async offer<Result>(addition: Addition, model: unknown, send: (mayAdd: boolean) => Promise<Result>): Promise<Result> {
    if (!this.isRefused(addition, model)) {
      try {
        return await send(true);
      } catch (error) {
        if (!callCore<boolean>("may_be_refused", { addition, ...describeRefusal(error) })) throw error;
      }
    }
    const accepted = await send(false);
    this.#refused.add(`${addition} ${model}`);
    return accepted;
  }
}
