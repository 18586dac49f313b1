"""Sets a forecast up: its calendar and horizon, and what is known in advance."""

from dataclasses import replace

import pandas as pd

from dsagent.runtime.errors import InputError
from dsagent.runtime.schema.rows import Rows
from dsagent.runtime.schema.timeline import SERIES, STEP, Calendar, Forecast
from dsagent.tasks.load.kinds import varying_columns
from dsagent.tasks.scoring.gaps import Gap
from dsagent.tasks.spec import TaskSpec

MOST_STEPS_A_ROW = 20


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
    varying = varying_columns(train.X, time, keys)
    known = spec.known or tuple(name for name in varying if test and test.X[name].notna().any())
    withheld = tuple(name for name in varying if name not in known)
    if withheld:
        notes.append(
            f"Not known in advance, and so withheld from every horizon: {', '.join(withheld)}. --known COL overrules."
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
    """The gap and the horizon: those of the test rows, if there are any."""
    last = int(past[STEP].max())
    gap = Gap(spec.gap).steps(calendar, past[spec.time_column].max())
    if future is None:
        return gap, spec.horizon or max(1, min(season, last // 8))
    ends = past.groupby(SERIES)[STEP].max()
    if early := int((future[STEP] <= future[SERIES].map(ends)).sum()):
        raise InputError(
            f"{early} {whose} row(s) are not later than their series' training rows, so this is no forecast. "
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
