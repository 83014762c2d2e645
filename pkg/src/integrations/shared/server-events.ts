import type { Native } from "../../options.js";

/** The same response, whose server-sent events are each shown to `passes` just before its reader gets them. */
export function watchEvents(response: Response, passes: (event: Native) => Promise<boolean>): Response {
  const watching = new TransformStream<string, string>({
    async transform(line, controller) {
      const event = line.startsWith("data:") ? parse(line.slice("data:".length)) : undefined;
      if (!event || (await passes(event))) controller.enqueue(line);
    },
  });
  const lines = response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(splitLines());
  const body = lines?.pipeThrough(watching).pipeThrough(new TextEncoderStream());
  return Object.defineProperty(new Response(body, response), "url", { value: response.url });
}

/** Lines keep their ends. */
function splitLines(): TransformStream<string, string> {
  let begun = "";
  return new TransformStream({
    transform(text, controller) {
      for (const [piece, end] of text.matchAll(/[^\r\n]*(\r\n?|\n|$)/g)) {
        begun += piece;
        if (!end) break;
        controller.enqueue(begun);
        begun = "";
      }
    },
    flush: (controller) => controller.enqueue(begun),
  });
}

/** What is not JSON, such as `[DONE]`, is the SDK's to judge. */
function parse(data: string): unknown {
  try {
    return JSON.parse(data);
  } catch {
    return undefined;
  }
}
