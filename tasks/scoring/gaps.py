"""Measures `--gap`, the time between the last training row and the first row that is predicted."""

import pandas as pd

from dsagent.runtime.errors import InputError
from dsagent.runtime.schema.calendars import Calendar
from dsagent.tasks.spec import GAP

_UNITS = {"h": "hours", "d": "days", "w": "weeks", "mo": "months", "y": "years"}


class Gap:
    def __init__(self, text: str | None) -> None:
        match = GAP.fullmatch(text or "0")
        assert match is not None
        self._text, self._count, self._unit = text, int(match[1]), match[2]

    def steps(self, calendar: Calendar, last: pd.Timestamp | float) -> int:
        if not self._unit:
            return self._count
        start, end = calendar.steps(pd.Series([last, self._moved(last, 1)]))
        return int(end - start)

    def periods_before(self, periods: "pd.Index", start: int) -> int:
        """Counts the distinct times, in order, that may be trained on when validation begins at `start`."""
        if not self._unit:
            return max(0, start - self._count)
        return int((periods < self._moved(periods[start], -1)).sum())

    def _moved(self, time: pd.Timestamp | float, direction: int) -> pd.Timestamp:
        if not isinstance(time, pd.Timestamp):
            raise InputError(f"--gap {self._text} needs dates in the time column. Give a number of steps.")
        try:
            return time + pd.DateOffset(**{_UNITS[self._unit]: direction * self._count})  # type: ignore[arg-type]
        except (OverflowError, ValueError):
            raise InputError(f"--gap {self._text} is longer than any calendar. Give a shorter one.") from None
