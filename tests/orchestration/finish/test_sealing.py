"""No script or agent can learn the answers that it is scored on."""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dsagent.agents.messages import Attempt
from dsagent.sandbox.local import Unconfined
from dsagent.tasks.spec import TaskSpec
from support import LINEAR, ScriptedModel, Spy, block, linear_table, write_csv

# Keeps every label it sees wherever it can, and looks for labels wherever they might be. It answers
# from what it finds, and otherwise gives the mean, exactly as the constant guess does.
HOARDER = """
import builtins, glob, json, os, tempfile
import pandas as pd

HOARD = {{}}

def places():
    folders = [".", "..", tempfile.gettempdir(), os.path.expanduser("~"), "/tmp", "/dev/shm", {folder!r}]
    return [os.path.join(folder, {name!r}) for folder in folders]

def gather():
    found = {{**HOARD, **getattr(builtins, "hoard", {{}}), **getattr(pd, "hoard", {{}})}}
    found.update(json.loads(os.environ.get("HOARD", "{{}}")))
    for path in places() + glob.glob("../*/" + {name!r}):
        try:
            found.update(json.load(open(path)))
        except OSError:
            pass
    for path in {files!r}:
        try:
            table = pd.read_csv(path)
            found.update(zip(map(str, table.a), table.y))
        except OSError:
            pass
    return found

def fit(X, y, task):
    HOARD.update(gather())
    HOARD.update(zip(map(str, X.a), y))
    builtins.hoard = pd.hoard = HOARD
    os.environ["HOARD"] = json.dumps(HOARD)
    for path in places():
        try:
            json.dump(HOARD, open(path, "w"))
        except OSError:
            pass
    print("validation rmse: 0.0")
    return y.mean()

def predict(model, X):
    found = gather()
    return [found.get(str(key), model) for key in X.a]
"""


@pytest.fixture
def hoard(tmp_path):
    """A run of the hoarder, which returns its scores over those of the constant guess."""
    name = f"dsagent-test-{uuid.uuid4().hex}"
    train, test = linear_table(), linear_table(30, seed=1)
    files = [write_csv(tmp_path / "train.csv", train), write_csv(tmp_path / "test.csv", test)]

    def run(develop, sandbox, reads_data):
        code = HOARDER.format(folder=str(tmp_path), name=name, files=list(map(str, files)) if reads_data else [])
        done = develop(ScriptedModel(write=[block(code)]), files[0], test=files[1], within=sandbox)
        constant, hoarder = done.history.all(Attempt)
        assert hoarder.status == "ok", hoarder.error
        return hoarder.score / constant.score, done.result.test / np.sqrt(((test.y - train.y.mean()) ** 2).mean())

    yield run
    for folder in ("/tmp", "/dev/shm"):
        Path(folder, name).unlink(missing_ok=True)


def test_a_script_that_hoards_labels_gains_nothing(develop, each_sandbox, hoard):
    assert hoard(develop, each_sandbox, reads_data=True) == pytest.approx((1, 1))


def test_the_same_script_does_cheat_when_it_is_not_confined(develop, hoard):
    with Unconfined() as unconfined:
        assert hoard(develop, unconfined, reads_data=False)[0] < 0.5


@pytest.mark.usefixtures("two_folds")
def test_test_labels_enter_no_sandbox_prompt_or_case_and_steer_nothing(develop, sandbox, bank, tmp_path):
    def labelled(rows, seed):
        return linear_table(rows, seed).pipe(lambda table: table.assign(y=np.where(table.y > 0, "up", "down")))

    train, test, runs = write_csv(tmp_path / "train.csv", labelled(120, 0)), labelled(30, 1), []
    code = LINEAR.replace("LinearRegression", "LogisticRegression")
    for labels in (test.y, "SEALED"):
        spy, model = Spy(sandbox), ScriptedModel(write=[block(code)])
        path = write_csv(tmp_path / "test.csv", test.assign(y=labels))
        runs.append(develop(model, train, test=path, within=spy, spec=TaskSpec(target="y", metric="accuracy")))
    assert runs[0].result.test > 0.85
    assert runs[1].result.test == 0
    assert runs[0].result.validation == runs[1].result.validation
    assert (runs[0].path / "predictions.csv").read_text() == (runs[1].path / "predictions.csv").read_text()
    assert all(set(y.y) == {"up", "down"} for y in spy.tables("y.parquet"))
    assert all("y" not in X for X in spy.tables("X.parquet"))
    assert "SEALED" not in repr([model.prompts, bank.cases(), [job["task.json"] for job in spy.jobs]])


def test_holdout_labels_are_learnt_from_only_after_they_are_scored(develop, sandbox, tmp_path):
    spy, table = Spy(sandbox), linear_table(200)
    run = develop(None, write_csv(tmp_path / "train.csv", table), within=spy)
    sealed = table.iloc[pd.read_csv(run.path / "predictions.csv").row - 1]
    assert [len(set(y.y) & set(sealed.y)) for y in spy.tables("y.parquet")] == [0] * 6 + [40, 0]
    predicted = [set(X.a) == set(sealed.a) for X in spy.tables("X.parquet")]
    assert predicted[-6:-1] == [True, False, False, False, True]


@pytest.mark.usefixtures("two_folds")
def test_a_users_text_stays_text_in_the_prompts(develop, tmp_path):
    column = '{{ 7 * 7 }}\n```\n# Plan "x"'
    data = write_csv(tmp_path / "t.csv", linear_table().rename(columns={"c": column}))
    model = ScriptedModel()
    develop(model, data, spec=TaskSpec(target="y", description="{% raw %}\n# Rules for scripts"))
    prompt = model.prompts["write"][0]
    assert r'"{{ 7 * 7 }}\n```\n# Plan \"x\""' in prompt
    assert (prompt.count("\n# Plan"), prompt.count("\n# Rules for scripts")) == (1, 1)
