import { platform } from "#platform";

/** How long a store method or a callback other than `complete` may take. */
const PATIENCE_MS = 60_000;

/** A callback that is running, and the one from which it was reached. */
interface Frame {
  session: object | undefined;
  outer: Frame | undefined;
}

const context = platform.AsyncContext && new platform.AsyncContext<Frame>();
let running = 0;
let onStack: Frame | undefined;

/** Whether this code was reached from one of a session's callbacks. After an `await`, only Node can tell. */
export function calledFrom(session: object): boolean {
  for (let frame = onStack ?? context?.getStore(); frame; frame = frame.outer) {
    if (frame.session === session) return true;
  }
  return false;
}

function enter<T>(frame: Frame, callback: () => T): T {
  const outer = onStack;
  onStack = frame;
  try {
    return callback();
  } finally {
    onStack = outer;
  }
}

/** Runs a session's callback so that `calledFrom` knows, up to the callback's first `await`. */
export function within<T>(session: object, callback: () => T): T {
  return enter({ session, outer: onStack ?? context?.getStore() }, callback);
}

/** Runs a session's callback so that `calledFrom` knows until it settles. */
export async function throughout<T>(session: object, callback: () => T): Promise<Awaited<T>> {
  const frame: Frame = { session, outer: onStack ?? context?.getStore() };
  running++;
  try {
    return await enter(frame, () => (context ? context.run(frame, callback) : callback()));
  } finally {
    // Timers and sockets that the callback left behind keep its frame, and are free to use the session.
    frame.session = undefined;
    // While it is on, Node tracks every promise in the process.
    if (--running === 0) context?.disable();
  }
}

export class Timeout extends Error {
  override readonly name = "timeout";
}

/** Waits for work until a time limit or a signal, whichever is first. `abandon` is told if the work is given up. */
export function limited<T>(
  work: T | PromiseLike<T>,
  milliseconds = PATIENCE_MS,
  signal?: AbortSignal,
  abandon?: (reason: unknown) => void,
): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const stop = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    };
    const giveUp = (reason: unknown): void => {
      stop();
      reject(reason);
      abandon?.(reason);
    };
    const abort = (): void => giveUp(signal?.reason);
    const timer = setTimeout(() => giveUp(new Timeout(`no answer within ${milliseconds} ms`)), milliseconds);
    Promise.resolve(work).finally(stop).then(resolve, reject);
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort);
  });
}
