import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from dsagent import api, environment
from dsagent.agents.messages import Retrieved
from dsagent.bench import experiment, worker
from dsagent.orchestration.runs.transcript import read_run
from dsagent.runtime.errors import DsagentError
from support import BROKEN, ScriptedModel, block, linear_table, write_csv

QUICK = ("--model", "m", "--iterations", 1, "--replays", 0)


class CtrlC(Exception):
    """A real one would close the sandbox that the tests share."""


def task(path, seed=0):
    (folder := Path(path)).mkdir(parents=True)
    write_csv(folder / "train.csv", linear_table(40, seed))
    write_csv(folder / "test.csv", linear_table(20, seed + 100))
    write_csv(folder / "valid.csv", linear_table(20, seed + 200))
    (folder / "task.yaml").write_text("target: y\nvalid: valid.csv\ndescription: Lines.")


@pytest.fixture
def bench(dsagent, seat_model, monkeypatch):
    """The command, with each trial in this process and in the warm sandbox."""

    def here(order, task, scratch, cores):
        try:
            return worker.carry_out(order, task, scratch)
        except DsagentError as error:
            return str(error)
        except CtrlC:
            raise KeyboardInterrupt from None

    def run(model, *arguments, tasks="tasks"):
        seat_model(model)
        monkeypatch.setattr(api, "open_bank", environment.open_bank)
        return dsagent("bench", tasks, "--out", "out", *arguments)

    monkeypatch.setattr(worker, "in_child", here)
    monkeypatch.setattr(experiment, "prepare_model", lambda *_: None)
    return run


def test_no_run_learns_from_another_and_a_failing_task_stops_none(bench, dsagent, tmp_path):
    task("tasks/=deep <b>/good")
    task("tasks/bad")
    Path("tasks/bad/task.yaml").write_text("target: nothing")
    Path("mine.md").write_text("# Lines\n\nTabular regression, to predict y from a, b and c, wants lines.")
    assert dsagent("cases", "add", "mine.md", "--kind", "tabular_regression")[0] == 0
    before = {path: path.read_bytes() for path in (tmp_path / "home").rglob("*.json")}

    status, output, _ = bench(ScriptedModel(), *QUICK, "--seeds", 2)
    assert status == 0
    assert "[4/4] bad, full, m, seed 1: " in output
    results = pd.read_csv("out/results.csv")
    assert list(results.task) == ["'=deep <b>/good"] * 2 + ["bad"] * 2
    assert list(results.status) == ["completed"] * 2 + ["failed"] * 2
    assert "no column 'nothing'" in results.error[2]
    for _, row in results[:2].iterrows():
        result = json.loads(Path("out", row.folder, "result.json").read_text())
        for key in ("seed", "validation", "test", "tokens", "cost", "seconds"):
            assert row[key] == pytest.approx(result[key])
        assert result["retained"]
        origins = {hit.case.origin for hit in read_run(Path("out", row.folder)).last(Retrieved).cases}
        assert origins == {"shipped", "added"}
    assert {path: path.read_bytes() for path in (tmp_path / "home").rglob("*.json")} == before
    page = Path("out/results.html").read_text()
    assert "=deep &lt;b&gt;/good" in page
    assert 'href="runs/%3Ddeep%20%3Cb%3E/good/full_m_0/report.html"' in page


def test_it_resumes_with_the_same_bank_and_pays_for_no_finished_run_twice(bench, dsagent):
    task("tasks/one")
    task("tasks/two", 1)
    status, output, _ = bench(ScriptedModel(rank=["[1]", CtrlC()]), *QUICK)
    assert (status, len(pd.read_csv("out/results.csv"))) == (130, 1)
    assert "repeat the command" in output
    assert dsagent("cases", "promote", "out/runs/one/full_m_0")[0] == 0

    assert "1 of 2 runs failed" in bench(ScriptedModel(plan=[DsagentError("No credit.")]), *QUICK)[1]
    assert pd.read_csv("out/results.csv").tokens[1] == 110
    model = ScriptedModel()
    assert "of which 1 are done" in bench(model, *QUICK)[1]
    assert len(model.prompts["plan"]) == 1
    assert "What worked on" not in model.prompts["rank"][0]
    assert list(pd.read_csv("out/results.csv").status) == ["completed"] * 2

    assert "had 1 for --iterations" in bench(model, *QUICK, "--iterations", 2)[2]
    write_csv(Path("tasks/one/test.csv"), linear_table(21))
    assert "has changed" in bench(model, *QUICK)[2]
    Path("out/bench.json").write_text('{"format": 99}')
    assert "newer dsagent" in bench(model, *QUICK)[2]


@pytest.mark.parametrize("protocol", ["ours", "paper"])
def test_the_whole_protocol_deploys_with_only_what_was_retained(bench, protocol):
    task("tasks/first")
    task("later/second", 1)
    variants = [f"--variant={name}" for name in ("three-examples", "zero-shot", "advice")]
    model = ScriptedModel(adapt=[block(BROKEN), *ScriptedModel().replies["adapt"]])
    status, output, _ = bench(model, *QUICK, *variants, "--then-deploy", "later", "--protocol", protocol)
    assert status == 0
    results = pd.read_csv("out/results.csv").set_index("variant")
    assert results.task.to_dict() == {
        "full": "first",
        "zero-shot": "second",
        "advice": "second",
        "three-examples": "second",
    }
    assert list(results.succeeded) == [True, False, True, True]
    shown = {
        name: json.loads(Path("out", folder, "result.json").read_text()) for name, folder in results.folder.items()
    }
    assert shown["three-examples"]["examples"] == shown["full"]["retained"] != []
    assert "# Advice" in model.prompts["adapt"][1]
    assert "changed and ran" in output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--variant ful", "Did you mean 'full'"),
        ("--max-seconds 60", "needs --max-seconds 120"),
        ("--seeds 0", "--seeds cannot be 0"),
        ("--model none --protocol paper", "only the variants full and nearest"),
        ("--protocol theirs", "no protocol 'theirs'"),
        ("--then-deploy empty", "no task under empty"),
        ("--then-deploy nowhere", "not a folder"),
        ("--workers 2 --scheduler x", "either --workers"),
        ("--out tasks/one/results", "lies inside the task"),
        ("--out taken", "holds no experiment"),
    ],
)
def test_bad_settings_are_refused_before_any_run(bench, arguments, words):
    task("tasks/one")
    Path("empty").mkdir()
    shutil.copytree("tasks/one", "taken")
    status, _, errors = bench(None, *arguments.split())
    assert (status, Path("out").exists()) == (2, False)
    assert words in errors


def test_no_replays_means_none_in_every_variant(bench):
    task("tasks/lines")
    assert bench(ScriptedModel(), *QUICK, "--variant", "full", "--variant", "no-cases")[0] == 0
    runs = [read_run(path) for path in Path("out/runs/lines").iterdir()]
    assert [len(run.baselines) for run in runs] == [1, 1]
