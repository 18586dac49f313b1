"""The same rows are read as the same values, however they are saved."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dsagent.runtime.formats.reading import read_table
from dsagent.runtime.formats.spelling import TEXT
from dsagent.runtime.saved import FIRST_READING, upgrade
from dsagent.runtime.schema.column import Column
from dsagent.runtime.schema.conversion import read_features
from dsagent.runtime.schema.inference import infer_column
from support import linear_table, load, write_csv


def text(*cells):
    return pd.Series(cells, dtype=TEXT)


def learnt(cells, name="x", **options):
    return infer_column(name, text(*cells), ".", **options)


def later(column, cells):
    """Text goes through a CSV file, and other values through Parquet."""
    table = pd.DataFrame({"n": 1, column.name: cells})
    table.to_csv("rows", index=False) if table[column.name].dtype == object else table.to_parquet("rows")
    rows = read_table(Path("rows"), to_predict=True)
    return read_features(replace(rows, dialect=rows.dialect.for_others([])), [column], [])[column.name].tolist()


NUMBERS = [f"{n}.5" for n in range(30)]


@pytest.mark.parametrize(
    ("training", "cells", "values"),
    [
        (["85%", "7%"], ["50%", "7%"], [50, 7]),
        (["85%", "7%"], [0.5, 0.07, 1.0], [50, 7, 100]),
        (["85%", "7%"], [50, 7], [50, 7]),
        (["1.5%", "4%"], [0.025], [2.5]),
        (["1.5%", "4%"], [0.5], [0.5]),
        (["0.85", "0.07"], ["50%", "7.1%"], [0.5, 0.071]),
        (["85", "7"], ["50%"], [50]),
        (["0", "1"], ["TRUE", "false"], [1, 0]),
        (["0", "1"], [True, False], [1, 0]),
        ([*NUMBERS, ">100", "<0.01"], [">100", "<0.01", "≥ 5", "65+", "<=-2"], [100, 0.01, 5, 65, -2]),
        (NUMBERS, [">100"], [100]),
        (
            ["$1.2M", "Rs. 5", "(5 kr)"],
            ["$1.1M", "2€bn", "Rs. 5", "(5 kr)", "\u0661\u0662"],
            [1_100_000, 2e9, 5, -5, 12],
        ),
        (["1:30:16", "0:02:00"], ["1:30:16", "27:00:00", "1 days 00:00:01", "1h 30m"], [5416, 97200, 86401, 5400]),
        (["1:30:16", "0:02:00"], pd.to_timedelta(["90s", "2 days"]), [90, 172_800]),
        (["1:02:03", "59:30"], ["59:30", "PT1H"], [3570, 3600]),
        (["09:30", "17:05"], ["09:30:00", "5:05 PM"], [34_200, 61_500]),
    ],
)
def test_numbers(training, cells, values):
    assert later(learnt(training), cells) == values


def test_a_model_of_the_first_format_reads_as_it_was_trained_to():
    column = Column("x", "number", **FIRST_READING)
    assert later(column, ["50%", "0.5", "1", "2", ">100"])[:2] == [50, 0.5]
    assert column.convert(text(">100")).isna().all()
    with pd.ExcelWriter("rows.xlsx") as book:
        pd.DataFrame({"n": 1, "x": [0.5, 0.1]}).to_excel(book, index=False)
        book.sheets["Sheet1"].set_column(1, 1, None, book.book.add_format({"num_format": "0%"}))
    rows, notes = read_table(Path("rows.xlsx")), []
    assert read_features(rows, [column], notes).x.tolist() == [0.5, 0.1]
    assert "no stored scale" in notes[0]
    assert read_features(rows, [learnt(["85%", "7%"])], []).x.tolist() == [50, 10]
    dates = Column("x", "date", date_format="%m/%d/%y", **FIRST_READING)
    assert dates.convert(text("06/28/57")).dt.year[0] == 2057


@pytest.mark.parametrize(
    ("training", "cells", "values"),
    [
        (["London", "London", "london", "New York"], ["LONDON", "london", "new  york"], ["London"] * 2 + ["New York"]),
        (["True", "False"], [1, 0], ["True", "False"]),
        (["Y", "N"], [True, False], ["Y", "N"]),
        (["yes", "no", "yes", "TRUE"], ["1.0", "False", "TRUE"], ["yes", "no", "yes"]),
        (["1", "2", "X"], ["1.0", "x", "new"], ["1", "X", "new"]),
        (["1.0", "2.0", "X"], [1, 2], ["1.0", "2.0"]),
        (["02134", "94110"], [2134, 94110], ["02134", "94110"]),
        (["1.1", "1.10", "1.20"], ["1.10", "1.1", "1.2"], ["1.10", "1.1", "1.20"]),
        (["a", "A", "Aa", "AA", "aB3x", "Ab3X"], ["A", "a", "AA", "Ab3X", "ab3x"], ["A", "a", "AA", "Ab3X", "ab3x"]),
        (["M", "F"], ["0", "f"], ["0", "F"]),
    ],
)
def test_categories(training, cells, values):
    assert later(learnt(training), cells) == values


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", ["4006381333931", "4006381333948"] * 3, "category"),
        ("zip_code", ["94110", "10001"], "category"),
        ("app_version", ["2.1", "2.2"], "category"),
        ("version", ["10.1.12", "10.2.13"], "category"),
        ("x", ["<50", ">=50"], "category"),
        ("x", ["1", "2", "3", ">3"], "category"),
        ("x", ["5m", "7m"], "category"),
        ("x", ["2.5", "2.50", "3.75"], "number"),
        ("x", ["1700000000123", "1700000000456"] * 3, "number"),
        ("x", ["1700000000123456789", "1700000000456456789"] * 3, "number"),
        ("x", ["1000000000000000001", "1000000000000000002"] * 3, "category"),
        ("x", ["7", "76561198000000001", "76561198000000002"] * 3, "category"),
        ("x", ["1234567890123", "987654321012"], "number"),
        ("salary", ["45000", "45123"], "number"),
        ("x", [f"Mar-{day:02}" for day in range(1, 32)], "category"),
    ],
)
def test_codes_are_told_from_quantities(name, cells, kind):
    assert learnt(cells, name).type == kind


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("x", ["2012-Q2", "2012-Q3"], "2012-04-01"),
        ("x", ["Q4 2012", "Q1 2013"], "2012-10-01"),
        ("x", ["Q4-12", "Q1-13"], "2012-10-01"),
        ("quarter", ["20123", "20124"], "2012-07-01"),
        ("month", ["202410", "202411"], "2024-10-01"),
        ("x", ["2024-10", "2024-11"], "2024-10-01"),
        ("x", ["Mar-19", "Apr-19"], "2019-03-01"),
        ("x", ["March 2019", "April 2019"], "2019-03-01"),
        ("x", ["03/2019", "04/2019"], "2019-03-01"),
        ("x", ["2019/03", "2019/04"], "2019-03-01"),
        ("Monat", ["03.2019", "04.2019"], "2019-03-01"),
        ("x", ["2024-W05", "2024-W06"], "2024-01-29"),
        ("week", ["202405", "202452"], "2024-01-29"),
        ("order_date", ["20240131", "20240201"], "2024-01-31"),
        ("day", ["45356", "45357"], "2024-03-05"),
        ("x", ["06/28/57", "11/06/86", "12/15/98"], "1957-06-28"),
        ("born", ["06/28/31", "11/06/33"], "1931-06-28"),
        ("x", ["01/02/2019", "01/03/2019", "01/04/2020"], "2019-02-01"),
        ("x", ["01/02/2019", "01/03/2019", "01/04/2019"], "2019-02-01"),
        ("x", ["3/25/2024", "12/1/2024"], "2024-03-25"),
        ("x", ["2024-03-30T00:00:00+01:00", "2024-04-01T00:00:00+02:00"], "2024-03-30"),
        ("x", ["2024-03-30T10:00:00.250Z"], "2024-03-30 10:00:00.250"),
    ],
)
def test_dates_are_read_and_written_back(name, cells, first):
    column = learnt(cells, name)
    dates = column.convert(text(*cells))
    assert dates[0] == pd.Timestamp(first)
    assert column.spell(dates).tolist() == cells
    assert later(column, dates) == dates.tolist()


def test_dates_in_other_forms_than_the_training_files():
    column = learnt(["1957-06-28", "1998-12-15"])
    assert later(column, ["06/28/57"]) == later(column, [20_999]) == [pd.Timestamp("1957-06-28")]
    berlin = infer_column("x", pd.Series(pd.date_range("2024-03-30", periods=3, tz="Europe/Berlin")), ".")
    for cells in (["2024-07-01"], ["2024-06-30T22:00:00Z"], pd.to_datetime(["2024-06-30 22:00"], utc=True)):
        assert later(berlin, cells) == [pd.Timestamp("2024-07-01")]


@pytest.mark.parametrize(
    "cells", [["9999-12-31", "2020-03-02"], ["31.12.9999", "02.03.2020"], ["12/31/9999 23:59", "03/20/2020 10:00"]]
)
def test_a_date_that_means_no_end_comes_after_all_others(cells):
    no_end, other = later(learnt(cells), cells)
    assert (no_end.year, other.year) == (2150, 2020)


def test_a_day_that_does_not_exist_is_missing():
    assert learnt(["25/02/2023"]).convert(text("30/02/2023", "02/03/2023")).isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "values", "problem"),
    [
        ("y", ["0110", "0730", "1040"], "classification"),
        ("y", [205, 450, 310, 120], "classification"),
        ("status_code", [1, 2, 3], "classification"),
        ("y", ["1.1", "1.10", "1.2"], "classification"),
        ("y", [1, 2, 3, 4, 5], "regression"),
        ("y", [100, 250, 500], "regression"),
        ("y", [199, 349, 429], "regression"),
        ("y", [2019, 2020, 2023], "regression"),
        ("price", [205, 450, 310], "regression"),
        ("y", ["1:30:16", "0:20:00", "2:00:01"], "regression"),
    ],
)
def test_a_target_of_codes_has_classes(tmp_path, name, values, problem):
    task = load(tmp_path, linear_table().drop(columns="y").assign(**{name: np.resize(values, 120)}), target=name)
    assert (task.spec.problem, task.train.y[name].nunique()) == (problem, len(values))


def test_labels_and_keys_in_other_spellings(tmp_path):
    table = linear_table().assign(y=["Yes", "No", "Yes", "No", "yes", "NO"] * 20, c=["Leeds", "YORK", "7.0"] * 40)
    side = write_csv(tmp_path / "side.csv", pd.DataFrame({"c": ["leeds", "York", "007"], "size": [1, 2, 3]}))
    task = load(tmp_path, table, table.assign(y=[1, 0] * 60, a=table.a + 1), join=f"{side}:c", trust="duplicates")
    assert task.train.y.y.tolist() == task.test.y.y.tolist() == ["Yes", "No"] * 60
    assert task.train.X["size"].tolist() == [1, 2, 3] * 40
    assert any("Converted spellings such as 'yes' to 'Yes'" in note for note in task.notes)


def test_a_long_column_is_typed_by_a_sample_and_read_whole():
    cells = text(*(f"{n}.25" for n in range(50_000)), "$1,000", "n/a", "oops")
    values = infer_column("x", cells, ".").convert(cells)
    assert (values.count(), values[49_999], values[50_000]) == (50_001, 49_999.25, 1000)


def test_a_model_of_the_first_format_gets_the_fields_that_it_lacks(tmp_path):
    names = ["count", "topic_distinct", "minutes_mean", "minutes_max", "day_max"]
    pd.DataFrame({f"calls_{name}": ["2024-03-20"] for name in names}).to_parquet(tmp_path / "join.parquet")
    join = {"table": "join.parquet", "keys": [], "unmatched": {"calls_count": "0"}}
    columns = [{"name": "x", "type": "category", "truths": ["TRUE", "FALSE"]}]
    stored = {"format": 1, "members": [], "spec": {"join": ["calls.csv:id"]}, "joins": [join], "columns": columns}
    description = upgrade(stored | {"forecast": None}, tmp_path)
    column, sources = Column(**description["columns"][0]), description["joins"][0]["sources"]
    assert (column.percent, column.open_ended, later(column, [True])) == (None, False, ["TRUE"])
    assert [(s["name"], s["type"]) for s in sources] == [("topic", "category"), ("minutes", "number"), ("day", "date")]
