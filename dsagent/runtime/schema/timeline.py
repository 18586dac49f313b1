"""Places each row of a forecast in its series and on its calendar, the same way for training, test and later rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .calendars import Calendar, MonthDay
from .column import Column, combined

SERIES, STEP = "_series", "_step"
"""The columns that forecasting scripts get beside the user's own."""


def as_text(values: "pd.Series") -> "pd.Series[str]":
    """A whole number has no decimal point."""
    return values.astype(str).str.removesuffix(".0") if values.dtype.kind == "f" else values.astype(str)


@dataclass(frozen=True)
class Forecast:
    calendar: Calendar
    time: Column
    series_columns: tuple[str, ...]
    horizon: int = 1
    gap: int = 0
    """Steps between the last known one and the first to forecast."""
    season: int = 1
    known: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    """Columns that have a past but no known future."""
    days_off: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For a series that has any, the steps of each week for which it has lately had no rows."""
    holidays: tuple[str, ...] = ()
    """Dates that never had a row. They count as steps, or the weekdays after them would be out of step."""

    @property
    def time_column(self) -> str:
        return self.time.name

    def marked(self, X: pd.DataFrame) -> pd.DataFrame:
        keys = [as_text(X[name]) for name in self.series_columns]
        again = X.duplicated([self.time_column, *self.series_columns]) if self.calendar.zone else None
        steps = self.calendar.steps(X[self.time_column], again)
        return X.assign(**{SERIES: combined(keys) if keys else "all", STEP: steps})

    def stored(self) -> dict[str, Any]:
        """The time column is stored with the other columns, so this only names it."""
        return {key: value for key, value in asdict(self).items() if key != "time"} | {"time_column": self.time_column}

    @classmethod
    def restored(cls, stored: dict[str, Any], columns: list[Column]) -> "Forecast":
        fields: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()
        }
        time, grid = {column.name: column for column in columns}[fields.pop("time_column")], fields.pop("calendar")
        days = tuple(MonthDay(*day) for day in grid["days"])
        return cls(Calendar(**grid | {"open": tuple(grid["open"]), "days": days}), time, **fields)


def upgrade_calendar(stored: dict[str, Any], latest: "pd.Series") -> dict[str, Any]:
    """Format 1 had a unit for weekdays, counted months from the year 0, and went on from the latest time."""
    unit, size, origin, last = stored["unit"], stored["size"], stored["origin"], latest.max()
    if unit in ("number", "second"):
        return asdict(Calendar(unit, size, origin).through(pd.Series([last])))
    time_of_day = (last - last.normalize()).total_seconds()
    if unit == "month":
        days = (MonthDay(31 if last.is_month_end else last.day),)
        return asdict(Calendar(unit, size, origin - 1970 * 12 - 1, days=days, time_of_day=time_of_day))
    first = np.busday_offset(np.datetime64("1970-01-01"), int(origin))
    working = tuple(np.flatnonzero(np.is_busday(first + np.arange(7))).tolist())
    return asdict(Calendar("second", 86_400, 86_400 * int(first.astype(int)) + time_of_day, 7, working))
