"""A track record: how cases did on one task. It holds validation results and the task's shape, and no cell."""

import hashlib
import statistics
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, NonNegativeInt

from dsagent.tasks.summary import TaskSummary

TRACK_FORMAT = 1
"""The only one so far. The next needs an `upgrade` validator, as Case has."""

Ratio = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Profile(BaseModel, frozen=True):
    """What tells whether two tasks are alike."""

    kind: str
    metric: str
    traits: tuple[str, ...]
    rows: NonNegativeInt
    columns: NonNegativeInt
    types: dict[str, NonNegativeInt] = {}
    """How many columns have each type. The steps of sequences are numbers."""
    outputs: NonNegativeInt = 1
    """Targets, or their classes."""
    horizon: NonNegativeInt = 0

    @classmethod
    def of(cls, task: TaskSummary) -> Self:
        types = Counter(column.type for column in task.columns) + Counter(number=sum(map(len, task.channels.values())))
        return cls(
            kind=task.kind,
            metric=task.metric,
            traits=tuple(task.traits),
            rows=task.rows,
            columns=types.total(),
            types=dict(types),
            outputs=sum(target.distinct if target.type == "category" else 1 for target in task.targets),
            horizon=task.spec.horizon or 0,
        )


class CaseResult(BaseModel, frozen=True):
    case: str
    status: Literal["scored", "failed", "timeout"]
    error: Ratio | None = None
    """The validation error: of a solution over the best solution's, and of a plan over the script's before it."""
    seconds: float = Field(0.0, ge=0, allow_inf_nan=False)
    share: float = Field(0.0, ge=0, le=1)
    """Of the blend. Where nothing was blended, the best script has it all."""
    script: str = ""
    """A solution's digest, since a case's script can be mended or replaced."""


class TrackRecord(BaseModel, frozen=True):
    format: int = TRACK_FORMAT
    id: str
    task: str
    """Its name."""
    profile: Profile
    solutions: tuple[CaseResult, ...] = ()
    insights: tuple[CaseResult, ...] = ()
    constant: Ratio = 1.0
    """The constant guess's error over the best solution's."""
    author: str = ""
    run: str = ""
    updated: str = ""
    """The author, name and start of the latest run that it learnt from."""

    def merged_with(self, other: "TrackRecord") -> "TrackRecord":
        """Of two records of one task, the later has the last word on each case that it has evidence of."""
        earlier, later = sorted((self, other), key=lambda record: record.updated)
        # The runs may have had other folds and other rivals, so their errors are joined by what both scored.
        before, now = ({o.case + o.script: o.error for o in r.solutions if o.error} for r in (earlier, later))
        links = [now[case] / before[case] for case in now if case in before] or [later.constant / earlier.constant]
        solutions = _updated(_scaled(earlier.solutions, statistics.geometric_mean(links)), later.solutions)
        best = min((outcome.error for outcome in solutions if outcome.error), default=1.0)
        return later.model_copy(
            update={
                "solutions": _scaled(solutions, 1 / best),
                "insights": _updated(earlier.insights, later.insights),
                "constant": rounded(later.constant / best),
            }
        )


def record_id(task: TaskSummary) -> str:
    return f"task-{task.identity}"


def script_digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()[:10]


def rounded(ratio: float) -> float:
    return float(f"{ratio:.6g}")


def _scaled(outcomes: tuple[CaseResult, ...], factor: float) -> tuple[CaseResult, ...]:
    return tuple(o.model_copy(update={"error": o.error and rounded(o.error * factor)}) for o in outcomes)


def _updated(earlier: tuple[CaseResult, ...], later: tuple[CaseResult, ...]) -> tuple[CaseResult, ...]:
    """Running out of time does not unsay an earlier result."""
    outcomes = {outcome.case: outcome for outcome in earlier}
    return tuple((outcomes | {o.case: o for o in later if o.status != "timeout" or o.case not in outcomes}).values())
