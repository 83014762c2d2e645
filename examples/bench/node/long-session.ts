// Resumes a stored session, weighs it in memory, and takes it some steps further.
import { setTimeout } from "node:timers/promises";
import { FileStore } from "ebbline";
import { Agent, type Figures, type History, median, medians, type Pair, requestAt, timed } from "./agent.ts";
import { coreBytes, coreSeconds } from "./core.ts";
import { firstStep } from "./steps.ts";

/** The store at `root` has seen `calls` of the history's calls. */
export interface Stored {
  root: string;
  calls: number;
  repeats: number;
}

export async function measureLongSession(history: History, { root, calls, repeats }: Stored): Promise<Figures> {
  const request = requestAt(history, calls - 1);
  const write = (): Buffer => Buffer.from(JSON.stringify(request));
  const text = write();
  const parse = (): unknown => JSON.parse(text.toString());
  const reopen = (): Agent => new Agent(history, { store: new FileStore(root), id: "bench" });
  const resume = (agent: Agent): Promise<unknown> => agent.step(request, calls - 1);
  const afresh = async (work: (agent: Agent) => Promise<unknown>): Promise<number> => {
    const agent = reopen();
    return timed(() => work(agent)).finally(() => agent.session.close());
  };
  const against = async (reference: () => unknown, seconds: () => Promise<number>): Promise<Pair> => {
    const pairs: Pair[] = [];
    for (let repeat = 0; repeat < repeats; repeat++) {
      pairs.push([await collected(seconds), await collected(() => timed(reference))]);
    }
    return medians(pairs);
  };

  // This session warms the compilers up, and keeps the one instance of the core alive.
  const warm = new Agent(history);
  for (let call = 0; call < Math.min(calls, 500); call++) await warm.step(requestAt(history, call), call);
  const figures: Figures = {
    read_back: await against(parse, () => afresh((agent) => agent.session.history())),
    resume: await against(parse, () => afresh(resume)),
    long_first: await against(write, () => firstStep(history, calls - 1)),
  };

  const [coreBefore, heapBefore] = [coreBytes(), heapBytes()];
  const agent = reopen();
  await resume(agent);
  figures.core_bytes = [coreBytes() - coreBefore, text.length];
  figures.driver_bytes = [heapBytes() - heapBefore, text.length];

  const [whole, core]: number[][] = [[], []];
  for (let call = calls; call < history.ends.length; call++) {
    const start = coreSeconds();
    whole.push((await agent.step(requestAt(history, call), call)).seconds);
    core.push(coreSeconds() - start);
  }
  await warm.session.close();
  const serialising = figures.long_first[1];
  return { ...figures, long_step: [median(whole), serialising], core_step: [median(core), serialising] };
}

/** Neither side of a ratio pays for the other's garbage. The pause lets the collector's own threads finish. */
async function collected(seconds: () => Promise<number>): Promise<number> {
  globalThis.gc?.();
  await setTimeout(100);
  return seconds();
}

function heapBytes(): number {
  globalThis.gc?.();
  return process.memoryUsage().heapUsed;
}
