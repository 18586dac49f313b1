"""Recognises a forecast, and works out its calendar, its horizon and what is known in advance."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from dsagent.runtime.errors import InputError
from dsagent.runtime.schema.column import Column
from dsagent.runtime.schema.rows import Rows
from dsagent.runtime.schema.timeline import SERIES, STEP, Calendar, Forecast
from dsagent.tasks.scoring.gaps import Gap
from dsagent.tasks.spec import TaskSpec

MOST_STEPS_A_ROW = 20
FEWEST_STEPS, FEWEST_STEPS_TO_PERSIST = 12, 30
DENSE = 0.7
"""The share of a series' steps, from its first to its last, that have a row."""
MOST_KEYS = 3


def plan_forecast(spec: TaskSpec, train: Rows, valid: Rows | None, test: Rows | None, notes: list[str]) -> Forecast:
    """`train` ends with the rows of `valid`."""
    time, keys = str(spec.time_column), spec.series_column
    if spec.group_column:
        raise InputError("A forecast is validated in time, not by group. Use --series-column for --group-column.")
    if taken := {SERIES, STEP} & set(train.X.columns):
        raise InputError(f"The column name {taken.pop()!r} is needed for forecasting. Rename yours.")
    for rows, name in ((rows, name) for rows in (train, test) if rows for name in (time, *keys)):
        if blank := int(rows.X[name].isna().sum()):
            raise InputError(f"{name!r} places each row in its series but is blank in {blank}. Fill or remove them.")
    if train.X[time].nunique() < 4:
        raise InputError(f"{time!r} has too few different values to forecast from. Check --time-column.")
    calendar = Calendar.of(train.X[time])
    forecast = Forecast(calendar, time, keys)
    past = forecast.marked(train.X)
    if past[STEP].max() > MOST_STEPS_A_ROW * past[STEP].nunique():
        raise InputError(
            f"The times in {time!r} are too uneven to forecast. Sum the rows up by hour, day or week first."
        )
    if (twice := past.duplicated([SERIES, STEP])).any():
        raise InputError(
            f"{twice.sum()} row(s) share their {calendar.name} and series with another, such as at "
            f"{past[time][twice].iloc[0]}. Add a --series-column that tells them apart, or sum them up."
        )
    future = forecast.marked(test.X) if test else None
    season = spec.season or calendar.season
    gap, horizon = _reach(spec, calendar, past, future, season)
    if valid:
        reach = _reach(spec, calendar, past[: -len(valid)], past[-len(valid) :], season, "validation")
        gap, horizon = (min(gap, reach[0]), max(horizon, reach[1])) if test else reach
    varying = _varying_columns(train.X, time, keys)
    known = spec.known or tuple(name for name in varying if test and test.X[name].notna().any())
    withheld = tuple(name for name in varying if name not in known)
    if withheld:
        notes.append(
            f"These columns are not known in advance, so their future values are withheld: {', '.join(withheld)}. "
            "If one is known, pass --known COL."
        )
    if future is not None and (new := set(future[SERIES]) - set(past[SERIES])):
        notes.append(f"{len(new)} series of the test rows have no past, such as {min(new)!r}.")
    return replace(forecast, horizon=horizon, gap=gap, season=season, known=known, withheld=withheld)


