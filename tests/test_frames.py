"""Tables from Python give the task that the same rows give in a file."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dsagent.frames import store_task
from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.reading import read_table
from dsagent.runtime.saved import FIRST_READING
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.spec import TaskSpec
from support import ScriptedModel, block, write_csv

TABLE = pd.DataFrame(
    {
        "size": np.sin(np.arange(30)).round(3),
        "zip": pd.Categorical(["10115", "80331", "20095"] * 10),
        "garden": [True, False] * 15,
        "y": np.cos(np.arange(30)).round(3),
    }
)
X = TABLE.drop(columns="y")


def load(data, **options):
    Path("task").mkdir()
    store_task(data, options, Path("task"))
    return load_task(Path("task"), TaskSpec(**options))


def from_file():
    TABLE.to_csv("table.csv", index=False, quoting=csv.QUOTE_ALL)
    return load_task(Path("table.csv"), TaskSpec(target="y", types={"zip": "category"}))


@pytest.mark.parametrize(
    ("data", "target"),
    [
        (TABLE, "y"),
        (TABLE, TABLE.y),
        (X, TABLE.y[::-1]),
        (pa.table(TABLE), "y"),
        (pl.from_pandas(TABLE), "y"),
        (pl.from_pandas(X), pl.from_pandas(TABLE.y)),
    ],
    ids=["pandas", "own series", "series in another order", "arrow", "polars", "polars series"],
)
def test_every_kind_of_table_gives_the_same_rows(data, target):
    rows, expected = load(data, target=target).train, from_file().train
    pd.testing.assert_frame_equal(rows.X, expected.X)
    pd.testing.assert_frame_equal(rows.y, expected.y)


def test_a_frame_keeps_the_digest_by_which_retained_cases_know_it():
    assert load(TABLE, target="y").digest == from_file().digest


@pytest.mark.parametrize(
    ("target", "words"),
    [(TABLE.y[:20], "one value a row"), (TABLE.y.set_axis(range(1, 31)), "index"), (TABLE.y * 2, "differs")],
)
def test_a_target_that_does_not_fit_is_refused(target, words):
    with pytest.raises(InputError, match=words):
        load(TABLE, target=target)


def test_columns_of_mixed_or_rare_types_become_text():
    columns = {"mixed": [1, "a"], "huge": [10**30, None], "bin": pd.cut([1, 3], [0, 2, 4]), 7: pd.array([1, None])}
    store_task(pd.DataFrame(columns, pd.period_range("2024-01", periods=2, freq="M")), {}, Path())
    table = read_table(Path("train.parquet"))
    assert table.cells.loc[1].to_dict() == {
        "time": "2024-01",
        "mixed": "1",
        "huge": str(10**30),
        "bin": "(0, 2]",
        "7": 1,
    }


@pytest.mark.parametrize("kind", ["float", "category"])
def test_a_released_model_gets_whole_floats_as_the_categories_that_it_learnt(run_with, table_path, kind):
    script = """
def fit(X, y, task):
    return {"1.0": 10.0, "2.0": 20.0}

def predict(model, X):
    return X["grade"].map(model).fillna(0)
"""
    table = pd.read_csv(table_path).assign(grade=lambda t: np.where(t.index % 2, "2.0", "1.0"))
    table["y"] = table.grade.astype(float) * 10 + table.a
    model = ScriptedModel(write=[block(script)])
    run = run_with(model, write_csv(Path("t.csv"), table), types={"grade": "category"}, trust="grade")
    description = json.loads((path := run.path / "model/model.json").read_text())
    for column in description["columns"]:
        column.update(FIRST_READING, categories=[])
    path.write_text(json.dumps(description))
    assert run.predict(table.head(2).assign(grade=pd.Series([1.0, 2.0], dtype=kind))).y.tolist() == [10, 20]
