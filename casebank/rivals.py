"""Decides which of two cases with one id is the better."""

from dsagent.casebank.case import Case
from dsagent.tasks.scoring.metrics import METRICS


def is_better(case: Case, than: Case) -> bool:
    """Whether `case` has the better validation score. It is False if the two scores cannot be compared."""
    known = METRICS.get(case.metric or "")
    directions = (case.higher_is_better, than.higher_is_better, known.higher_is_better if known else None)
    higher = next((direction for direction in directions if direction is not None), None)
    if case.score is None or than.score is None or case.metric != than.metric or higher is None:
        return False
    return case.score > than.score if higher else case.score < than.score
