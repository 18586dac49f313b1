"""What `predict` may replace, what a run's folder may name, and what an export says of itself."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from dsagent.orchestration.refit import load_newer
from dsagent.orchestration.runs.authorship import author_of, cases_behind
from dsagent.orchestration.runs.finished_run import open_run
from dsagent.runtime.errors import InputError
from dsagent.runtime.overwriting import check_replaceable, leave_receipt
from dsagent.runtime.saved import MODEL_FORMAT, load_model
from dsagent.tasks.spec import TaskSpec
from support import LINEAR, WORSE, Answers, ScriptedModel, block, linear_table, write_csv

pytestmark = pytest.mark.usefixtures("two_folds")

STORED = Path(__file__).parents[2] / "stored"


def stored(name):
    return Path(shutil.copytree(STORED / name / "run", "run"))


def test_only_an_empty_file_or_earlier_predictions_are_replaced():
    intake, out = load_model(STORED / "forecast/run").intake, Path("out.csv")
    target = intake.spec.target[0]
    for text in ("", f"row,{target}\n1,2.5\n", f"row,{target},proba_a,proba_b\n1,a,1,0\n"):
        out.write_text(text)
        check_replaceable(out, intake)
    shutil.copy(STORED / "forecast/predicted.csv", out)
    with pytest.raises(InputError, match="--force"):
        # The user's own history has the same columns as a forecast.
        check_replaceable(out, intake)
    leave_receipt(out)
    check_replaceable(out, intake)
    for text in (out.read_text() + "more\n", f"row,{target},remark\n1,2.5,mine\n", "\0"):
        out.write_text(text)
        with pytest.raises(InputError, match="--force"):
            check_replaceable(out, intake)


def test_a_joined_model_from_the_command_line_python_and_its_export(develop, dsagent, tmp_path):
    table = linear_table().rename(columns={"c": "Country/Region"})
    sizes = pd.DataFrame({"Country/Region": ["u", "v"], "size": [1, 2]})
    train, join = write_csv(Path("train.csv"), table), f"{write_csv(tmp_path / 'side.csv', sizes)}:Country/Region"
    run = develop(ScriptedModel(), train, spec=TaskSpec(target="y", join=join)).path
    write_csv(Path("rows.csv"), table.head(3))
    status, _, errors = dsagent("predict", run, "rows.csv", "--out", train)
    assert (status, "--force" in errors, len(pd.read_csv(train))) == (2, True, 120)
    assert dsagent("predict", run, "rows.csv", "--out", train, "--force", "--join", join)[0] == 0
    assert len(pd.read_csv(train)) == 3

    status, shown, errors = dsagent("export", run, "away")
    assert list(load_model(Path("away")).intake.joins) == ["side.csv:Country/Region"]
    for text in (" ".join((shown + errors).split()), Path("away/MODEL_CARD.md").read_text()):
        assert "holds a copy of side.csv: its 2 keys, with 'size'" in text
        assert "holds the categories of 'Country/Region'" in text

    model = next((run / "model").glob("*.pkl"))
    model.write_bytes(model.read_bytes().replace(b"LinearRegression", b"LinearRegressiom"))
    status, _, errors = dsagent("predict", run, "rows.csv", "--out", "p.csv")
    assert (status, f"{model.name} has changed since it was saved" in " ".join(errors.split())) == (2, True)


def test_an_earlier_format_is_upgraded_and_its_model_files_are_checked():
    run = stored("joined")
    model = load_model(run)
    assert model.description["format"] == MODEL_FORMAT
    file = model.members[0].models[0]
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"damaged .{file.name} is not a whole model file"):
        load_model(run)


@pytest.mark.parametrize("name", ["transcript.jsonl", "model/model.json", "model/join-0.parquet", "model", "attempts"])
def test_a_link_cannot_lead_out_of_a_run(name):
    run = stored("joined")
    (run / name).symlink_to((run / name).rename("elsewhere").resolve())
    with pytest.raises(InputError, match="leads out of"):
        open_run(run)


def test_a_run_cannot_put_options_for_pip_into_an_export():
    path = stored("joined") / "model/model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"libraries": {"numpy": "2\n-r /private.txt"}}))
    with pytest.raises(InputError, match="is not a version"):
        load_model(Path("run"))


@pytest.mark.parametrize(
    ("draft", "answer", "author", "credited"),
    [
        (WORSE, LINEAR, "written by a person (ada)", False),
        (LINEAR, None, "model-written (scripted) and approved by a person", True),
    ],
)
def test_a_persons_script_is_credited_to_no_model_and_no_case(run_with, draft, answer, author, credited):
    history = run_with(ScriptedModel(write=[block(draft)]), human="programmer", ask=Answers(answer)).history
    assert author_of(history, history.best) == author
    assert [case.id for case in cases_behind(history, history.best)] == [history.plan.case] * credited


def test_a_refit_follows_no_link_out_of_a_task_folder():
    run, data = open_run(stored("joined")), Path(shutil.copytree(STORED / "joined/data", "data"))
    side = data / next(iter(run.model.intake.joins.values())).name
    side.symlink_to(side.rename("elsewhere.csv").resolve())
    with pytest.raises(InputError, match=f"pass --join {side}"):
        load_newer(run, data, TaskSpec())
    assert load_newer(run, data, TaskSpec(join=str(side))).joins
