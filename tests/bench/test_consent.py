"""An experiment's task folders may come from elsewhere."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

from support import linear_table, write_csv

OPTIONS = ("--out", "out", "--model", "none", "--replays", 0)


@pytest.fixture
def task():
    (folder := Path("tasks/my line")).mkdir(parents=True)
    write_csv(folder / "train.csv", linear_table(40))
    (folder / "task.yaml").write_text("target: y\n")
    return folder


def test_a_tasks_own_metric_runs_only_once_it_is_named(dsagent, sandbox, task):
    (task / "task.yaml").write_text("target: y\nmetric: m.py:gap\ndirection: lower\n")
    (task / "m.py").write_text("def gap(actual, predicted):\n    return abs(actual - predicted).mean()\n")
    status, _, error = dsagent("bench", "tasks", *OPTIONS)
    flags = shlex.split(error.rpartition(", pass ")[2])
    assert (status, flags, Path("out").exists()) == (2, ["--allow", "tasks/my line/m.py:gap"], False)
    assert dsagent("bench", "tasks", *OPTIONS, *flags)[0] == 0
    assert pd.read_csv("out/results.csv").metric.tolist() == ["gap"]


def test_a_link_out_of_a_task_is_not_sent_to_a_worker(dsagent, table_path, task):
    (task / "test.csv").symlink_to(table_path)
    status, _, error = dsagent("bench", "tasks", *OPTIONS)
    assert (status, "test.csv is a link" in error) == (2, True)
