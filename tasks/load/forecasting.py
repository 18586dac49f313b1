"""Recognises a forecast, and works out its calendar, its horizon and what is known in advance."""

from dataclasses import replace
from functools import cache
from itertools import combinations, product
from math import prod

import numpy as np
import pandas as pd

from dsagent.runtime.errors import InputError
from dsagent.runtime.schema.calendars import MOST_STEPS_A_ROW, Calendar
from dsagent.runtime.schema.column import Column
from dsagent.runtime.schema.future import days_off, note_closed_times, note_left_out, places, without_strays
from dsagent.runtime.schema.rows import Rows
from dsagent.runtime.schema.timeline import SERIES, STEP, Forecast
from dsagent.tasks.scoring.gaps import Gap
from dsagent.tasks.spec import TaskSpec

FEWEST_STEPS, FEWEST_STEPS_TO_PERSIST = 12, 30
DENSE = 0.7
"""The share of a series' steps, from its first to its last, that have a row."""
MOST_KEYS = 3
DOUBLED = 0.03
"""Up to this share of the rows, or two of them, may share their time and series by mistake."""


def time_of(spec: TaskSpec, columns: list[Column]) -> Column:
    return next(column for column in columns if column.name == spec.time_column)


def on_calendar(time: Column, train: Rows, valid: Rows | None, notes: list[str]) -> tuple[Rows, Rows | None]:
    """Leaves out the odd row at a time that is otherwise closed."""
    times = (train.followed_by(valid) if valid else train).X[time.name]
    if times.nunique() < FEWEST_STEPS:
        return train, valid
    calendar = Calendar.of(times, time.zone)
    return without_strays(train, calendar, time, notes), valid and without_strays(valid, calendar, time, notes)


def plan_forecast(
    spec: TaskSpec, column: Column, train: Rows, valid: Rows | None, test: Rows | None, notes: list[str]
) -> Forecast:
    """`column` is the time, and `train` ends with the rows of `valid`."""
    time, keys = column.name, spec.series_column
    if spec.group_column:
        raise InputError("A forecast is validated in time, not by group. Use --series-column for --group-column.")
    if taken := {SERIES, STEP} & set(train.X.columns):
        raise InputError(f"The column name {taken.pop()!r} is needed for forecasting. Rename yours.")
    for rows, name in ((rows, name) for rows in (train, test) if rows for name in (time, *keys)):
        if blank := int(rows.X[name].isna().sum()):
            raise InputError(f"{name!r} places each row in its series but is blank in {blank}. Fill or remove them.")
    if train.X[time].nunique() < 4:
        raise InputError(f"{time!r} has too few different values to forecast from. Check --time-column.")
    calendar = Calendar.of(train.X[time], column.zone)
    forecast = Forecast(calendar, column, keys)
    past = forecast.marked(train.X)
    if past[STEP].max() > MOST_STEPS_A_ROW * past[STEP].nunique():
        raise InputError(
            f"The times in {time!r} are too uneven to forecast. Sum the rows up by hour, day or week first."
        )
    if (twice := past.duplicated([SERIES, STEP])).any():
        raise InputError(
            f"{twice.sum()} row(s) share their {calendar.name} and series with another, such as at "
            f"{column.spell(past[time][twice]).iloc[0]}. Add a --series-column that tells them apart, or sum them up."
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
    forecast = replace(forecast, horizon=horizon, gap=gap, season=season, known=known, withheld=withheld)
    forecast = replace(forecast, days_off=days_off(past, calendar.week), holidays=calendar.holidays(past[time]))
    if future is not None:
        note_closed_times(future, forecast, notes)
    elif not known:
        note_left_out(past, forecast, notes)
    return forecast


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
    for time in (column for column in columns if column.name in times):
        if X[time.name].nunique() < (FEWEST_STEPS if strict else 2) or (strict and X[time.name].isna().any()):
            continue
        if (keys := _keys(spec, columns, X, time, strict)) is not None:
            return time.name, keys
    return None


def _keys(spec: TaskSpec, columns: list[Column], X: pd.DataFrame, time: Column, strict: bool) -> tuple[str, ...] | None:
    """A regular grid with a few doubled rows comes before an uneven one, whose key may only part those rows."""
    times = X[time.name].dropna()
    calendar = Calendar.of(times, time.zone)
    if not (is_even := len(times) == len(X) and calendar.fit(times) > 0.95) and strict:
        return None
    others = [c for c in columns if c.type in ("category", "number") and c.name not in (time.name, *spec.known)]
    others = [c for c in others if c.type == "category" or (X[c.name] % 1 == 0).all()]
    sizes = {c.name: X[c.name].nunique(dropna=False) for c in sorted(others, key=lambda c: c.type)}
    names, few, count = (
        [name for name in sizes if sizes[name] <= len(X) / 4][:8],
        max(2, DOUBLED * len(X)),
        times.nunique(),
    )
    choices = [keys for length in range(MOST_KEYS + 1) for keys in combinations(names, length)]
    choices = [keys for keys in choices if count * prod(sizes[name] for name in keys) >= len(times) - few]

    @cache
    def doubled(keys: tuple[str, ...]) -> int:
        return int(places(X, time, keys).duplicated().sum())

    def is_regular(keys: tuple[str, ...]) -> bool:
        steps = pd.Series(calendar.steps(times), X.index).groupby(_series(X, keys))
        return bool(steps.size().median() >= FEWEST_STEPS and len(X) >= DENSE * (steps.max() - steps.min() + 1).sum())

    for regular, most in product([True] * is_even + [False] * (not strict), (0, few)):
        for keys in [spec.series_column] if spec.series_column else choices:
            is_needed = strict or spec.series_column or not keys or all(map(doubled, combinations(keys, len(keys) - 1)))
            if doubled(keys) <= most and is_needed and (not regular or is_regular(keys)):
                return keys
    return None


def _series(X: pd.DataFrame, keys: tuple[str, ...]) -> "pd.Series[int]":
    return X.groupby(list(keys), dropna=False).ngroup() if keys else pd.Series(0, index=X.index)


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
