"""`predict`, `refit` and `export`, on a run of each kind."""

import json
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import generated
import served
from dsagent.runtime import reference
from dsagent.runtime.schema import intake
from dsagent.tasks.spec import TaskSpec
from support import LINEAR, ScriptedModel, bank_with, block, linear_table, write_csv

pytestmark = pytest.mark.usefixtures("two_folds", "spy")


def halves(table, count=30):
    return table.iloc[:-count], table.iloc[-count:]


def example(name, folder):
    """Training rows, later rows, a spec and the cases to replay."""
    table = linear_table(140)
    if name == "blend":
        return (
            *halves(table.assign(y=table.y + 1.5 * np.sign(table.b))),
            {},
            ["ridge-regressor", "extra-trees-regressor"],
        )
    if name == "rounded":
        table = table.assign(y=(table.a.clip(-1, 1) * 2).round() / 4)
        return *halves(table), {"metric": "mae", "trust": "a"}, ["ridge-regressor", "extra-trees-regressor"]
    if name == "classes":
        table = table.assign(y=np.where(table.y > 1, "=oui", "NA"), id=[f"{n:04}" for n in range(140)])
        return *halves(table), {}, ["logistic-classifier"]
    if name == "tags":
        tags = [
            "|".join(t for t, on in (("up", a > 0), ("on", b > 0), ("any", True)) if on)
            for a, b in zip(table.a, table.b + table.a, strict=True)
        ]
        return (
            *halves(table.assign(y=[t.replace("|any", "") for t in tags])),
            {"label_separator": "|", "trust": "a"},
            ["logistic-classifier"],
        )
    if name == "joined":
        main, payments, regions = generated.loans(170)
        joins = [
            f"{write_csv(folder / 'payments.csv', payments)}:Ref",
            f"{write_csv(folder / 'regions.csv', regions)}:region=code",
        ]
        return *halves(main.rename(columns={"Grade": "y"})), {"join": joins}, ["logistic-classifier"]
    if name in ("text", "text classes", "encoder"):
        table = generated.reviews(140)
        if name == "text classes":
            return *halves(table.assign(y=(table.y > 0.5).astype(int))), {}, ["text-words"]
        return *halves(table), {}, ["text-minilm" if name == "encoder" else "text-words"]
    if name == "sequences":
        table = generated.recordings(60).sample(frac=1, random_state=0).sort_values("take", kind="stable")
        later = table["take"].str[1:].astype(int) >= 48
        return table[~later], table[later], {"series_column": "take", "time_column": "ms"}, ["sequence-linear"]
    table = generated.sales(5, 60).rename(columns={"sales": "y"}).assign(size=lambda t: "s" + (t.store % 2).astype(str))
    later = table.week > table.week.max() - pd.Timedelta(weeks=3)
    if name == "covariates":
        return table[~later], table[later].drop(columns=["footfall", "size"]), {"known": "promo"}, ["forecast-boosted"]
    table = table.drop(columns=["promo", "footfall"])
    return table[~later], table[later], {"horizon": 3}, ["forecast-smoothing"]


@pytest.fixture
def trained(develop, tmp_path):
    """Makes `run`, from train.csv, with later.csv as its test."""

    def train(name, **options):
        rows, later, spec, cases = example(name, tmp_path)
        run = develop(
            data=write_csv(tmp_path / "train.csv", rows),
            test=write_csv(tmp_path / "later.csv", later),
            spec=TaskSpec(target="y", **spec),
            using=bank_with(tmp_path, *cases),
            replays=len(cases),
            **options,
        )
        assert run.result.best_from == "replay"
        run.path.rename("run")
        return rows, later

    return train


@pytest.fixture
def do(dsagent):
    def run(command, status=0):
        actual, shown, errors = dsagent(*command.split())
        assert actual == status, errors
        return " ".join((errors or shown).split())

    return run


def read(path):
    return pd.read_csv(path, keep_default_na=False, dtype={"id": str})


def same(first, second):
    pd.testing.assert_frame_equal(read(first), read(second), rtol=1e-6)


IN_TURN = """
import contextlib, multiprocessing, runpy, sys
with contextlib.suppress(ImportError):
    import pandas, sklearn.pipeline, skrub
sys.path[0], *commands = sys.argv[1:]
for command in commands:
    sys.argv = f"{sys.path[0]}/{command}".split()
    program = multiprocessing.get_context("fork").Process(target=runpy.run_path, args=(sys.argv[0], None, "__main__"))
    program.start()
    program.join()
    assert program.exitcode == 0, command
"""


