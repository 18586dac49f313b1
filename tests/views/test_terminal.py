import io
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from dsagent import doctor
from dsagent.agents.messages import Plan
from dsagent.run import Run
from support import BROKEN, LINEAR, ScriptedModel, block, chat_endpoint, linear_table, write_csv

pytestmark = pytest.mark.usefixtures("two_folds")

FORMAT_1 = Path(__file__).resolve().parents[1] / "casebank/format1/run"
HOSTILE = "<script>alert(1)</script> [link](http://example.org) [bold]x[/bold] \x1b[2J ```"
QUICK = ["--target", "y", "--iterations", "1", "--replays", "0", "--out", "run"]
WITH_WORDS = """
import support
from dsagent import environment
from dsagent.cli.app import main
environment.SentenceEmbedder = lambda *_, **__: support.WordEmbedder()
main()
"""


def test_a_person_at_a_real_terminal(sandbox, table_path, tmp_path, monkeypatch):
    pexpect = pytest.importorskip("pexpect")
    editor = tmp_path / "my editor.py"
    editor.write_text("import sys\nopen(sys.argv[1], 'a').write('And scale it.')")
    monkeypatch.setenv("EDITOR", f"{sys.executable} '{editor}'")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    with chat_endpoint(ScriptedModel()) as url:
        options = ["--model", "m", "--base-url", url, "--human", "planner", "--review", "script"]
        options += ["--valid", str(write_csv(tmp_path / "valid.csv", linear_table(40, seed=1)))]
        arguments = ["-c", WITH_WORDS, "develop", "table.csv", *QUICK, *options]
        with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=120) as terminal:
            for words, keys in [("type e to edit it", "e"), ("And scale it.", ""), ("Review the script", "v")]:
                terminal.expect_exact(words)
                terminal.sendline(keys)
            terminal.expect_exact("about to be run")
            terminal.sendeof()
            terminal.expect_exact("dsagent resume run")
            terminal.expect(pexpect.EOF)
    run = Run.open("run")
    assert (run.result.status, run.history.last(Plan).text) == ("waiting", "Plan number 1.\nAnd scale it.")


def test_without_a_terminal_it_says_so_and_waits_at_the_end_of_input(dsagent, seat_model, table_path, monkeypatch):
    seat_model()
    monkeypatch.setattr(sys, "stdin", io.StringIO("Fit a line.\n"))
    status, shown, errors = dsagent("develop", table_path, *QUICK, "--model", "none", "--human", "planner")
    assert (status, errors) == (3, "")
    assert shown.index("There is no terminal") < shown.index("The baseline") < shown.index("dsagent resume run")
    Path("mine.py").write_text(LINEAR)
    monkeypatch.setattr(sys, "stdin", io.StringIO("@absent.py\n@mine.py\n"))
    status, shown, _ = dsagent("resume", "run")
    assert (status, Run.open("run").script) == (0, LINEAR.lstrip())
    assert "You are the Planner" not in shown
    assert "absent.py" in shown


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


def test_the_doctor_tries_all_three_and_names_each_remedy(dsagent, sandbox, dead_url, monkeypatch):
    with chat_endpoint(ScriptedModel()) as url:
        status, shown, _ = dsagent("doctor", "--model", "m", "--base-url", url)
    assert (status, shown.count(" ok: ")) == (0, 3), shown
    monkeypatch.setattr(doctor, "_SCRIPT", doctor._SCRIPT.replace("predict(X)", "predict(X) + 1"))
    with chat_endpoint(ScriptedModel(doctor=["Hello!"])) as url:
        status, shown, _ = dsagent("doctor", "--model", "m", "--base-url", url, "--bank", dead_url)
    assert (status, shown.count(" FAILED: ")) == (1, 3)
    assert all(words in shown for words in ("--sandbox", "Qdrant server", "instruction-tuned"))