def _reach(
    spec: TaskSpec,
    calendar: Calendar,
    past: pd.DataFrame,
    future: pd.DataFrame | None,
    season: int,
    whose: str = "test",
) -> tuple[int, int]:
    """Returns the gap and the horizon, which are those of the test rows if there are any."""
    last = int(past[STEP].max())
    gap = Gap(spec.gap).steps(calendar, past[spec.time_column].max())
    if future is None:
        return gap, spec.horizon or max(1, min(season, last // 8))
    ends = past.groupby(SERIES)[STEP].max()
    if early := int((future[STEP] <= future[SERIES].map(ends)).sum()):
        raise InputError(
            f"{early} {whose} row(s) are not later than their series' training rows, so this is not a forecast. "
            "Remove them, or pass --modality tabular."
        )
    ahead = future[STEP] - last
    if (ahead <= 0).any():
        # The series end at different times, and each is forecast from its own end.
        ahead = (future[STEP] - future[SERIES].map(ends)).fillna(future.groupby(SERIES).cumcount() + 1)
    gap = gap if spec.gap else int(ahead.min()) - 1
    needed = max(1, int(ahead.max()) - gap)
    if spec.horizon and needed > spec.horizon:
        raise InputError(f"The {whose} rows reach {needed} steps ahead, beyond --horizon {spec.horizon}. Raise it.")
    return gap, spec.horizon or needed


def find_grid(
    spec: TaskSpec, columns: list[Column], X: pd.DataFrame, strict: bool
) -> tuple[str, tuple[str, ...]] | None:
    """Finds a time column, and the fewest other columns that leave one row at each time."""
    times = [spec.time_column] if spec.time_column else [column.name for column in columns if column.type == "date"]
    if spec.series_column and len(times) == 1:
        return times[0], spec.series_column
    for time in times:
        if X[time].nunique() < (FEWEST_STEPS if strict else 2) or (strict and X[time].isna().any()):
            continue
        others = [c for c in columns if c.type in ("category", "number") and c.name not in (time, *spec.known)]
        others = [c for c in others if c.type == "category" or (X[c.name] % 1 == 0).all()]
        names = [c.name for c in sorted(others, key=lambda c: c.type) if X[c.name].nunique() <= len(X) / 4][:8]
        choices = [keys for count in range(MOST_KEYS + 1) for keys in combinations(names, count)]
        for keys in [spec.series_column] if spec.series_column else choices:
            if not X.duplicated([time, *keys]).any() and (not strict or _is_regular(X, time, keys)):
                return time, keys
    return None


def _series(X: pd.DataFrame, keys: tuple[str, ...]) -> "pd.Series[int]":
    return X.groupby(list(keys), dropna=False).ngroup() if keys else pd.Series(0, index=X.index)


def _is_regular(X: pd.DataFrame, time: str, keys: tuple[str, ...]) -> bool:
    positions = pd.Series(Calendar.of(X[time]).positions(X[time]))
    steps = positions.groupby(_series(X, keys))
    on_grid = ((positions - positions.round()).abs() < 0.05).mean() > 0.95
    return bool(
        on_grid and steps.size().median() >= FEWEST_STEPS and len(X) >= DENSE * (steps.max() - steps.min() + 1).sum()
    )


def _varying_columns(X: pd.DataFrame, time: str, keys: tuple[str, ...]) -> list[str]:
    """Lists the columns that change within a series."""
    counts = X.groupby(_series(X, keys)).nunique(dropna=False).max()
    return [name for name in X.columns if counts[name] > 1 and name != time]


def is_forecast(
    time: str, keys: tuple[str, ...], train: Rows, test: Rows | None, spec: TaskSpec, notes: list[str]
) -> bool:
    """Rows on a regular grid can also be a table, whose other columns are at hand whenever one predicts."""
    if test and not test.X[time].median() > train.X[time].quantile(0.9):
        return False
    varying = _varying_columns(train.X, time, keys)
    if not varying or (test and any(test.X[name].isna().all() for name in varying)):
        return True
    order = np.argsort(train.X[time].to_numpy(), kind="stable")
    target = train.y.iloc[order, 0]
    earlier = target.groupby(_series(train.X, keys)).shift()
    persists = train.X[time].nunique() >= FEWEST_STEPS_TO_PERSIST and target.corr(earlier, method="spearman") > 0.5
    if persists and not spec.time_column and len(varying) <= 3:
        notes.append("This looks like a forecast. To predict each row from its own columns, pass --modality tabular.")
        return True
    notes.append(
        f"The rows are regular in {time!r}, but are predicted from their own columns. To forecast, pass --horizon."
    )
    return False
