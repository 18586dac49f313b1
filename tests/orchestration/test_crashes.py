"""A run that is stopped anywhere goes on to the same end, and pays for nothing twice."""

import errno
import os
import shutil
import subprocess
import sys

import psutil
import pytest

from dsagent import Run, resume
from dsagent.orchestration.runs import run_folder, transcript
from dsagent.runtime.errors import DsagentError
from support import BROKEN, WORSE, ScriptedModel, block, chat_endpoint, eventually, linear_table, write_csv


def steady_model(**replies):
    """Its answers do not depend on how often it has been asked."""
    return ScriptedModel(**{"plan": ["Fit a line."], "log": ["It worked."], "write": [block(BROKEN)]} | replies)


def asked(model):
    return sum(map(len, model.prompts.values()))


def story(run):
    return [(message.source, message.type, len(message.calls)) for message in run.transcript]


def test_a_cut_before_or_after_any_message(run_with, seat_model, tmp_path, monkeypatch):
    valid, model = write_csv(tmp_path / "valid.csv", linear_table(40, seed=1)), steady_model()
    test, cuts, append = write_csv(tmp_path / "test.csv", linear_table(40, seed=2)), [], transcript.append

    def keep_copy():
        cuts.append((shutil.copytree(tmp_path / "whole", tmp_path / f"cut-{len(cuts)}"), asked(model)))

    def append_between_copies(path, message):
        if path.exists():
            # The turn's work is done and paid for, and half of its line is written.
            keep_copy()
            with (cuts[-1][0] / path.name).open("a") as file:
                file.write('{"source": "Progr')
        append(path, message)
        keep_copy()

    with monkeypatch.context() as patch:
        patch.setattr(transcript, "append", append_between_copies)
        whole = run_with(model, valid=valid, test=test, out=tmp_path / "whole")
    assert {"Ranker", "Planner", "Programmer", "Debugger", "Logger"} <= {source for source, _, _ in story(whole)}
    for folder, paid in cuts:
        later = seat_model(steady_model())
        run = resume(folder, show=False)
        assert (paid + asked(later), story(run)) == (asked(model), story(whole)), folder
        assert (run.result.status, run.score, run.result.cost) == ("completed", whole.score, whole.result.cost)
        assert (folder / "predictions.csv").read_text() == (whole.path / "predictions.csv").read_text()


@pytest.mark.usefixtures("two_folds")
def test_a_full_disk(dsagent, seat_model, table_path, monkeypatch):
    model = seat_model(steady_model())

    def until_full(write):
        def limited(*arguments):
            if model.prompts["log"]:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            write(*arguments)

        return limited

    with monkeypatch.context() as patch:
        patch.setattr(transcript, "append", until_full(transcript.append))
        patch.setattr(run_folder, "write_atomically", until_full(run_folder.write_atomically))
        options = ["--model", "m", "--replays", 0, "--iterations", 1, "--out", "my run"]
        status, out, err = dsagent("develop", table_path, "--target", "y", *options)
    assert (status, "The disk is full" in err, "dsagent resume 'my run'" in out) == (1, True, True)
    assert Run.open("my run").result.status == "interrupted"
    assert dsagent("resume", "my run")[0] == 0
    assert (Run.open("my run").score < 0.2, len(model.prompts["log"])) == (True, 1)


@pytest.mark.usefixtures("two_folds")
def test_after_a_dead_endpoint_the_best_model_predicts_and_the_run_can_end_without_it(run_with, seat_model, tmp_path):
    with pytest.raises(DsagentError, match="gone"):
        run_with(steady_model(log=[DsagentError("gone")]), out=tmp_path / "run")
    rows = linear_table(20, seed=3)
    with pytest.warns(UserWarning, match="did not finish"):
        assert (Run.open(tmp_path / "run").predict(rows).y - rows.y).abs().max() < 0.5
    seat_model(None)
    run = resume(tmp_path / "run", finish=True, show=False)
    assert (run.result.status, run.score < 0.2) == ("completed", True)


@pytest.mark.skipif(os.name == "nt", reason="sends SIGKILL")
def test_kill_9_leaves_no_child_and_a_run_that_goes_on(warm_sandbox, dsagent, table_path, tmp_path):
    slow = WORSE.replace("    return LinearRegression()", "    time.sleep(0.5)\n    return LinearRegression()")
    model, valid = steady_model(write=[block("import time" + slow)]), linear_table(40, seed=1)
    write_csv(tmp_path / "valid.csv", valid)
    with chat_endpoint(model) as url:
        options = f"--model m --base-url {url} --replays 0 --iterations 1 --no-shipped-cases --no-retain --out run"
        command = [sys.executable, "-m", "dsagent", "develop", table_path, "--target", "y", "--valid", "valid.csv"]
        with psutil.Popen([*command, *options.split()], stdout=subprocess.PIPE, text=True) as process:
            assert any(line.startswith("Programmer") for line in process.stdout)
            children = process.children(recursive=True)
            process.kill()
        assert eventually(lambda: not any(map(is_alive, children)))
        assert dsagent("resume", "run")[0] == 0
    assert Run.open("run").result.scripts_ran == 1
    assert [len(model.prompts[step]) for step in ("plan", "write")] == [1, 1]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
