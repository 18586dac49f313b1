"""Computes the paper's success rates and ranks, for one stage of an experiment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from dsagent.bench.rows import Row
from dsagent.tasks.summary import Interval


@dataclass(frozen=True)
class Rate:
    hits: int
    runs: int

    @property
    def interval(self) -> Interval:
        low, high = stats.binomtest(self.hits, self.runs).proportion_ci(method="wilson")
        return float(low), float(high)


@dataclass(frozen=True)
class Arm:
    """An arm is one variant with one model."""

    name: str
    succeeded: Rate
    by_kind: dict[str, Rate]
    changed: int
    """This counts the runs that succeeded with a script that was not a copy of an example."""
    ranked_on: int
    """This counts the tasks that the ranks are taken over."""
    mean_rank: float | None
    rank_interval: Interval | None
    """This is Student's t interval over the tasks. It is None if they all agree: a width of 0 would mislead."""
    best_rank: float | None
    by_iteration: list[float]
    """This is the geometric mean over the tasks."""
    tokens: float
    cost: float | None
    seconds: float


def measure(rows: Sequence[Row]) -> list[Arm]:
    """Ranks and scores are taken on the tasks that every arm has been run on."""
    has_models = len({row.model for row in rows}) > 1
    table = pd.DataFrame([row.model_dump() for row in rows])
    table["arm"] = [row.variant + f", {row.model}" * has_models for row in rows]
    table["kind"] = table.groupby("task").kind.transform("first")
    table["loss"] = list(map(_loss, rows))
    common = table.groupby("task").arm.transform("nunique") == table.arm.nunique()
    table["place"] = table[common].groupby("task").loss.rank()
    last = float(table[common].groupby("task").size().max())
    return [_arm(str(name), own, last) for name, own in table.groupby("arm", sort=False)]


def _loss(row: Row) -> float:
    """A run that gave no model, and a deployment that missed, come last."""
    score = row.validation if row.test is None else row.test
    if score is None or (row.stage == "deployment" and not row.succeeded):
        return math.inf
    # The last digits of a sum depend on the number of threads.
    return float(f"{-score if row.higher_is_better else score:.9g}")


def _arm(name: str, runs: pd.DataFrame, last: float) -> Arm:
    ranked = runs.dropna(subset="place")
    ranks = ranked.groupby("task").place.agg(["mean", "min"])
    margin = stats.t.isf(0.025, len(ranks) - 1) * ranks["mean"].sem() if ranks["mean"].nunique() > 1 else None
    mean = float(ranks["mean"].mean()) if len(ranks) else None
    return Arm(
        name=name,
        succeeded=Rate(int(runs.succeeded.sum()), len(runs)),
        by_kind={str(kind): Rate(int(own.sum()), len(own)) for kind, own in runs.groupby("kind").succeeded},
        changed=int((runs.succeeded & runs.changed.ne(False) & runs.model.ne("none")).sum()),
        ranked_on=len(ranks),
        mean_rank=mean,
        rank_interval=None if mean is None or margin is None else (max(1, mean - margin), min(last, mean + margin)),
        best_rank=float(ranks["min"].mean()) if len(ranks) else None,
        by_iteration=_by_iteration(ranked),
        tokens=float(runs.tokens.mean()),
        cost=None if runs.cost.isna().any() else float(runs.cost.mean()),
        seconds=float(runs.seconds.mean()),
    )


def _by_iteration(runs: pd.DataFrame) -> list[float]:
    logs = np.log(pd.DataFrame(list(runs.by_iteration), index=pd.Index(runs.task), dtype=float))
    return [math.exp(mean) for mean in pd.DataFrame(logs).groupby(level=0).mean().mean()]
