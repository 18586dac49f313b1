"""Makes the rows that a forecast is asked for, from past rows that have one for each series and time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError, counted, listed
from ..formats.dialect import loosely
from ..formats.reading import Table
from .calendars import RECENT_WEEKS, Calendar, in_zone, unlikely
from .column import Column
from .rows import Rows
from .timeline import SERIES, STEP, Forecast, as_text


def with_steps(rows: Rows, forecast: Forecast) -> Rows:
    return replace(rows, X=forecast.marked(rows.X))


def places(X: pd.DataFrame, time: Column, keys: tuple[str, ...]) -> pd.DataFrame:
    """Gives each row's series and time. The hour that a zone's clocks show twice is two times."""
    table = X[[*keys, time.name]]
    return table.assign(**{time.name: in_zone(X[time.name], time.zone, table.duplicated())}) if time.zone else table


def repeats(rows: Rows, time: Column) -> "pd.Series[bool]":
    """Marks the rows that say just what an earlier row does."""
    table = pd.concat([rows.X, rows.y], axis=1, ignore_index=True)
    if time.zone:
        table["time"] = in_zone(rows.X[time.name], time.zone, table.duplicated())
    # Whole rows are slow to compare, and few share their time and their target.
    alike = rows.y.assign(**{STEP: rows.X[time.name]}).duplicated(keep=False)
    return table[alike].duplicated().reindex(table.index, fill_value=False) if alike.any() else alike


def without_doubles(rows: Rows, table: Table, time: Column, keys: tuple[str, ...], notes: list[str]) -> Rows:
    """`rows` are all those of the table. Only the user can say whether two rows that differ add up or one is wrong."""
    is_placed = rows.X[[*keys, time.name]].notna().all(axis=1) & rows.y.notna().all(axis=1)
    is_repeat, lines = repeats(rows, time) & is_placed, table.cells.index
    found = places(rows.X[is_placed & ~is_repeat], time, keys)
    if (twice := found.duplicated()).any():
        same = (found == found[twice].iloc[0]).all(axis=1)
        first, second = lines[found.index[same]][:2]
        when = time.spell(found[time.name][same]).iloc[0]
        more = f" The same goes for {counted(others, 'more row')}." if (others := int(twice.sum()) - 1) else ""
        raise InputError(
            f"{table.path}, lines {first} and {second}: these rows differ, but share their time ({when}) and series."
            f"{more} A forecast needs one row for each. Keep one, sum them up, or add a --series-column that tells "
            "them apart. To predict each row from its own columns instead, pass --modality tabular."
        )
    if is_repeat.any():
        notes.append(
            f"{table.path.name}: left out {counted(int(is_repeat.sum()), 'row')} that only repeated an earlier one, "
            f"since a forecast needs one row for each time and series. The first is on line {lines[is_repeat][0]}."
        )
    return rows.take(np.flatnonzero(~is_repeat))


def without_strays(rows: Rows, calendar: Calendar, time: Column, notes: list[str]) -> Rows:
    """A row at a time that is otherwise closed has no step of its own."""
    times = rows.X[time.name].dropna()
    if not len(strays := times[calendar.is_closed(times)]):
        return rows
    notes.append(
        f"Left out {counted(len(strays), 'row')} at a time that hardly ever has one, such as "
        f"{time.spell(strays[:1]).iloc[0]}. Such times are taken to be closed, and are not forecast."
    )
    return rows.take(rows.X.index.difference(strays.index).to_numpy())


def fill_fixed(test: Rows, train: Rows, forecast: Forecast) -> Rows:
    """What never changes within a series need not be repeated in the test file."""
    fixed = [name for name in train.X.columns if test.X[name].isna().all() and name not in forecast.withheld]
    latest = train.X.drop_duplicates(SERIES, keep="last").set_index(SERIES)
    return replace(test, X=test.X.assign(**{name: test.X[SERIES].map(latest[name]) for name in fixed}))


def note_closed_times(X: pd.DataFrame, forecast: Forecast, notes: list[str]) -> None:
    times = X[forecast.time_column]
    if len(closed := times[forecast.calendar.is_closed(times)]):
        notes.append(
            f"The training rows have no times like {forecast.time.spell(closed[:1]).iloc[0]}, which is true of "
            f"{counted(len(closed), 'row')} to forecast. Each is forecast as the next step that they do have. "
            "Leave such rows out if nothing happens then."
        )


def days_off(past: pd.DataFrame, week: int) -> dict[str, list[int]]:
    """Finds when in the week a series has lately had no rows, or just one, though the calendar has a step there."""
    if not week:
        return {}
    steps = past[STEP].groupby(past[SERIES])
    weeks = ((steps.max() - steps.min() + 1) // week).clip(upper=RECENT_WEEKS)
    recent = past[past[STEP] > past[SERIES].map(steps.max() - weeks * week)]
    seen = recent.groupby([SERIES, recent[STEP] % week]).size().unstack(fill_value=0)
    seen = seen.reindex(columns=range(week), fill_value=0)
    counts, chances = seen.to_numpy(), weeks[seen.index].to_numpy()[:, None]
    is_rare = (counts <= chances / 6) & (chances > 2)
    usual = np.where(is_rare, 0, counts).sum(axis=1) / np.maximum(1, (~is_rare * chances).sum(axis=1))
    is_off = is_rare & unlikely(chances, counts, 1 - usual[:, None], week)
    return {name: np.flatnonzero(row).tolist() for name, row in zip(seen.index, is_off, strict=True) if row.any()}


def running(past: pd.DataFrame, forecast: Forecast) -> pd.DataFrame:
    """Gives the last row of each series that has not ended."""
    latest = latest_rows(past)
    off = latest[SERIES].map(lambda name: len(forecast.days_off.get(name, ())))
    is_recent: pd.Series[bool] = latest[STEP] + off > latest[STEP].max() - max(forecast.horizon, 3)
    return latest[is_recent].sort_values(SERIES)


def note_left_out(past: pd.DataFrame, forecast: Forecast, notes: list[str], horizon: int | None = None) -> None:
    """Says what `next_rows` leaves out."""
    if ended := sorted(set(past[SERIES]) - set(running(past, forecast)[SERIES])):
        notes.append(
            f"These series ended before the others, so they are left out of the forecast: {listed(ended, 10)}. "
            "To forecast one, give its coming rows in a file."
        )
    X = _coming(past, forecast, horizon)
    if len(off := X[_is_off(X, forecast)]):
        when = f"at a time that is usually closed, such as {' '.join(_names(off[:1], forecast).iloc[0])}"
        if len(off) < len(X):
            notes.append(f"The forecast leaves out {counted(len(off), 'row')} {when}.")
        else:
            notes.append(f"Every coming step is {when}. The forecast says what would happen if it were open.")


def next_rows(train: Rows, forecast: Forecast, horizon: int | None = None) -> Rows:
    """Makes the coming steps of each series that is still running, for a user who gave no test file."""
    time, past = forecast.time_column, train.X
    X = _coming(past, forecast, horizon)
    X = X if (is_off := _is_off(X, forecast)).all() else X[~is_off].reset_index(drop=True)
    keys = _names(X, forecast)
    if forecast.calendar.zone:
        X[time] = X[time].dt.tz_localize(None)
    return Rows(keys, X[past.columns], pd.DataFrame(np.nan, index=X.index, columns=train.y.columns))


def named(rows: Rows, forecast: Forecast) -> Rows:
    """Adds the series and the time to rows that only an id names."""
    if len(rows.keys.columns) > 1 or loosely(rows.keys.columns[0]) == loosely(forecast.time_column):
        return rows
    X = rows.X.assign(**places(rows.X, forecast.time, forecast.series_columns))
    return replace(rows, keys=rows.keys.join(_names(X, forecast).drop(columns=rows.keys.columns, errors="ignore")))


def latest_rows(past: pd.DataFrame) -> pd.DataFrame:
    """Keeps the last row of each series, which is all of the past that later rows need."""
    return past.sort_values(STEP, kind="stable").drop_duplicates(SERIES, keep="last").reset_index(drop=True)


def _coming(past: pd.DataFrame, forecast: Forecast, horizon: int | None) -> pd.DataFrame:
    steps = past[STEP].max() + forecast.gap + 1 + np.arange(horizon or forecast.horizon)
    times = pd.DataFrame({forecast.time_column: forecast.calendar.times(steps), STEP: steps})
    return running(past, forecast).drop(columns=times.columns).merge(times, how="cross")


def _is_off(X: pd.DataFrame, forecast: Forecast) -> "pd.Series[bool]":
    off = {(name, step) for name, steps in forecast.days_off.items() for step in steps}
    is_off = pd.Series(list(zip(X[SERIES], X[STEP] % (forecast.calendar.week or 1), strict=True))).isin(off)
    if forecast.holidays:
        is_off |= X[forecast.time_column].dt.strftime("%m-%d").isin(forecast.holidays)
    return is_off


def _names(X: pd.DataFrame, forecast: Forecast) -> pd.DataFrame:
    names = {name: as_text(X[name]) for name in forecast.series_columns}
    return pd.DataFrame(names | {forecast.time_column: forecast.time.spell(X[forecast.time_column])})
