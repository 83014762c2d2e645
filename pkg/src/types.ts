// The shapes that the core speaks. Provisional: the generator replaces this file.

export type Format = "anthropic" | "openai-chat" | "openai-responses" | "gemini" | "ai-sdk" | "langchain";
export type Background = "auto" | "manual" | "off";
export type Mode = "on" | "off" | "shadow";
export type OnError = "raise" | "passthrough";
export type ToolPolicy = "rerunnable" | "recall_only" | "keep";
export type ErrorCode = string;
export type ErrorData = { code: ErrorCode; place: string; message: string; remedy: string };
export type CacheEdit = { message: number; call_ids: string[] };
export type CacheState = Record<string, unknown>;
export type Plan = Record<string, unknown>;
export type Event = { type: string; [field: string]: unknown };
export type Job = { id: string; kind: string; deadline: number; timeout_ms: number; request?: unknown };
export type Patch = { op: "set" | "remove" | "insert" | "wrap"; path: (string | number)[]; value: unknown };
export interface Settings {
  format?: Format;
  window?: number;
  reserve?: number;
  preset?: string;
  profile?: object;
  tiers?: object;
  breakpoints?: string;
  instructions?: string;
  prompts?: object;
}
export type Segment =
  | { kind: "run"; start: number; end: number }
  | { kind: "patched"; index: number; patches: Patch[] }
  | { kind: "message"; message: unknown };
export type Outgoing = { id: number; keep: number; add: Segment[]; patches: Patch[]; cache_edits: CacheEdit[] };
export type Effect =
  | { kind: "read"; id: string; after: number }
  | { kind: "append"; id: string; expected_seq: number }
  | { kind: "put" | "get"; id: string; key: string }
  | { kind: "delete"; id: string }
  | { kind: "messages" }
  | { kind: "complete"; job: Job }
  | { kind: "restore"; path: string }
  | { kind: "redact"; texts: string[] }
  | { kind: "tool_policy"; tools: string[] };
export type Reply =
  | { kind: "done" }
  | { kind: "status"; format: Format | null }
  | ({ kind: "request" } & Outgoing)
  | { kind: "untouched" }
  | { kind: "observed"; start_jobs: boolean }
  | { kind: "retry"; retry: boolean }
  | { kind: "jobs"; jobs: Job[] }
  | { kind: "value"; value: unknown }
  | { kind: "text"; text: string }
  | { kind: "history" }
  | { kind: "changed"; changed: boolean }
  | { kind: "plan" };
export type Step = { effect?: Effect; reply?: Reply; error?: ErrorData; events?: Event[]; notes?: string };
