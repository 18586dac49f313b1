"""What `show` and `result.json` say of a run, and what `show` may replace."""

from pathlib import Path

from dsagent import Run
from dsagent.agents.history import History
from dsagent.agents.messages import Attempt
from dsagent.orchestration.runs.result import summarise_run

RUN = Path(__file__).parents[1] / "stored/development"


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
