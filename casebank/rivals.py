"""Which of two cases with one id is the better."""

from dsagent.casebank.case import Case
from dsagent.tasks.scoring.metrics import METRICS


def lead(case: Case, over: Case) -> float | None:
    """Positive if `case` has the better validation score. None if the two cannot be compared."""
    known = METRICS.get(case.metric or "")
    directions = (case.higher_is_better, over.higher_is_better, known.higher_is_better if known else None)
    higher = next((direction for direction in directions if direction is not None), None)
    if case.score is None or over.score is None or case.metric != over.metric or higher is None:
        return None
    return case.score - over.score if higher else over.score - case.score


def is_better(case: Case, than: Case) -> bool:
    return (lead(case, than) or 0) > 0
