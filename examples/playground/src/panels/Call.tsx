import type { ReplayCall, ReplayExplanation, ReplayRun } from "ebbline";
import type { ReactNode } from "react";
import { type Picking, Swatch } from "../charts/Chart.tsx";
import { duration, exact, TIERS } from "../labels.ts";
import { type Result, useExplanation } from "../replayer.ts";
import { Comparison } from "./Comparison.tsx";

export function Call({
  result,
  run: { calls },
  call,
  onPick,
}: { result: Result; run: ReplayRun } & Picking): ReactNode {
  const { explanation, error, busy } = useExplanation(result, call);
  const picked = calls[call];
  if (!picked) return null;
  const edits = (other: ReplayCall): boolean => other.edits.length > 0;
  const moves: [string, string, number][] = [
    ["« Edit", "Previous edit", calls.findLastIndex((other, index) => index < call && edits(other))],
    ["‹", "Previous call", call - 1],
    ["›", "Next call", call + 1],
    ["Edit »", "Next edit", calls.findIndex((other, index) => index > call && edits(other))],
  ];
  const idle = picked.elapsed - (calls[call - 1]?.elapsed ?? 0);
  const facts = [
    `${exact(picked.tokens)} tokens sent`,
    `${exact(picked.cache_read)} read from cache`,
    `${exact(picked.cache_write)} written`,
    `estimated cost ${exact(picked.cost)}`,
    ...(picked.cold ? [`cold after ${duration(idle)}`] : []),
  ];
  return (
    <section className="card" aria-label="Call" aria-busy={busy}>
      <div className="heading">
        <h2>
          Call {call + 1} of {calls.length}
        </h2>
        <span className="muted">{facts.join(" · ")}</span>
        <nav aria-label="Calls">
          {moves.map(([text, name, to]) => (
            <button
              key={name}
              type="button"
              aria-label={name}
              aria-disabled={!calls[to]}
              onClick={() => calls[to] && onPick(to)}
            >
              {text}
            </button>
          ))}
        </nav>
      </div>
      {error && <p role="alert">{error}</p>}
      {explanation && (
        <div className={busy ? "stale" : undefined}>
          <Reasons reasons={explanation.reasons} />
          {picked.missing.length > 0 && <Missing missing={picked.missing} />}
          <Comparison rows={explanation.rows} sentTokens={picked.tokens} />
        </div>
      )}
    </section>
  );
}

function Reasons({ reasons }: Pick<ReplayExplanation, "reasons">): ReactNode {
  return (
    <ul className="reasons" aria-label="Reasons">
      {reasons.map(({ tier, acted, code, explanation, figures }) => (
        <li key={tier + code} className={acted ? "acted" : undefined}>
          <span>
            <Swatch colour={TIERS[tier].colour} /> {TIERS[tier].label}
          </span>
          <span>
            <code>{acted ? `acted: ${code}` : code}</code>
          </span>
          <span className="why">
            {explanation}
            {code !== "disabled" && (
              <small>
                {Object.entries(figures)
                  .map(([name, figure]) => `${name.replaceAll("_", " ")} ${exact(figure)}`)
                  .join(" · ")}
              </small>
            )}
          </span>
        </li>
      ))}
    </ul>
  );
}

function Missing({ missing }: Pick<ReplayCall, "missing">): ReactNode {
  return (
    <details className="missing">
      <summary>
        The recorded reply used names or lines that this request did not show ({exact(missing.length)} listed)
      </summary>
      <ul>
        {missing.map(({ text, message }) => (
          <li key={text}>
            <code>{text}</code> <span className="muted">from m{message}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}
