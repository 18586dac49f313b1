"""What earlier code wrote must open whole. The files in `stored` are never written again.

`development` has a transcript in format 1, and `deployment` one in format 2. A stand-in wrote their script.
`joined`, `forecast`, `paused` and `stopped` each hold a run, its data, what it predicted, and the model of its export.
`paused` waits for a review, and has a random split although its customers recur. `stopped` has folds that were cut
to --max-seconds.
"""

import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

from dsagent import Run, resume
from dsagent.agents.messages import TRANSCRIPT_FORMAT
from dsagent.runtime.saved import load_model
from dsagent.views.page import write_report
from support import Answers, ScriptedModel, holds

HERE = Path(__file__).parent / "stored"
same_python = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the models were saved by Python 3.11")

RETIRED = {"format", "split_seconds", "harmless"}
KINDS = ["joined", "forecast", "paused", "stopped"]


def copy(name):
    return Path(shutil.copytree(HERE / name, name))


def lines(path):
    return [json.loads(line, object_hook=without_retired) for line in Path(path).read_text().splitlines()]


def without_retired(values):
    return {key: value for key, value in values.items() if key not in RETIRED}


@pytest.mark.parametrize("name", ["development", "deployment"])
def test_a_run_opens_whole(dsagent, name):
    run = Run.open(copy(name))
    assert holds([m.model_dump(mode="json") for m in run.transcript], lines(run.path / "transcript.jsonl"))
    assert holds(
        run.result.model_dump(mode="json"),
        json.loads((run.path / "result.json").read_text(), object_hook=without_retired),
    )
    assert f"rmse on the test rows is {run.score:.5g}" in dsagent("show", name)[1]


@same_python
@pytest.mark.parametrize("name", ["development", "deployment"])
def test_a_run_predicts_as_it_did_and_can_be_exported(dsagent, seat_model, name):
    seat_model()
    run = Run.open(copy(name))
    assert run.predict(HERE / "rows.csv").y.tolist() == pytest.approx(pd.read_csv(run.path / "predictions.csv").y)
    assert dsagent("export", name, "away")[0] == 0


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_run_opens_shows_and_reports(dsagent, name):
    run = Run.open(copy(name) / "run")
    assert holds([m.model_dump(mode="json") for m in run.transcript], lines(run.path / "transcript.jsonl"))
    assert holds(
        run.result.model_dump(mode="json"),
        json.loads((run.path / "result.json").read_text(), object_hook=without_retired),
    )
    assert f"{run.result.validation:.5g}" in dsagent("show", run.path)[1]
    write_report(run.path, run.history, run.result)
    assert f"{run.result.validation:.5g}" in (run.path / "report.html").read_text()


@same_python
@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_run_predicts_as_it_did(dsagent, seat_model, name):
    seat_model()
    folder = copy(name)
    assert dsagent("predict", folder / "run", *folder.glob("rows.csv"), "--out", "again.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv(folder / "predicted.csv"))


@same_python
@pytest.mark.parametrize("name", ["paused", "stopped"])
def test_an_unfinished_run_is_carried_on_with_its_own_folds(seat_model, name):
    seat_model(ScriptedModel() if name == "paused" else None)
    folder = copy(name)
    then = json.loads((folder / "run/folds.json").read_text())
    ask = {"ask": Answers("approve")} if name == "paused" else {}
    run = resume(folder / "run", data=folder / "data/train.csv", show=False, **ask)
    now = json.loads((run.path / "folds.json").read_text())
    assert (run.result.status, now["validation"], now["holdout"]) == ("completed", then["validation"], then["holdout"])
    assert pd.read_csv(run.path / "predictions.csv", dtype=str).iloc[:, 0].tolist() == then["holdout"]
    assert json.loads((run.path / "transcript.jsonl").read_text().partition("\n")[0])["format"] == TRANSCRIPT_FORMAT
    if name == "paused":
        # The script that waited is a straight line, so its scores follow from the folds alone.
        rows = pd.read_csv(folder / "data/train.csv").rename(index=lambda place: str(place + 1)).drop(then["holdout"])
        expected = [line_error(rows.drop(fold), rows.loc[fold]) for fold in then["validation"]]
        assert run.history.candidates[-1].fold_scores == pytest.approx(expected)


def line_error(train, valid):
    line = LinearRegression().fit(train[["a", "b"]], train.y)
    return root_mean_squared_error(valid.y, line.predict(valid[["a", "b"]]))


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_export_opens(name):
    model = load_model(HERE / name / "export")
    assert model.intake.columns == load_model(HERE / name / "run").intake.columns
    assert [(member.script.is_file(), member.weight) for member in model.members] == [(True, 1)]


def test_an_export_opens():
    model, schema = load_model(HERE / "export"), json.loads((HERE / "export/schema.json").read_text())
    assert [(c.name, c.type) for c in model.intake.columns] == [(c["name"], c["type"]) for c in schema["columns"]]
    assert [(member.script.name, member.weight) for member in model.members] == [("agents_1.py", 1)]


def test_an_experiment_is_carried_on_with_its_runs_kept(dsagent):
    folder = copy("experiment")
    status, output, _ = dsagent("bench", folder / "lines", "--out", folder / "out", "--model", "none", "--replays", 1)
    assert (status, "of which 1 are done" in output) == (0, True)
    (stored,) = (json.loads(path.read_text()) for path in (HERE / "experiment").rglob("row.json"))
    assert pd.read_csv(folder / "out/results.csv").validation.tolist() == pytest.approx([stored["validation"]])


def test_a_banks_export_comes_back_whole(dsagent):
    assert dsagent("cases", "import", HERE / "cases.jsonl")[0] == dsagent("cases", "export", "again.jsonl")[0] == 0
    assert holds(lines("again.jsonl"), lines(HERE / "cases.jsonl"))


@pytest.mark.parametrize(
    ("file", "command"),
    [("transcript.jsonl", "show"), ("transcript.jsonl", "resume"), ("result.json", "resume")],
)
def test_a_newer_format_is_refused_and_left_as_it_is(dsagent, file, command):
    path = copy("development") / file
    path.write_text(newer := path.read_text().replace('"format": 1', '"format": 99', 1))
    status, _, errors = dsagent(command, "development")
    assert (status, "newer dsagent" in errors, path.read_text()) == (2, True, newer)
