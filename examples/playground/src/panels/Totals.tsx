import type { Replay, ReplayRun } from "ebbline";
import type { ReactNode } from "react";
import { count, exact, percent, short } from "../labels.ts";

interface RunTotals {
  /** The cost over that of never compacting, once that is known. */
  ratio?: number;
  peak: number;
  cached: number;
  edited: number;
  summaries: number;
  missed: number;
  over: number;
}

export function totals(report: Replay, { calls, cost }: ReplayRun): RunTotals {
  const never = report.runs.find(({ policy }) => policy === "never_compact");
  const sum = (field: "tokens" | "cache_read" | "summaries"): number =>
    calls.reduce((total, call) => total + call[field], 0);
  return {
    ratio: never && cost / never.cost,
    peak: calls.reduce((peak, call) => Math.max(peak, call.tokens), 0),
    cached: sum("cache_read") / sum("tokens"),
    edited: calls.filter((call) => call.edits.length > 0).length,
    summaries: sum("summaries"),
    missed: calls.filter((call) => call.missing.length > 0).length,
    over: calls.filter((call) => call.tokens > report.limit).length,
  };
}

export function Totals({ report, run }: { report: Replay; run: ReplayRun }): ReactNode {
  const { ratio, peak, cached, edited, missed } = totals(report, run);
  const tiles = [
    ["Estimated cost", ratio === undefined ? "…" : `${ratio.toFixed(2)}×`, "of never compacting"],
    ["Peak context", short(peak), `of ${short(report.limit)} tokens allowed`],
    ["Read from cache", percent(cached), `with edits in ${count(edited, "call")}`],
    ["Needed, out of view", exact(missed), `of ${count(run.calls.length, "call")}`],
  ];
  return (
    <dl className="tiles">
      {tiles.map(([name, value, note]) => (
        <div key={name} className="card">
          <dt>{name}</dt>
          <dd>
            <b>{value}</b> {note}
          </dd>
        </div>
      ))}
    </dl>
  );
}
