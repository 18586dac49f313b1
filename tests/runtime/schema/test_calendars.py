"""Which steps exist, and which rows a forecast is made for."""

import json

import numpy as np
import pandas as pd
import pytest

from dsagent.runtime.errors import InputError
from dsagent.runtime.schema.calendars import Calendar
from dsagent.runtime.schema.future import latest_rows, named
from dsagent.runtime.schema.intake import Intake
from dsagent.runtime.schema.timeline import Forecast, upgrade_calendar
from support import load, write_csv


def every(frequency, count=200, start="2021-01-04", **options):
    return pd.Series(pd.date_range(start, periods=count, freq=frequency, **options))


def only(times, keep):
    return times[keep(times.dt)].reset_index(drop=True)


DAYS, HOURS, MONTHS = every("D"), every("h", 2000), every("MS", 60)
PATTERNS = {
    "half hours": (every("30min"), "30 minutes", 48),
    "hours": (HOURS, "hour", 24),
    "days": (DAYS, "day", 7),
    "every other day": (every("2D"), "2 days", 4),
    "working days": (every("B", start="2021-01-06"), "weekday", 5),
    "closed on Sundays": (only(DAYS, lambda t: t.dayofweek < 6), "open day", 6),
    "Sunday to Thursday": (only(DAYS, lambda t: ~t.dayofweek.isin([4, 5])), "open day", 5),
    "three days a week": (only(DAYS, lambda t: t.dayofweek.isin([0, 2, 4])), "open day", 3),
    "Mondays and Thursdays": (only(DAYS, lambda t: t.dayofweek.isin([0, 3])), "open day", 2),
    "weekends": (only(DAYS, lambda t: t.dayofweek > 4), "open day", 2),
    "opening hours": (only(HOURS, lambda t: t.hour.between(9, 17)), "hour", 9),
    "ten days of opening hours": (only(HOURS[:240], lambda t: t.hour.between(9, 17)), "hour", 9),
    "office hours": (every("bh", 400), "hour", 8),
    "a lunch break": (only(HOURS, lambda t: t.hour.isin([9, 10, 11, 14, 15]) & (t.dayofweek > 0)), "hour", 5),
    "short Saturdays": (only(HOURS, lambda t: t.hour.between(9, np.where(t.dayofweek == 5, 12, 17))), "hour", 58),
    "nights": (only(HOURS, lambda t: ~t.hour.between(4, 19)), "hour", 8),
    "three meals": (only(HOURS, lambda t: t.hour.isin([7, 12, 19])), "hour", 3),
    "weeks": (every("W"), "week", 52),
    "fortnights": (every("2W"), "2 weeks", 26),
    "four weeks": (every("4W", 60), "4 weeks", 13),
    "month starts": (MONTHS, "month", 12),
    "month ends": (every("ME", 60), "month", 12),
    "the 28th, last in February": (MONTHS[:37] + pd.Timedelta(days=27, hours=6), "month", 12),
    "the 30th": (MONTHS.map(lambda month: month + pd.DateOffset(day=30)), "month", 12),
    "first Mondays": (every("WOM-1MON", 60), "month", 12),
    "last Fridays": (every(pd.offsets.LastWeekOfMonth(weekday=4), 60), "month", 12),
    "first working days": (every("BMS", 60), "month", 12),
    "last working days": (every("BME", 60), "month", 12),
    "paydays": ((MONTHS + pd.Timedelta(days=24)).map(pd.offsets.BDay().rollback), "month", 12),
    "the 1st and 15th": (every("SMS", 80), "half month", 24),
    "the 15th and the end": (every("SME", 80), "half month", 24),
    "first and third Tuesdays": (
        only(every("W-TUE"), lambda t: ((t.day - 1) // 7).isin([0, 2])),
        "half month",
        24,
    ),
    "ten days": (only(every("D", 900), lambda t: t.day.isin([1, 11, 21])), "third of a month", 36),
    "summer months": (only(every("MS", 120), lambda t: t.month.between(5, 9)), "month", 5),
    "quarter ends": (every("QE", 48), "3 months", 4),
    "last working days of quarters": (every("BQE", 48), "3 months", 4),
    "years": (every("YS", 40), "12 months", 1),
    "numbers": (pd.Series(np.arange(1950.0, 2020, 0.5)), "0.5 units", 1),
}


@pytest.mark.parametrize("missing", [[], [3, 4, 17]])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_steps_and_the_season_are_learnt(pattern, missing):
    times, name, season = PATTERNS[pattern]
    calendar = Calendar.of(times[:-12].drop(missing))
    assert (calendar.name, calendar.season) == (name, season)
    assert list(calendar.steps(times)) == list(range(len(times)))
    assert list(calendar.times(np.arange(len(times)))) == list(times)


@pytest.mark.parametrize(("times", "share"), [(DAYS[:40], 0.7), (HOURS[:400], 0.8), (MONTHS[:30], 0.8)])
def test_rows_that_are_missing_at_random_close_nothing(times, share):
    assert sum(Calendar.of(times.sample(frac=share, random_state=seed)).cycle > 1 for seed in range(30)) <= 1


def test_a_last_week_that_slipped_does_not_move_those_after_it():
    weeks = every("W-MON", 30)
    calendar = Calendar.of(weeks.mask(weeks.index == 29, weeks + pd.Timedelta(days=1)))
    assert calendar.times(np.array([30]))[0] == weeks[29] + pd.Timedelta(weeks=1)


def series(times, **more):
    return pd.DataFrame({"when": times, "y": np.arange(len(times)) % 7 + 10.5, **more})


def intake(task):
    forecast = Forecast.restored(json.loads(json.dumps(task.modality.forecast.stored())), task.columns)
    return Intake(task.spec, task.columns, forecast=forecast, latest=latest_rows(task.train.X))


def berlin(frequency, count, start):
    return every(frequency, count, start, tz="Europe/Berlin")


@pytest.mark.parametrize(
    "written",
    [
        berlin("D", 185, "2023-10-01").astype(str),
        berlin("D", 304, "2024-01-01").map(pd.Timestamp.isoformat),
        berlin("h", 24 * 220, "2024-03-21 05:00").astype(str),
        berlin("h", 400, "2024-10-20").astype(str),
        only(berlin("h", 2400, "2024-01-01"), lambda t: t.hour.between(9, 17)).astype(str),
        only(berlin("h", 2400, "2024-01-01"), lambda t: t.hour % 6 == 0).astype(str),
        every("6h", 400, "2024-01-01", tz="UTC").dt.tz_convert("Europe/Berlin").astype(str),
        berlin("MS", 40, "2021-01-01").astype(str),
        MONTHS[:50].dt.strftime("%Y%m"),
        MONTHS.dt.strftime("%b-%y"),
        DAYS.dt.strftime("%d/%m/%Y"),
        every("QS", 50).dt.to_period("Q").dt.strftime("%Y-Q%q"),
        every("QS", 50).dt.to_period("Q").dt.strftime("%Y%q"),
        pd.Series(range(1950, 2020)).astype(str),
    ],
    ids=lambda written: written.iloc[-1],
)
def test_coming_times_are_written_as_the_user_would_write_them(tmp_path, written):
    task = load(tmp_path, series(written[:-6]), horizon=6, time_column="when")
    coming = intake(task).coming(None, [])
    assert list(coming.keys.when) == list(written[-6:])
    assert [*task.train.X._step, *coming.X._step] == list(range(len(written)))
    (given,) = intake(task).batches(write_csv(tmp_path / "coming.csv", coming.keys), [])
    assert given.X.equals(coming.X)


def weekdays(rows, shop):
    return list(rows.X.when[rows.X.shop == shop].dt.dayofweek)


def test_each_series_has_its_own_days_off(tmp_path):
    days = DAYS[:140]
    opened_once, opened_lately = (days[(days.dt.dayofweek < 6) | days.index.isin(n)] for n in ([111], [125, 132, 139]))
    shops = {"a": days, "b": days[days.dt.dayofweek > 0], "c": opened_once, "d": opened_lately}
    task = load(tmp_path, pd.concat([series(times, shop=shop) for shop, times in shops.items()]), horizon=7)
    coming = intake(task).coming(None, [])
    assert [weekdays(coming, shop) for shop in shops] == [[*range(7)], [*range(1, 7)], [*range(6)], [*range(7)]]


@pytest.mark.parametrize(
    ("pattern", "stray"),
    [
        ("closed on Sundays", "2021-01-03"),
        ("three days a week", "2021-03-02"),
        ("weekends", "2021-05-03"),
        ("opening hours", "2021-01-20 22:00"),
    ],
)
def test_one_opening_out_of_hours_is_left_out(tmp_path, pattern, stray):
    times, _, season = PATTERNS[pattern]
    task = load(tmp_path, series([*times[:-4], pd.Timestamp(stray)]), horizon=4)
    assert (task.spec.season, list(intake(task).coming(None, []).X.when)) == (season, list(times[-4:]))
    assert f"such as {stray}" in " ".join(task.notes)


def test_a_date_that_never_had_a_row_is_not_forecast(tmp_path):
    days = only(every("D", 1087, "2021-01-01"), lambda t: ~t.strftime("%m-%d").isin(["12-25", "05-01"]))
    task = load(tmp_path, series(days), horizon=4)
    assert (task.spec.season, list(intake(task).coming(None, []).X.when.dt.day)) == (7, [24, 26, 27])
    assert "such as 2023-12-25" in " ".join(task.notes)


def test_a_closed_day_that_is_asked_for_gets_a_note(tmp_path):
    past, notes = series(only(DAYS[:70], lambda t: t.dayofweek < 6)), []
    task = load(tmp_path, past, pd.DataFrame({"when": DAYS[69:75]}))
    list(intake(task).batches(write_csv(tmp_path / "later.csv", pd.DataFrame({"when": DAYS[69:71]})), notes))
    assert all("no times like 2021-03-14" in " ".join(said) for said in (task.notes, notes))


def test_a_series_that_ended_early_is_named(tmp_path):
    task, notes = load(tmp_path, pd.concat([series(DAYS, shop="a"), series(DAYS[:-10], shop="c")])), []
    assert set(intake(task).coming(None, notes).keys.shop) == {"a"}
    assert all("left out of the forecast: 'c'" in " ".join(said) for said in (task.notes, notes))


PANEL = pd.concat([series(DAYS[:60], shop=shop) for shop in "ab"], ignore_index=True)


@pytest.mark.parametrize("spec", [{}, {"horizon": 3}, {"series_column": "shop", "time_column": "when"}])
@pytest.mark.parametrize("copies", [1, 30])
def test_rows_that_only_repeat_others_are_left_out(tmp_path, spec, copies):
    task = load(tmp_path, pd.concat([PANEL, PANEL[:copies]]), **spec)
    assert (task.spec.series_column, len(task.train)) == (("shop",), 120)
    assert "line 122" in " ".join(task.notes)


@pytest.mark.parametrize("spec", [{}, {"horizon": 3}, {"series_column": "shop", "time_column": "when"}])
def test_doubled_rows_that_differ_are_named(tmp_path, spec):
    with pytest.raises(InputError, match=r"lines 7 and 122: these rows differ, but share their time \(2021-01-09\)"):
        load(tmp_path, pd.concat([PANEL, PANEL[5:6].assign(y=3)]), **spec)


def test_a_column_in_which_doubled_rows_differ_is_not_taken_for_the_series(tmp_path):
    table = series(DAYS, promo=np.resize([0, 0, 1], 200))
    with pytest.raises(InputError, match="lines 2 and 202"):
        load(tmp_path, pd.concat([table, table[:1].assign(promo=1)]), horizon=3)


def test_rows_with_an_id_also_name_their_series_and_time(tmp_path):
    table = PANEL.assign(id=range(120))
    future = table[table.when == table.when.max()].drop(columns="y")
    task = load(tmp_path, table.drop(future.index), future, id_column="id")
    (later,) = intake(task).batches(write_csv(tmp_path / "later.csv", future), [])
    expected = {"id": ["59", "119"], "shop": ["a", "b"], "when": ["2021-03-04"] * 2}
    assert later.keys.to_dict("list") == named(task.test, task.modality.forecast).keys.to_dict("list") == expected


@pytest.mark.parametrize(
    ("unit", "size", "origin", "last", "step", "following"),
    [
        ("weekday", 1, 14_090, "2024-01-12 16:00", 6, "2024-01-15 16:00"),
        ("month", 3, 2020 * 12 + 3, "2021-06-30", 5, "2021-09-30"),
        ("month", 1, 2020 * 12 + 1, "2020-05-15", 4, "2020-06-15"),
        ("second", 604_800, 1_704_067_200, "2024-01-16", 2, "2024-01-23"),
    ],
)
def test_a_calendar_of_format_1_counts_and_goes_on_as_it_did(unit, size, origin, last, step, following):
    latest = pd.Series([pd.Timestamp(last)])
    calendar = Calendar(**upgrade_calendar({"unit": unit, "size": size, "origin": origin}, latest))
    assert (calendar.steps(latest)[0], calendar.times(np.array([step + 1]))[0]) == (step, pd.Timestamp(following))
