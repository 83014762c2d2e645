export { EbblineError } from "./errors.js";
export type { Complete, RunningJob, SessionOptions } from "./options.js";
export { applyPlan, planCompaction } from "./plan.js";
export { type ReplayOptions, replay } from "./replay.js";
export { type PrepareOptions, Session } from "./session.js";
export { MemoryStore } from "./stores/memory.js";
export type { Store } from "./stores/store.js";
export type {
  CacheEdit,
  CacheState,
  ErrorCode,
  Event,
  Format,
  Job,
  Plan,
  Replay,
  ReplayBlock,
  ReplayCall,
  ReplayExplanation,
  ReplayNeed,
  ReplayPause,
  ReplayPolicy,
  ReplayRow,
  ReplayRun,
  ReplaySource,
  Settings,
  Tier,
  ToolPolicy,
} from "./types.js";
