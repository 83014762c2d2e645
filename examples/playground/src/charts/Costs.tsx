import type { Replay } from "ebbline";
import { type ReactNode, useMemo } from "react";
import { exact, POLICIES, short } from "../labels.ts";
import { totals } from "../panels/Totals.tsx";
import { Chart, type Picking, type Series, Swatch } from "./Chart.tsx";

export function Costs({ report, ...picking }: { report: Replay } & Picking): ReactNode {
  const series = useMemo(
    () =>
      report.runs.map(({ policy, calls }, index): Series => {
        const { colour, baseline } = POLICIES[policy];
        const values: number[] = [];
        for (const call of calls) values.push((values.at(-1) ?? 0) + call.cost);
        return { colour, values, shape: index === 0 ? "bold" : baseline ? "dashed" : "line" };
      }),
    [report],
  );
  return (
    <section className="card" aria-label="Cost">
      <div className="heading">
        <h2>Cumulative cost</h2>
        <span className="muted">An estimate, in uncached input tokens. Baselines are dashed.</span>
      </div>
      <Chart label="Cumulative cost of each policy" height={240} series={series} numbered {...picking} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls on a narrow screen. */}
      <div className="scrolls" tabIndex={0}>
        <table className="figures">
          <thead>
            <tr>
              {["Policy", "Cost", "Ratio", "Peak", "Edits", "Summaries", "Out of view", "Over limit"].map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {report.runs.map((run, index) => {
              const { ratio, peak, edited, summaries, missed, over } = totals(report, run);
              return (
                <tr key={run.policy} className={index === 0 ? "chosen" : undefined}>
                  <th scope="row">
                    <Swatch colour={POLICIES[run.policy].colour} /> {POLICIES[run.policy].label}
                  </th>
                  <td>{short(run.cost)}</td>
                  <td>{ratio?.toFixed(2) ?? "…"}</td>
                  <td>{short(peak)}</td>
                  <td>{exact(edited)}</td>
                  <td>{exact(summaries)}</td>
                  <td>{exact(missed)}</td>
                  <td>{exact(over)}</td>
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
      <p className="muted footnote">
        The ratio is to never compacting. Edits, out of view and over limit count calls. No model is called: summaries
        are stand-ins of at most {exact(report.summary_tokens)} tokens. The cost of fetching something back is not
        included.
      </p>
    </section>
  );
}