def in_turn(folder, *commands):
    """Runs several programs of an export, each in a fork of one Python, which imports the libraries only once."""
    bare_python(folder, "-c", IN_TURN, Path(folder).resolve(), *commands)


def alone(folder, program, *arguments, status=0):
    return bare_python(folder, f"{folder}/{program}", *arguments, status=status)


def bare_python(folder, *arguments, status=0):
    """Runs a Python that has only what the export's requirements.txt pins."""
    site = Path(f"{folder}-site").resolve()
    if not site.exists():
        site.mkdir()
        for line in Path(folder, "requirements.txt").read_text().splitlines()[1:]:
            name, version = line.split("==")
            installed = metadata.distribution(name)
            assert installed.version.partition("+")[0] == version
            for top in {file.parts[0] for file in installed.files} - {"..", *(path.name for path in site.iterdir())}:
                (site / top).symlink_to(installed.locate_file(top))
    command = [sys.executable, "-S", *arguments]
    environment = os.environ | {"HF_HOME": "nowhere", "PYTHONPATH": str(site)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def check_evaluation_and_reasons(do, name, rows, later, result):
    """The run's own test rows get the run's own score. A forecast finds them within a longer history."""
    if name in ("forecast", "covariates"):
        later = pd.concat([rows, later, later.assign(week=later.week + pd.Timedelta(weeks=3))])
    found = json.loads(do(f"evaluate run {write_csv(Path('answered.csv'), later)} --json"))
    assert [found["score"], *found["interval"]] == pytest.approx([result["test"], *result["test_interval"]])
    assert (found["verdict"], found["drift"]) == ("as promised", [])
    causes = {"tags": "a", "joined": "risk|payments_days_late.*", "text classes": "review", "sequences": "x"}
    if name in (*causes, "rounded"):
        write_csv(Path("few.csv"), later.head(100 if name == "sequences" else 8))
        do("predict run few.csv --explain --out why.csv")
        assert read("why.csv").reason_1_column.str.fullmatch(causes.get(name, "a")).mean() > 0.6


@pytest.mark.parametrize(
    "name",
    [
        *["blend", "classes", "tags", "joined", "text", "text classes", "sequences", "forecast", "covariates"],
        "rounded",
        pytest.param("encoder", marks=pytest.mark.real_model),
    ],
)
def test_the_run_predict_the_export_and_both_refits_agree(trained, do, monkeypatch, name):
    monkeypatch.setattr(reference, "MOST_TYPICAL", 2)
    rows, later = trained(name)
    result = json.loads(Path("run/result.json").read_text())
    assert (len(result["blend"]), result["rounded"]) == ({"blend": 2, "rounded": 1}.get(name, 0), name == "rounded")
    write_csv(Path("rows.csv"), later.assign(y="unknown", remark="extra").iloc[:, ::-1])
    do("predict run rows.csv --out predicted.csv")
    if name != "encoder":
        # In bfloat16 a text's vector depends a little on its batch.
        same("predicted.csv", "run/predictions.csv")
        check_evaluation_and_reasons(do, name, rows, later, result)
    served.check_agreement("run", "rows.csv", "predicted.csv")

    write_csv(Path("newer.csv"), rows.iloc[len(rows) // 10 :].assign(remark="extra"))
    do("refit run newer.csv --test later.csv --out again")
    assert json.loads(Path("again/result.json").read_text())["stage"] == "refit"
    if name == "rounded":
        assert {*read("predicted.csv").y, *read("again/predictions.csv").y} == set(rows.y)
    else:
        assert Path("again/predictions.csv").read_text() != Path("run/predictions.csv").read_text()
    do("export again second")

    do("export run away")
    shutil.rmtree("run")
    assert ("torch==" in Path("away/requirements.txt").read_text()) == (name == "encoder")
    assert not any(
        str(Path.cwd()).encode() in path.read_bytes() for path in Path("away").rglob("*.[jmt]*") if path.is_file()
    )
    if name == "encoder":
        alone("away", "predict.py", "rows.csv", "exported.csv")
    else:
        in_turn("away", "predict.py rows.csv exported.csv", "train.py newer.csv", "predict.py rows.csv retrained.csv")
        same("retrained.csv", "again/predictions.csv")
        here, there = (json.loads(Path(folder, reference.REFERENCE).read_text()) for folder in ("again", "away"))
        assert [own["marks"] for own in there["features"]] == [own["marks"] for own in here["features"]]
    same("exported.csv", "predicted.csv")


def test_labels_thresholds_and_formats(trained, do):
    _, later = trained("classes")
    write_csv(Path("rows.csv"), later.assign(c="never seen", b=later.b.where(later.b > 0)))
    assert "got a leading '" in do("predict run rows.csv --out p.csv")
    do("predict run rows.csv --out p.parquet --threshold 0.9")
    do("predict run rows.csv --out p.xlsx --threshold 0.9")
    plain, strict = read("p.csv"), pd.read_parquet("p.parquet")
    assert (set(plain.y), strict.id.tolist()) == ({"'=oui", "NA"}, later.id.tolist())
    assert strict.y.tolist() == np.where(plain["proba_=oui"] >= 0.9, "=oui", "NA").tolist()
    assert (strict.y == "NA").sum() > (plain.y == "NA").sum()
    cells = list(openpyxl.load_workbook("p.xlsx").active.iter_rows(min_row=2, max_col=2))
    assert [[(cell.value, cell.data_type) for cell in row] for row in cells] == [
        [(i, "s"), (y, "s")] for i, y in zip(strict.id, strict.y, strict=True)
    ]


def test_bad_orders_are_refused_and_nothing_is_lost(trained, do):
    _, later = trained("blend")
    write_csv(Path("lacking.csv"), later.rename(columns={"a": "aa"}).drop(columns="c"))
    write_csv(Path("words.csv"), later.assign(a="high"))
    do("predict run later.csv --out p.csv")
    earlier = Path("p.csv").read_text()
    for command, words in {
        "predict run lacking.csv --out p.csv": "lacks the columns 'a', 'c'. Is 'aa' meant?",
        "predict run words.csv --out p.csv": "'a' cannot be read as a number",
        "predict run missing.csv --out p.csv": "does not exist",
        "predict run later.csv --out p.json": "End it in .csv",
        "predict run later.csv --out later.csv": "one of the files to read",
        "predict run later.csv --out p.csv --threshold 0.5": "two classes",
        "predict run later.csv --out p.csv --join later.csv": "no side table",
        "predict run --horizon 3 --out p.csv": "not a forecast",
        "predict . later.csv --out p.csv": "not a run's folder",
        "refit run lacking.csv": "lacks the columns 'a', 'c'",
        "export run .": "not an empty folder",
    }.items():
        assert words in do(command, 2)
    description = Path("run/model/model.json")
    text = description.read_text()
    description.write_text(text.replace('"model/1-0.pkl"', '"../p.csv"'))
    assert "leads out of the folder" in do("export run away", 2)
    description.write_text(text.replace('"format": 3', '"format": 99'))
    assert "newer dsagent" in do("predict run later.csv --out p.csv", 2)
    description.write_text(json.dumps(json.loads(text) | {"python": "2.7"}))
    assert "saved by Python 2.7" in do("predict run later.csv --out p.csv", 2)
    assert (Path("p.csv").read_text(), list(Path().glob(".*partial"))) == (earlier, [])


@pytest.mark.parametrize("name", ["blend", "sequences"])
def test_a_large_file_goes_through_in_batches(trained, do, monkeypatch, spy, name):
    rows, _ = trained(name)
    if name == "blend":
        rows = pd.concat([rows, pd.DataFrame([{}]), rows, rows])
    write_csv(Path("rows.csv"), rows)
    do("predict run rows.csv --out whole.csv")
    count, spy.jobs = len(read("whole.csv")), []
    assert count == (len(rows) if name == "blend" else rows["take"].nunique())
    monkeypatch.setattr(intake, "BATCH_CHARACTERS", 5000 if name == "blend" else 20_000)
    do("predict run rows.csv --out parts.csv")
    same("parts.csv", "whole.csv")
    assert max(map(len, spy.tables("X.parquet"))) < count / 2
    if name == "sequences":
        write_csv(Path("rows.csv"), pd.concat([rows.iloc[1:], rows.head(1)]))
        assert "Sort the file by take" in do("predict run rows.csv --out parts.csv", 2)


def test_a_forecast_needs_only_a_horizon(trained, do):
    trained("forecast")
    do("predict run --horizon 3 --out three.csv")
    both = read("three.csv").merge(read("run/predictions.csv"), on=["store", "week"])
    assert len(both) >= 8
    assert both.y_x.tolist() == pytest.approx(both.y_y.tolist())
    assert "scored for a horizon of 3" in do("predict run --horizon 4 --out five.csv", 2)
    assert "not later than" in do("predict run train.csv --out p.csv", 2)
    do("refit run train.csv --horizon 5 --out longer")
    do("predict longer --horizon 5 --out five.csv")
    assert read("five.csv").groupby("store").week.nunique().unique().tolist() == [5]
    do("export run away")
    alone("away", "predict.py", "alone.csv", "--horizon", "3")
    same("alone.csv", "three.csv")
    assert "--force" in alone("away", "predict.py", "train.csv", "--horizon", "3", status=2)
    assert "give ROWS and OUT" in alone("away", "predict.py", "later.csv", status=2)


def test_a_newer_side_table_stands_in(trained, do):
    _, later = trained("joined")
    payments = read("payments.csv")
    Path("new").mkdir()
    write_csv(Path("new/payments.csv"), payments.iloc[::-1, ::-1])
    do("predict run later.csv --join new/payments.csv --out p.csv")
    same("p.csv", "run/predictions.csv")
    write_csv(Path("new/payments.csv"), payments.assign(days_late=payments.days_late + 3))
    do("predict run later.csv --join new/payments.csv --out late.csv")
    assert read("late.csv").proba_C.mean() > read("p.csv").proba_C.mean() + 0.2
    write_csv(Path("rows.csv"), later.assign(Ref=later.Ref + 5000))
    assert "No key of rows.csv is in payments.csv" in do("predict run rows.csv --out p.csv", 2)


def test_a_side_table_whose_column_has_a_prefix_can_be_renamed_again_and_again(run_with, do):
    Path("own.py").write_text("def fit(X, y, task):\n    return 0\n\ndef predict(model, X):\n    return X['kinds_a']\n")
    write_csv(Path("d.csv"), (rows := linear_table()).assign(y=rows.y + 50 * (rows.c == "u")))
    for name, value in (("kinds", 50), ("kinds-may", 51), ("kinds-june", 52)):
        write_csv(Path(f"{name}.csv"), pd.DataFrame({"c": ["u", "v"], "a": [value, 0]}))
    run_with(None, "d.csv", out="run", iterations=0, join="kinds.csv:c", start="own.py", trials=0)
    do("refit run d.csv --join kinds-may.csv --out again")
    do("predict again d.csv --join kinds-june.csv --out predicted.csv")
    assert set(read("predicted.csv").y) == {0, 52}


def test_a_script_that_fails_later_is_named_and_no_constant_takes_its_place(develop, do):
    run = develop(ScriptedModel(write=[block(LINEAR.replace("    return", "    assert X.a.max() < 50\n    return"))]))
    write_csv(Path("huge.csv"), linear_table().assign(a=lambda t: t.a + 99))
    assert "Script 1 failed on these rows (AssertionError)" in do(f"predict {run.path} huge.csv --out p.csv", 1)
    assert "No script of the model runs" in do(f"refit {run.path} huge.csv --out again", 1)
    assert "did not finish" in do("predict again huge.csv --out p.csv", 2)


def test_the_card_tells_the_score_and_keeps_text_as_text(develop, do, table_path):
    spec = TaskSpec(target="y", description="![x](http://a.test/x.png) <script> | #")
    run = develop(ScriptedModel(), spec=spec, test=write_csv(Path("t.csv"), linear_table(40, 1)))
    do(f"export {run.path} away")
    card, low = Path("away/MODEL_CARD.md").read_text(), run.result.test_interval[0]
    case = run.history.experiments[0].plan.case
    for words in (
        f"{run.result.test:.5g}",
        f"{low:.4g} to",
        "unconfined",
        "ms for 1,000 rows",
        "model-written (scripted)",
        case,
    ):
        assert words in card
    assert r"!\[x\](http\://a.test/x.png) \<script\> \| \#" in card
    schema = json.loads(Path("away/schema.json").read_text())
    assert [(column["name"], column["type"]) for column in schema["columns"]] == [
        ("a", "number"),
        ("b", "number"),
        ("c", "category"),
    ]
    assert "lacks the column 'y'" in alone(
        "away", "train.py", str(write_csv(Path("x.csv"), linear_table().drop(columns="y"))), status=2
    )
