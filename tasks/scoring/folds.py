"""The rules by which rows are divided: at random, by group, in time, or at a forecast's origins."""

import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from dsagent.runtime.errors import InputError
from dsagent.runtime.schema.rows import Positions, Rows
from dsagent.runtime.schema.timeline import STEP, Forecast
from dsagent.tasks.scoring.copies import linked, same_value
from dsagent.tasks.scoring.gaps import Gap
from dsagent.tasks.task import Task

Fold = tuple[Positions, Positions]

ENOUGH_FORECASTS = 200
MOST_ORIGINS = 10
"""Origins are added up to this many, until their horizons hold enough rows."""
GROUP_PARTS = 3
"""Split by time and by group, each fold validates on the later rows of one of so many parts of the groups."""


def describe(task: Task) -> str:
    """These words are part of a task's identity, so they never change."""
    spec = task.spec
    if forecast := task.forecast:
        return f"at rolling origins, {forecast.gap + 1} to {forecast.gap + forecast.horizon} steps ahead"
    parts = [f"rolling in {spec.time_column!r}" + f" with a gap of {spec.gap}" * bool(spec.gap)] * bool(
        spec.time_column
    )
    parts += ["rolling through the file"] * task.in_file_order
    parts += [f"grouped by {spec.group_column!r}"] * bool(spec.group_column)
    rule = " and ".join(parts) or ("stratified" if task.is_classification else "shuffled")
    return rule + ", with copies kept together" * (task.train.copies is not None)


def holdout(task: Task, rows: Rows, seed: int, fresh: NDArray[np.bool_]) -> Fold | None:
    """About a fifth of the rows, or a forecast's last horizon. Only `fresh` rows are held out."""
    if task.is_ordered:
        last = _at_origins(task.forecast, rows, 5) if task.forecast else _in_time(task, rows, [0.8], seed)
        return (last[-1][0], last[-1][1][fresh[last[-1][1]]]) if last else None
    ties = _ties(task, rows)
    pool = np.flatnonzero(~np.isin(ties, ties[~fresh]))
    if (count := round(5 * len(pool) / len(rows))) > 1:
        pool = pool[folds(task, rows.take(pool), count, seed)[-1][1]]
    return np.setdiff1d(np.arange(len(rows)), pool), pool


def folds(task: Task, rows: Rows, count: int, seed: int) -> list[Fold]:
    if task.forecast:
        return _at_origins(task.forecast, rows, count)
    if task.is_ordered:
        # A model that has seen less than half of the past says little about one that has seen it all.
        return _in_time(task, rows, list(np.linspace(0.5, 1, count + 1)[:-1]), seed + 1)
    labels, ties = _strata(rows.y) if task.is_classification else rows.y.iloc[:, 0], _ties(task, rows)
    if (count := min(count, ties.max() + 1)) < 2:
        return []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        if task.spec.group_column:
            stratify = task.is_classification and labels.value_counts().max() >= count
            splitter = (StratifiedGroupKFold if stratify else GroupKFold)(count, shuffle=True, random_state=seed)
            return list(splitter.split(ties, labels, ties))
        # One row stands for its copies, which then go where it went.
        labels = labels.iloc[np.unique(ties, return_index=True)[1]]
        stratify = task.is_classification and labels.value_counts().max() >= count
        splitter = (StratifiedKFold if stratify else KFold)(count, shuffle=True, random_state=seed)
        sides = [np.isin(ties, valid) for _, valid in splitter.split(labels, labels)]
    return [(np.flatnonzero(~side), np.flatnonzero(side)) for side in sides]


def apart(rows: Rows, train: Positions, valid: Positions) -> Fold:
    """Where time or a file decides the sides, a copy of a row that is learnt from is not scored."""
    return train, valid if rows.copies is None else valid[~np.isin(rows.copies[valid], rows.copies[train])]


def _ties(task: Task, rows: Rows) -> Positions:
    """Numbers the sets of rows that stay on one side: groups, and copies."""
    groups = _keys(task, rows, "group_column")[0] if task.spec.group_column else np.arange(len(rows))
    if rows.copies is None and groups.min() >= 0:
        return groups
    pairs = [same_value(pd.Series(groups).where(groups >= 0))]
    return linked(len(rows), pairs if rows.copies is None else [*pairs, same_value(rows.copies)])


def _strata(y: pd.DataFrame) -> "pd.Series":
    """With several targets, each row's rarest label."""
    if y.shape[1] == 1:
        return y.iloc[:, 0]
    return pd.DataFrame({name: y[name].map(y[name].value_counts()) for name in y.columns}).min(axis=1)


def _in_time(task: Task, rows: Rows, starts: list[float], seed: int) -> list[Fold]:
    """`starts` are the shares of the rows that lie before each validation block. Rows of one time stay together."""
    positions = np.arange(len(rows))
    codes, periods = (positions, pd.Index(positions)) if task.in_file_order else _keys(task, rows, "time_column")
    edges = [*np.unique(np.quantile(codes, starts, method="higher").clip(1)), len(periods)]
    parts = np.zeros(len(rows), dtype=int)
    if task.spec.group_column:
        ties = _ties(task, rows)
        parts = np.random.default_rng(seed).permutation(ties.max() + 1)[ties] % GROUP_PARTS
    found = []
    for number, (start, end) in enumerate(pairwise(edges)):
        train, valid = codes < Gap(task.spec.gap).periods_before(periods, start), (codes >= start) & (codes < end)
        if task.spec.group_column:
            chosen = parts == number % GROUP_PARTS
            train, valid = train & ~chosen, valid & chosen
        found.append(apart(rows, np.flatnonzero(train), np.flatnonzero(valid)))
    return found


def _at_origins(forecast: Forecast, rows: Rows, count: int) -> list[Fold]:
    steps, found = rows.X[STEP].to_numpy(), list[Fold]()
    first, last = steps.min(), steps.max()
    for end in range(last, first, -forecast.horizon):
        origin = end - forecast.horizon - forecast.gap
        enough = len(found) >= count and sum(len(valid) for _, valid in found) >= ENOUGH_FORECASTS
        if enough or len(found) == MOST_ORIGINS or origin - first < max(2, (last - first) * (0.4 if found else 0.2)):
            break
        found.append(
            (np.flatnonzero(steps <= origin), np.flatnonzero((steps > end - forecast.horizon) & (steps <= end)))
        )
    return found[::-1]


def _keys(task: Task, rows: Rows, role: str) -> tuple[Positions, "pd.Index"]:
    """Each row's rank among the column's distinct values, and those values.

    In a column that the user did not name, a blank gets -1: it is a group of its own, or the earliest time.
    """
    name = getattr(task.spec, role)
    codes, values = pd.factorize(rows.column(name), sort=True)
    if (blank := int((codes < 0).sum())) and role not in task.inferred:
        raise InputError(f"{name!r} decides the split but is blank in {blank} row(s). Fill or remove them.")
    if len(values) < 2:
        raise InputError(f"{name!r} has too few different values to split on. Name another column.")
    return codes, pd.Index(values)
