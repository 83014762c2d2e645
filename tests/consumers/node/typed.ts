import { EbblineError, type Event, FileStore, type Plan, Session } from "ebbline";
import { PostgresStore } from "ebbline/postgres";

export async function typed(events: Event[]): Promise<Plan | undefined> {
  const store = events.length > 0 ? new FileStore(".ebbline") : new PostgresStore("postgresql:///agents");
  const session = new Session({ format: "anthropic", store, tiers: { snip: false }, onEvent: (e) => events.push(e) });
  try {
    const request = await session.prepare({ model: "claude-sonnet-4-5", max_tokens: 100, messages: [] });
    request.max_tokens satisfies number;
  } catch (error) {
    if (error instanceof EbblineError) error.remedy satisfies string;
  }
  // @ts-expect-error: there is no such preset
  new Session({ preset: "lavish" });
  return session.plan;
}
