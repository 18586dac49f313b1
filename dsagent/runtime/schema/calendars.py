"""Learns from a column of times which steps exist, and counts them."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

DAY, WEEK = 86_400, 7 * 86_400
BY_CHANCE = 0.05
"""Steps are taken to be closed if rows that are missing at random would look like that less often than this."""
MOST_STEPS_A_ROW, RECENT_WEEKS = 20, 8

_NAMED = {60: "minute", 3600: "hour", DAY: "day", WEEK: "week"}
_ANY_DAY, _WORKING = "Mon Tue Wed Thu Fri Sat Sun", "Mon Tue Wed Thu Fri"


class MonthDay(NamedTuple):
    """The nth of some weekdays from a day of the month on, or up to that day if n is negative."""

    day: int
    """A month that is too short gives its last."""
    weekdays: str = _ANY_DAY
    nth: int = 1

    def within(self, months: NDArray[np.datetime64]) -> NDArray[np.datetime64]:
        start = np.minimum(months.astype("M8[D]") + (self.day - 1), (months + 1).astype("M8[D]") - 1)
        if self.nth > 0:
            return np.asarray(np.busday_offset(start, self.nth - 1, "modifiedfollowing", self.weekdays))
        return np.asarray(np.busday_offset(start, self.nth + 1, "modifiedpreceding", self.weekdays))


_MONTH_DAYS = [
    *map(MonthDay, [31, *range(1, 31)]),
    *(MonthDay(day, _WORKING, nth) for day, nth in product([31, *range(1, 31)], (-1, 1))),
    *(MonthDay(1, weekdays, nth) for weekdays, nth in product([*_ANY_DAY.split(), _WORKING], range(1, 6)) if nth < 5),
    *(MonthDay(1, _WORKING, nth) for nth in range(5, 16)),
    *(MonthDay(31, weekdays, -nth) for nth, weekdays in product((1, 2, 3), [_ANY_DAY, _WORKING, *_ANY_DAY.split()])),
]
"""The plainer come first, and win a tie."""


@dataclass(frozen=True)
class Calendar:
    """A grid of even ticks, of which those that are open are the steps."""

    unit: Literal["number", "second", "month"]
    size: float
    """Units in a tick."""
    origin: float = 0.0
    """The first time, in units."""
    cycle: int = 1
    open: tuple[int, ...] = (0,)
    """Of every `cycle` ticks from the origin on, these are steps."""
    days: tuple[MonthDay, ...] = ()
    """Each month has one unit for each of these."""
    time_of_day: float = 0.0
    """Seconds after midnight, for months."""
    zone: str | None = None
    """If this is set, seconds are counted as they pass. Otherwise they are counted as the clocks show them."""

    @classmethod
    def of(cls, times: "pd.Series", zone: str | None = None) -> "Calendar":
        """There must be two or more different times. `zone` is that of the clocks which show them."""
        times = times.dropna().drop_duplicates().sort_values()
        if times.dtype.kind != "M":
            return cls("number", 1)._spaced(times)
        if days := _month_days(times):
            time_of_day = (times - times.dt.normalize()).dt.total_seconds().mode().iloc[0]
            return cls("month", 1, days=days, time_of_day=float(time_of_day))._spaced(times)._opened(times)
        local = cls("second", 1)._spaced(times)._opened(times)
        if not zone:
            return local
        passing = cls("second", 1, zone=zone)._spaced(times)
        if local.cycle > 1:
            return passing if local.size < passing.size and passing.fit(times) == 1 else local
        # Round the clock, the day on which the clocks go back has 25 hours, and each of them needs a step.
        return passing if local.size <= 3600 or passing.fit(times) > local.fit(times) else local

    @property
    def name(self) -> str:
        size, unit = self.size, str(self.unit).replace("number", "unit")
        if len(self.days) > 1:
            return "half month" if len(self.days) == 2 else "third of a month"
        if self.unit == "second" and size == DAY and self.cycle > 1:
            weekdays = self.times(np.arange(len(self.open))).dt.dayofweek
            return "weekday" if set(weekdays) == set(range(5)) else "open day"
        if self.unit == "second" and (fitting := [seconds for seconds in _NAMED if size % seconds == 0]):
            size, unit = size / fitting[-1], _NAMED[fitting[-1]]
        return unit if size == 1 else f"{size:g} {unit}s"

    @property
    def week(self) -> int:
        """Steps in a week, or 0 if a week does not divide into steps."""
        divides = self.unit == "second" and self.size < WEEK and WEEK % self.size == 0
        return round(WEEK / self.size * len(self.open) / self.cycle) if divides else 0

    @property
    def season(self) -> int:
        """Steps in the shortest natural cycle: a day, a week or a year."""
        if self.cycle > 1 and self.unit == "second":
            a_day = self.times(np.arange(self.week)).dt.dayofweek.value_counts()
            around_the_clock = a_day.max() * self.size == DAY
            return int(a_day.max()) if a_day.max() > 1 and (a_day.nunique() == 1 or around_the_clock) else self.week
        if self.unit == "month":
            return len(self.open) if self.cycle > 1 else max(1, round(12 * len(self.days) / self.size))
        cycle = next((days * DAY for days in (1, 7, 365.25) if days * DAY >= 2 * self.size), self.size)
        return 1 if self.unit == "number" else max(1, round(cycle / self.size))

    def steps(self, times: "pd.Series", again: "pd.Series[bool] | None" = None) -> NDArray[np.int64]:
        """A time that is closed counts as the next step. `again` is as for `in_zone`."""
        cycles, ticks = np.divmod(np.rint(self._ticks(times, again)).astype(np.int64), self.cycle)
        return np.asarray(cycles * len(self.open) + np.searchsorted(self.open, ticks))

    def times(self, steps: NDArray[np.int64]) -> "pd.Series":
        cycles, places = np.divmod(steps, len(self.open))
        units = self.origin + self.size * (cycles * self.cycle + np.take(self.open, places))
        if self.unit == "number":
            return pd.Series(units.round(9))
        if self.unit == "second":
            times = pd.Series(np.rint(units * 1e6).astype("M8[us]").astype("M8[ns]"))
            return times.dt.tz_localize("UTC").dt.tz_convert(self.zone) if self.zone else times
        months, places = np.divmod(units.astype(int), len(self.days))
        days = self._days_of(months.astype("M8[M]"))[np.arange(len(steps)), places]
        return pd.Series(days.astype("M8[ns]")) + pd.Timedelta(seconds=self.time_of_day)

    def is_closed(self, times: "pd.Series") -> NDArray[np.bool_]:
        return np.isin(np.rint(self._ticks(times)) % self.cycle, self.open, invert=True)

    def fit(self, times: "pd.Series") -> float:
        """The share of the times that are steps."""
        ticks = self._ticks(times)
        return float(((np.abs(ticks - np.rint(ticks)) < 0.05) & np.isin(np.rint(ticks) % self.cycle, self.open)).mean())

    def through(self, times: "pd.Series") -> "Calendar":
        """Moves the grid by less than half a tick, so that it passes through most of these times."""
        ticks = self._ticks(times)
        miss = np.quantile(ticks - np.rint(ticks), 0.5, method="nearest") if self.unit != "month" else 0
        return replace(self, origin=round(self.origin + float(miss) * self.size, 6 if self.unit == "second" else 9))

    def holidays(self, times: "pd.Series") -> tuple[str, ...]:
        """Finds the dates, such as 12-25, that were steps in several years and never had a row."""
        if self.unit != "second" or self.size > DAY:
            return ()
        days = pd.date_range(times.min().normalize(), times.max())
        days = days[days.dayofweek.isin(times.dt.dayofweek)]
        seen = pd.Series(days.isin(times.dt.normalize())).groupby(days.strftime("%m-%d").to_numpy())
        chances, rows = seen.size(), seen.sum()
        misses = 1 - rows.sum() / chances[(rows > 0) | (chances == 1)].sum()
        return tuple(chances.index[(rows == 0) & (chances > 1) & unlikely(chances, 0, misses, len(chances))])

    def _ticks(self, times: "pd.Series", again: "pd.Series[bool] | None" = None) -> NDArray[np.float64]:
        if self.unit == "month":
            days = times.to_numpy("M8[D]")
            months, codes = np.unique(days.astype("M8[M]"), return_inverse=True)
            nearest = np.abs(self._days_of(months)[codes] - days[:, None]).argmin(axis=1)
            units = months.astype(int)[codes] * len(self.days) + nearest
        elif self.unit == "second":
            units = in_zone(times, self.zone, again).to_numpy("M8[us]").astype(np.int64) / 1e6
        else:
            units = times.to_numpy(float)
        return np.asarray((units - self.origin) / self.size)

    def _days_of(self, months: NDArray[np.datetime64]) -> NDArray[np.datetime64]:
        return np.sort(np.column_stack([day.within(months) for day in self.days]))

    def _spaced(self, times: "pd.Series") -> "Calendar":
        """Makes a tick of the commonest distance between neighbours."""
        units = np.unique(self._ticks(times))
        distances = pd.Series(np.diff(units)).round(6 if self.unit == "second" else 9)
        size = float(distances.mode().iloc[0]) if distances.any() else 1.0
        return replace(self, size=size or 1.0, origin=float(units[0])).through(times.tail(5))

    def _opened(self, times: "pd.Series") -> "Calendar":
        """Closes the hours, weekdays or months that never have a row, on a finer grid if the times need one."""
        if self.fit(times) > 0.95:
            return self._closing(times)
        units = replace(self, size=1, origin=0)._ticks(times)
        if finest := float(np.gcd.reduce(np.rint(np.diff(units)).astype(np.int64))):
            finer = replace(self, size=finest, origin=float(units[0]))._closing(times)
            if finer.cycle > 1 and len(times) > 0.8 * finer.steps(times).max():
                return finer
        return self

    def _closing(self, times: "pd.Series") -> "Calendar":
        cycle = (12 * len(self.days) or WEEK) / self.size
        ticks = np.rint(self._ticks(times)).astype(np.int64)
        if cycle % 1 or not 1 < cycle < 20_000 or ticks[-1] > 10 * MOST_STEPS_A_ROW * len(ticks):
            return self
        grid = np.arange(max(ticks[-1] + 1, int(cycle)))
        seen, places = np.isin(grid, ticks), grid % int(cycle)
        ways = [(places, grid // cycle)]
        if self.unit == "second":
            days, seconds = np.divmod(self.origin + self.size * grid, DAY)
            ways = [(seconds, days), (days % 7, days), *ways]
        is_open, is_past = np.ones(len(grid), bool), grid <= ticks[-1]
        # What is missing at random is measured where a step is known to exist.
        is_usual = np.bincount(places, seen)[places] > ticks[-1] / cycle / 8
        misses = 1 - seen[is_past & is_usual].mean() if is_usual.any() else 1
        for kinds, occasions in ways:
            chances, rows, lately = (
                pd.Series(occasions).where(is_open & which).groupby(kinds).nunique()
                for which in (is_past, seen, seen & (grid > ticks[-1] - RECENT_WEEKS * cycle))
            )
            # One late opening does not make a habit.
            is_rare = (chances > 1) & (lately <= 1) & (rows <= (chances >= 12) + chances // 50)
            is_closed = is_rare & unlikely(chances, rows, misses, len(chances))
            is_open &= ~np.isin(kinds, chances.index[is_closed])
        kept = np.flatnonzero(is_open[: int(cycle)])
        # With one step left, the grid is merely too fine.
        closed = replace(self, cycle=int(cycle), open=tuple(kept.tolist()))
        return closed if 1 < len(kept) < cycle and closed.fit(times) > 0.95 else self


def unlikely(chances: Any, rows: Any, misses: Any, tries: int) -> Any:
    """Whether so few rows in so many chances are no accident, if `misses` of all are missing and `tries` are judged."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(tries) + rows * np.log(chances) + (chances - rows) * np.log(misses) < np.log(BY_CHANCE)


