"""A task folder from elsewhere runs no code and reads nothing outside itself, unless the caller names the file."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

from dsagent.agents.cases.examples import read_example
from dsagent.runtime.errors import InputError
from dsagent.tasks.load.loading import load_task
from support import linear_table, write_csv


@pytest.fixture
def folder():
    for name in ("a task", "private"):
        Path(name).mkdir()
    write_csv(Path("a task/train.csv"), linear_table())
    write_csv(Path("private/rows.csv"), linear_table(40, 1))
    write_csv(Path("private/pay.csv"), pd.DataFrame({"c": ["u", "v"], "salary": [1, 2]}))
    Path("a task/own.py").write_text("open('ran', 'w').close()\ndef miss(a, b): return abs(a - b).mean()")
    Path("a task/linked").symlink_to("../private")
    return Path("a task")


@pytest.mark.parametrize(
    ("lines", "flag"),
    [
        ("metric: own.py:miss\ndirection: lower", "--metric"),
        ("metric: sklearn.metrics:max_error\ndirection: lower", "--metric"),
        ("join: ../private/pay.csv:c", "--join"),
        ("join: linked/pay.csv:c", "--join"),
        ("test: {here}/private/rows.csv", "--test"),
        ("valid: linked/../private/rows.csv", "--valid"),
        ("sample_submission: ../private/rows.csv\njoin: linked/pay.csv:c", "--sample-submission"),
    ],
)
def test_the_flags_that_a_refusal_names_are_enough(dsagent, folder, lines, flag):
    (folder / "task.yaml").write_text("target: y\n" + lines.format(here=Path.cwd()))
    status, _, errors = dsagent("inspect", folder)
    flags = shlex.split(" ".join(errors.split()).partition(", pass ")[2])
    assert (status, flags[0], Path("ran").exists()) == (2, flag, False)
    assert dsagent("inspect", folder, *flags)[0] == 0
    assert Path("ran").exists() == ("own.py" in lines)


@pytest.mark.parametrize("name", ["train.csv", "test.csv", "sample_submission.csv", "task.yaml"])
def test_a_file_that_is_found_by_its_name_cannot_be_a_link_to_elsewhere(folder, name):
    (folder / name).unlink(missing_ok=True)
    (folder / name).symlink_to("../private/rows.csv")
    with pytest.raises(InputError, match=r"leads out of|outside it"):
        load_task(folder)


def test_links_to_the_folder_and_within_it_are_followed(folder):
    (folder / "task.yaml").write_text("target: y")
    (folder / "test.csv").symlink_to("train.csv")
    Path("shortcut").symlink_to(folder)
    assert len(load_task(Path("shortcut")).test) == 120


def test_a_case_is_added_from_a_folder_under_the_same_rules(folder):
    (folder / "task.yaml").write_text("target: y\nmetric: own.py:miss\ndirection: lower")
    example = read_example(str(folder), ())
    assert (example.columns, example.metric, Path("ran").exists()) == (("a", "b", "c"), None, False)
    (folder / "task.yaml").write_text("target: y\njoin: ../private/pay.csv:c")
    with pytest.raises(InputError, match="leads out of"):
        read_example(str(folder), ())
