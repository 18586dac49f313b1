import io
import os
import sys
from pathlib import Path

import pytest

from dsagent import hinting
from dsagent.agents.messages import Plan, Ranking, Review
from dsagent.orchestration.runs import questions
from dsagent.run import Run
from support import LINEAR, ScriptedModel, chat_endpoint, linear_table, write_csv

pytestmark = pytest.mark.usefixtures("two_folds")

RUN = Path("run")
QUICK = ["--target", "y", "--iterations", "1", "--replays", "0", "--out", "run"]
WITH_WORDS = """
import support
from dsagent import environment
from dsagent.cli.app import main
environment.SentenceEmbedder = lambda *_, **__: support.WordEmbedder()
main()
"""


def test_a_person_at_a_real_terminal_whose_questions_the_page_can_settle(sandbox, table_path, tmp_path, monkeypatch):
    pexpect = pytest.importorskip("pexpect")
    editor = tmp_path / "my editor.py"
    editor.write_text("import sys\nopen(sys.argv[1], 'a').write('And scale it.')")
    monkeypatch.setenv("EDITOR", f"{sys.executable} '{editor}'")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    with chat_endpoint(ScriptedModel()) as url:
        options = ["--model", "m", "--base-url", url, "--human", "planner", "--review", "script"]
        options += ["--human", "ranker", "--review", "ranking"]
        options += ["--valid", str(write_csv(tmp_path / "valid.csv", linear_table(40, seed=1)))]
        arguments = ["-c", WITH_WORDS, "develop", "table.csv", *QUICK, *options]
        with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=120) as terminal:
            terminal.expect_exact("You are the Ranker")
            terminal.send("half a line")
            questions.answer(RUN, questions.open_question(RUN).id, "[2] > [1]", "grace")
            terminal.expect_exact("grace has answered in the browser")
            terminal.expect_exact("Review the ranking")
            hinting.request(RUN, Run.open(RUN).history, "give_back", "ranking")
            terminal.expect_exact("closed in the browser")
            for words, keys in [("type e to edit it", "e"), ("And scale it.", ""), ("Review the script", "v")]:
                terminal.expect_exact(words)
                terminal.sendline(keys)
            terminal.expect_exact("about to be run")
            terminal.sendeof()
            terminal.expect_exact("dsagent resume run")
            terminal.expect(pexpect.EOF)
    run = Run.open("run")
    assert (run.result.status, run.history.last(Plan).text) == ("waiting", "Plan number 1.\nAnd scale it.")
    assert (run.history.last(Ranking).calls[-1].by, run.history.all(Review)) == ("grace", [])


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