def in_zone(times: "pd.Series", zone: str | None, again: "pd.Series[bool] | None" = None) -> "pd.Series":
    """When the clocks go back they show an hour twice. `again` marks the times that are meant as the second."""
    if not zone:
        return times
    is_first = np.ones(len(times), bool) if again is None else ~again.to_numpy()
    return pd.Series(times.dt.tz_localize(zone, ambiguous=is_first, nonexistent="shift_forward"))


def _month_days(times: "pd.Series") -> tuple[MonthDay, ...]:
    """Finds the one to three days of each month on which these ordered times fall, if that is how they go."""
    days = times.to_numpy("M8[D]")
    distances = pd.Series(np.diff(days).astype(int))
    usual = distances.mode().iloc[0]
    if distances.median() < 7 or not distances.all() or (usual < 360 and not (distances % usual).any()):
        return ()
    months = days.astype("M8[M]")
    count = int(np.median(np.unique(months, return_counts=True)[1]) + 0.5)
    if count > 3:
        return ()
    hits, left, found = np.array([day.within(months) == days for day in _MONTH_DAYS]), np.ones(len(days), bool), []
    for _ in range(count):
        best = (hits & left).sum(axis=1).argmax()
        found.append(_MONTH_DAYS[best])
        left &= ~hits[best]
    # A meter may be read on any day of its month. Weeks and fortnights with a slip or two are not months.
    is_loose = len(set(months)) == len(months) and distances.median() >= 28 and (distances == usual).mean() < 0.8
    return tuple(found) if left.mean() <= 0.15 or is_loose else ()
