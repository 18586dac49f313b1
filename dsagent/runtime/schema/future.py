"""Makes the rows that a forecast is asked for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .rows import Rows
from .timeline import SERIES, STEP, Forecast, as_text


def with_steps(rows: Rows, forecast: Forecast) -> Rows:
    return replace(rows, X=forecast.marked(rows.X))


def fill_fixed(test: Rows, train: Rows, forecast: Forecast) -> Rows:
    """What never changes within a series need not be repeated in the test file."""
    fixed = [name for name in train.X.columns if test.X[name].isna().all() and name not in forecast.withheld]
    latest = train.X.drop_duplicates(SERIES, keep="last").set_index(SERIES)
    return replace(test, X=test.X.assign(**{name: test.X[SERIES].map(latest[name]) for name in fixed}))


def next_rows(train: Rows, forecast: Forecast) -> Rows:
    """Makes the coming horizon of each series that is still open, for a user who gave no test file."""
    time, past = forecast.time_column, train.X
    recent = past[past[STEP] > past[STEP].max() - max(forecast.horizon, 3)]
    series = recent.drop_duplicates(SERIES, keep="last").sort_values(SERIES).drop(columns=time)
    steps = range(forecast.gap + 1, forecast.gap + forecast.horizon + 1)
    times = pd.DataFrame({time: [forecast.calendar.after(past[time].max(), step) for step in steps]})
    X = forecast.marked(series.merge(times, how="cross"))[past.columns]
    keys = X[[*forecast.series_columns, time]].apply(as_text)
    return Rows(keys, X, pd.DataFrame(np.nan, index=X.index, columns=train.y.columns))


def latest_rows(past: pd.DataFrame) -> pd.DataFrame:
    """Keeps the last row of each series, which is all of the past that the two functions above need."""
    return past.sort_values(STEP, kind="stable").drop_duplicates(SERIES, keep="last").reset_index(drop=True)
