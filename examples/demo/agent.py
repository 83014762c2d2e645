"""An agent loop over this repository, which shows each of Ebbline's decisions. Run it with `make demo`."""

from typing import Any

import tools
from stand_in import StandIn

from ebbline import Session
from ebbline.types import Event, RequestEvent

WINDOW = 48_000


def main() -> None:
    print(f"An agent reads Ebbline's source in a window of {WINDOW:,} tokens.")
    print("Its tools are real. Its model is a scripted stand-in, so no key and no network are needed.\n")
    events: list[Event] = []
    session = Session(format="anthropic", window=WINDOW, on_event=events.append)
    model = StandIn()
    history: list[dict[str, Any]] = [{"role": "user", "content": "Read the core, and tell me the project's licence."}]
    body = {
        "model": "claude-sonnet-4-5",
        "max_tokens": 4000,
        "system": "You are a careful code reviewer.",
        "tools": tools.DEFINITIONS + session.tools,
        "messages": history,
    }

    print(f"{'sent':>7} {'history':>8}  the stand-in's next call")
    while True:
        response = session.send(body, model.create)
        history.append({"role": "assistant", "content": response["content"]})
        [block] = response["content"]
        show_decisions(session)
        if block["type"] != "tool_use":
            break
        size = requests_in(events)[-1]
        print(f"{size['tokens']:>7,} {size['uncompacted_tokens']:>8,}  {block['name']}", *block["input"].values())
        result = session.run_tool(block) if block["name"] == "recall_history" else tools.run(block)
        history.append({"role": "user", "content": [result]})

    print(f"\nThe stand-in: {block['text']}")
    show_totals(requests_in(events))


def requests_in(events: list[Event]) -> list[RequestEvent]:
    return [event for event in events if event["type"] == "request"]


def show_decisions(session: Session) -> None:
    plan = session.plan
    if plan and plan["edits"]:
        print(f"{'':>18}== {plan['tokens_before']:,} tokens become {plan['tokens_after']:,}")
        for reason in plan["reasons"]:
            if reason["acted"]:
                print(f"{'':>18}== {reason['tier']}: {reason['explanation']}")


def show_totals(requests: list[RequestEvent]) -> None:
    peak, whole_peak = max(r["tokens"] for r in requests), max(r["uncompacted_tokens"] for r in requests)
    cost, whole_cost = sum(r["cost"] for r in requests), sum(r["uncompacted_cost"] for r in requests)
    print(f"\n{f'Over {len(requests)} calls':<46}{'Ebbline':>10}{'never compacting':>18}")
    print(f"{'Peak request, in tokens':<46}{peak:>10,}{whole_peak:>18,}")
    print(f"{'Estimated input cost, in uncached tokens':<46}{cost:>10,}{whole_cost:>18,}")
    print(f"{'':<46}{cost / whole_cost:>10.0%}{1:>18.0%}")


if __name__ == "__main__":
    main()
