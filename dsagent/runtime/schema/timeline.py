"""Counts time in steps, the same way for training, test and later rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .column import combined

SERIES, STEP = "_series", "_step"
"""The columns that forecasting scripts get beside the user's own."""

_DAY = 86_400
_EPOCH = pd.Timestamp(0)
_NAMED = {60: "minute", 3600: "hour", _DAY: "day", 7 * _DAY: "week"}


def as_text(values: "pd.Series") -> "pd.Series[str]":
    """A whole number has no decimal point."""
    return values.astype(str).str.removesuffix(".0") if values.dtype.kind == "f" else values.astype(str)


@dataclass(frozen=True)
class Calendar:
    unit: Literal["number", "second", "weekday", "month"]
    size: float
    """Units in a step."""
    origin: float = 0.0
    """The first time, in units."""

    @classmethod
    def of(cls, times: "pd.Series") -> "Calendar":
        """The step is the commonest distance between neighbouring times, of which there must be two or more."""
        distinct = times.dropna().drop_duplicates().sort_values()
        calendar = cls("number", 1)
        if pd.api.types.is_datetime64_any_dtype(times):
            days = distinct.diff().dt.total_seconds() / _DAY
            monthly = days.min() >= 28 and (distinct.dt.day.nunique() == 1 or not (days.dropna() % 7 == 0).all())
            working = days.median() == 1 and len(distinct) > 10 and (distinct.dt.dayofweek < 5).all()
            calendar = cls("month" if monthly else "weekday" if working else "second", 1)
        units = calendar._units(distinct)
        return cls(calendar.unit, float(pd.Series(np.diff(units)).round(9).mode().iloc[0]), float(units[0]))

    @property
    def name(self) -> str:
        size, unit = self.size, str(self.unit).replace("number", "unit")
        if self.unit == "second" and (fitting := [seconds for seconds in _NAMED if size % seconds == 0]):
            size, unit = size / fitting[-1], _NAMED[fitting[-1]]
        return unit if size == 1 else f"{size:g} {unit}s"

    @property
    def season(self) -> int:
        """Steps in the shortest natural cycle: a day, a week or a year."""
        cycle = {"number": 1.0, "weekday": 5.0, "month": 12.0}.get(self.unit)
        cycle = cycle or next((days * _DAY for days in (1, 7, 365.25) if days * _DAY >= 2 * self.size), self.size)
        return 1 if self.unit == "number" else max(1, round(cycle / self.size))

    def positions(self, times: "pd.Series") -> NDArray[np.float64]:
        return (self._units(times) - self.origin) / self.size

    def steps(self, times: "pd.Series") -> NDArray[np.int64]:
        return np.rint(self.positions(times)).astype(np.int64)

    def after(self, time: pd.Timestamp | float, steps: int) -> pd.Timestamp | float:
        units = steps * self.size
        if not isinstance(time, pd.Timestamp):
            return time + units
        if self.unit == "month":
            return time + (pd.offsets.MonthEnd(int(units)) if time.is_month_end else pd.DateOffset(months=int(units)))
        return time + (pd.offsets.BDay(int(units)) if self.unit == "weekday" else pd.Timedelta(seconds=units))

    def _units(self, times: "pd.Series") -> NDArray[np.float64]:
        if self.unit == "month":
            times = times.dt.year * 12 + times.dt.month
        elif self.unit == "weekday":
            return np.busday_count(np.datetime64("1970-01-01"), times.to_numpy("datetime64[D]")).astype(float)
        elif self.unit == "second":
            times = (times - _EPOCH).dt.total_seconds()
        return np.asarray(times, dtype=float)


@dataclass(frozen=True)
class Forecast:
    calendar: Calendar
    time_column: str
    series_columns: tuple[str, ...]
    horizon: int = 1
    gap: int = 0
    """Steps between the last known one and the first to forecast."""
    season: int = 1
    known: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    """Columns that have a past but no known future."""

    def marked(self, X: pd.DataFrame) -> pd.DataFrame:
        keys = [as_text(X[name]) for name in self.series_columns]
        series = combined(keys) if keys else "all"
        return X.assign(**{SERIES: series, STEP: self.calendar.steps(X[self.time_column])})
