"""This module words a case and its track record, for the terminal and the browser."""

from collections.abc import Sequence
from typing import Any

from dsagent.casebank.case import Case
from dsagent.casebank.track import TrackRecord
from dsagent.runtime.errors import figure

HEADER = ["task", "id", "rows", "metric", "result", "seconds", "blend"]


def facts_of(case: Case) -> dict[str, str]:
    facts = {
        "bank": " and ".join(case.banks),
        "for": ", ".join(case.kinds),
        "needs": ", ".join(case.needs),
        "columns": ", ".join(case.columns),
        "prior": f"{case.prior:g}" if "solution" in case.banks else "",
        "origin": ", ".join(filter(None, [case.origin, case.credit])),
        "source": case.source,
        "author": case.author,
        "date": case.created,
        "run": case.run,
        "task": case.task if case.task != case.text else "",
        "score": f"{case.metric} {figure(case.score)} on validation" if case.score is not None else "",
    }
    return {key: value for key, value in facts.items() if value}


def results_of(case: Case, records: Sequence[TrackRecord]) -> list[dict[str, Any]]:
    return [
        {"used_as": use, **record.model_dump(mode="json", include={"id", "task", "profile", "run", "updated"})}
        | outcome.model_dump(exclude={"case", "script"})
        for record in sorted(records, key=lambda record: record.updated)
        for use, outcomes in (("solution", record.solutions), ("insight", record.insights))
        for outcome in outcomes
        if outcome.case == case.id
    ]


def result_row(result: dict[str, Any]) -> list[str]:
    if (error := result["error"]) is None:
        said = "ran out of time" if result["status"] == "timeout" else "failed"
    elif result["used_as"] == "solution":
        said = "the best" if error == 1 else f"error {error - 1:.1%} above the best"
    else:
        said = f"its plan changed the error by {error - 1:+.1%}"
    profile, cost = result["profile"], [f"{result['seconds']:.1f}", f"{result['share']:.0%}"]
    return [result["task"], result["id"], f"{profile['rows']:,}", profile["metric"], said, *cost]
