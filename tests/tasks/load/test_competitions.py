"""Side tables and sample submissions."""

import numpy as np
import pandas as pd
import pytest

from dsagent.orchestration.finish.finisher import submission_table
from dsagent.runtime.errors import InputError
from support import linear_table, load, write_csv

MAIN = linear_table(30).assign(key=np.resize([1, 2, 3], 30))


def test_many_rows_a_key_are_summed_up_alike_for_training_and_test(tmp_path):
    side = {"key": ["1.0", "1", "2"], "sum": ["1,5", "2,5", "7"], "way": ["p", "q", "p"], "y": 0, "secret": 1}
    pd.DataFrame(side).assign(on=["2024-01-31", "2024-03-01", "2024-02-01"]).to_csv(
        tmp_path / "buys.csv", sep=";", index=False
    )
    task = load(tmp_path, MAIN, MAIN[::-1], join="buys.csv:key", drop="secret")
    joined = task.train.X.filter(like="buys_")
    assert joined.iloc[0].to_dict() == {
        "buys_count": 2,
        "buys_way_distinct": 2,
        "buys_way_p_count": 1,
        "buys_way_q_count": 1,
        "buys_sum_mean": 2,
        "buys_sum_min": 1.5,
        "buys_sum_max": 2.5,
        "buys_sum_sum": 4,
        "buys_on_min": pd.Timestamp("2024-01-31"),
        "buys_on_max": pd.Timestamp("2024-03-01"),
    }
    assert (joined.buys_count[2], np.isnan(joined.buys_sum_mean[2])) == (0, True)
    assert task.test.X[::-1].reset_index(drop=True).equals(task.train.X)
    assert "d.csv: 10 of 30 row(s) have no match in buys.csv." in task.notes


def test_a_lookup_on_two_keys_keeps_the_rows_and_renames_a_clash(tmp_path):
    write_csv(tmp_path / "side.csv", pd.DataFrame({"k": [1, 1, 2], "c": ["u", "v", "u"], "a": [10, 20, 30]}))
    X = load(tmp_path, MAIN, join="side.csv:key=k,c").train.X
    expected = [{(1, "u"): 10, (1, "v"): 20, (2, "u"): 30}.get(pair, 0) for pair in zip(MAIN.key, MAIN.c, strict=True)]
    assert (X.side_a.fillna(0).tolist(), X.a.tolist()) == (expected, MAIN.a.tolist())


@pytest.mark.parametrize(
    ("join", "words"),
    [
        ("side.csv", "FILE:KEY"),
        ("other.csv:key", "other.csv does not exist"),
        ("side.csv:a", "side.csv has no column 'a'"),
        ("side.csv:key", "look like '1' and 'K1'"),
        ("side.csv:y=key", "on the target"),
    ],
)
def test_a_join_that_cannot_work_is_refused(tmp_path, join, words):
    write_csv(tmp_path / "side.csv", pd.DataFrame({"key": ["K1", "K2"], "size": [1, 2]}))
    with pytest.raises(InputError, match=words):
        load(tmp_path, MAIN, join=join)


@pytest.mark.parametrize(
    ("classes", "sample", "metric", "expected"),
    [
        ([0, 1], {"y": [0, 1]}, "accuracy", {"y": ["0", "1"]}),
        ([0, 1], {"y": [0.5, 0.5]}, "roc_auc", {"y": [0.1, 0.8]}),
        ([0, 1], {"Predicted": [0, 0]}, "roc_auc", {"Predicted": [0.1, 0.8]}),
        (["False", "True"], {"y": ["False", "False"]}, "accuracy", {"y": ["False", "True"]}),
        ([1, 2], {"Class_2": [1, 1], "Class_1": [0, 0]}, "log_loss", {"Class_2": [0.1, 0.8], "Class_1": [0.9, 0.2]}),
    ],
)
def test_the_submission_follows_the_sample(tmp_path, classes, sample, metric, expected):
    table = linear_table(30).assign(y=classes * 15, no=range(30))
    path = write_csv(tmp_path / "sample.csv", pd.DataFrame({"no": [1, 0]} | sample))
    task = load(tmp_path, table, table[:2].drop(columns="y"), target=(), sample_submission=path)
    predictions = pd.DataFrame([[0.2, 0.8], [0.9, 0.1]], columns=task.train.classes)
    assert (task.metric.name, submission_table(task, predictions).to_dict("list")) == (
        metric,
        {"no": ["1", "0"]} | expected,
    )


def test_a_sample_for_another_task_is_refused(tmp_path):
    path = write_csv(tmp_path / "sample.csv", pd.DataFrame({"id": [1], "p": [0], "q": [0]}))
    with pytest.raises(InputError, match=r"'p' of sample\.csv is not a key, a target or a class"):
        load(tmp_path, MAIN, MAIN, sample_submission=path)
