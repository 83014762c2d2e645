export { EbblineError } from "./errors.js";
export type { Complete, RunningJob, SessionOptions } from "./options.js";
export { applyPlan, planCompaction } from "./plan.js";
export { type PrepareOptions, Session } from "./session.js";
export { MemoryStore } from "./stores/memory.js";
export type { Store } from "./stores/store.js";
export type { CacheEdit, CacheState, ErrorCode, Event, Format, Job, Plan, Settings, ToolPolicy } from "./types.js";
