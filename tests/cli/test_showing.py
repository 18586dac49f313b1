"""What `show`, `runs` and `result.json` say of a run, and what `show` may replace."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from dsagent import Run
from dsagent.agents.history import History
from dsagent.agents.messages import Attempt
from dsagent.orchestration.runs.result import summarise_run
from support import BROKEN, ScriptedModel, block

RUN = Path(__file__).parents[1] / "stored/development"
FORMAT_1 = Path(__file__).resolve().parents[1] / "casebank/format1/run"
HOSTILE = "<script>alert(1)</script> [link](http://example.org) [bold]x[/bold] \x1b[2J ```"


def test_markdown_replaces_only_an_earlier_page_unless_forced(dsagent):
    (notes := Path("README.md")).write_text("# My notes\n")
    assert (dsagent("show", RUN, "--markdown", notes)[0], notes.read_text()) == (2, "# My notes\n")
    assert dsagent("show", RUN, "--markdown", notes, "--force")[0] == 0
    assert dsagent("show", RUN, "--markdown", notes, "--prompts")[0] == 0
    assert "Prompt to" in notes.read_text()


def test_iterations_that_ran_are_counted_apart_from_scripts_that_scored():
    opening = [message for message in Run.open(RUN).transcript if message.iteration == 0]
    outcomes = [(1, "error", None), (1, "ok", 1.0), (2, "error", None), (2, "timeout", None), (3, "repeat", None)]
    attempts = [
        Attempt(iteration=iteration, number=number, origin="agents", code="", status=status, score=score)
        for number, (iteration, status, score) in enumerate(outcomes, 1)
    ]
    result = summarise_run(History([*opening, *attempts]), "running")
    assert (result.iterations, result.iterations_ran, result.scripts, result.scripts_ran) == (3, 2, 5, 1)


@pytest.mark.usefixtures("two_folds")
def test_show_filters_and_keeps_text_as_text(dsagent, run_with):
    run_with(ScriptedModel(plan=[HOSTILE, "Second plan."], write=[block(BROKEN)]), iterations=2, out="run")
    whole = dsagent("show", "run")[1]
    assert all(words in whole for words in ("[bold]x[/bold]", r"\x1b[2J", "no_such_column", "Debugger", "tokens"))
    assert "\x1b" not in whole
    assert "You are the Planner" not in whole

    part = dsagent("show", "run", "--agent", "planner", "--iteration", 2)[1]
    assert "Second plan." in part
    assert "alert" not in part
    assert "Debugger" not in part
    exact = dsagent("show", "run", "--agent", "Logger", "--iteration", 1, "--prompts")[1]
    assert Run.open("run").history.experiments[0].log.calls[0].request.user.splitlines()[-1] in exact
    assert "Did you mean 'planner'" in dsagent("show", "run", "--agent", "planer")[2]

    assert dsagent("show", "run", "--prompts", "--markdown", "run.md")[0] == 0
    page = MarkdownIt("commonmark").render(Path("run.md").read_text())
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<a " not in page
    assert page.count("<h2>Iteration") == 2


@pytest.mark.usefixtures("two_folds")
def test_show_follows_a_live_run_to_its_end(dsagent, run_with, monkeypatch):
    asked, watched = threading.Event(), threading.Event()

    def person(question):
        asked.set()
        watched.wait(300)
        return "Spoken while it was watched."

    def sleep(seconds, pause=time.sleep):
        if threading.current_thread() is threading.main_thread():
            watched.set()
        pause(seconds)

    monkeypatch.setattr(time, "sleep", sleep)
    options = {"human": "planner", "ask": person, "out": "run"}
    running = threading.Thread(target=run_with, args=[ScriptedModel()], kwargs=options)
    running.start()
    assert asked.wait(300)
    assert "not finished" in Path("run/report.html").read_text()
    shown = dsagent("show", "run", "--follow")[1]
    running.join()
    assert shown.count("Spoken while it was watched.") == shown.count("Iteration 1 of 1") == 1
    assert "not finished" not in shown + Path("run/report.html").read_text()


@pytest.mark.usefixtures("two_folds")
def test_runs_lists_score_and_cost_and_passes_over_a_damaged_one(dsagent, run_with):
    assert "There is no run" in dsagent("runs")[1]
    run = run_with(ScriptedModel())
    Path("runs/damaged").mkdir()
    Path("runs/damaged/transcript.jsonl").write_text("{\n")
    status, shown, errors = dsagent("runs")
    assert status == 0
    assert all(words in shown for words in (run.path.name, f"{run.score:.5g}", "$0.0400"))
    assert "damaged" in errors
    assert [row["path"] for row in json.loads(dsagent("runs", "--json")[1])] == [str(run.path)]


def test_a_run_in_the_first_format_is_shown_and_listed_with_no_heavy_library():
    commands = "; ".join(f"run([{command!r}, {str(FORMAT_1)!r}])" for command in ("show", "runs"))
    code = f"import sys; from dsagent.cli.app import run; {commands}; print(*sys.modules)"
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "Plan number 1." in shown
    assert "completed" in shown
    heavy = {"pandas", "numpy", "torch", "autogen_core", "qdrant_client", "yaml"}
    assert not heavy & set(shown.splitlines()[-1].split())
