"""report.html: one file, with no script in it and nothing to fetch."""

from functools import cache
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Finished
from dsagent.orchestration.runs.picture import PICTURE, Picture
from dsagent.orchestration.runs.result import Result
from dsagent.runtime.formats.files import write_atomically
from dsagent.runtime.quoting import printable
from dsagent.tasks.summary import KINDS
from dsagent.views import answer, charts
from dsagent.views.code import coloured, diff_lines
from dsagent.views.turns import Turn, turns

REPORT = "report.html"


def write_report(folder: Path, history: History, result: Result) -> None:
    write_atomically(folder / REPORT, render(folder, history, result).encode(errors="replace"))


def render(folder: Path, history: History, result: Result, reloading: bool = True) -> str:
    """Unless `reloading` is off, the page of a live run loads itself anew every few seconds."""
    has_picture = history.all(Finished) and (folder / PICTURE).exists()
    groups = {"validation": answer.validation_scores(result), "test": answer.test_scores(result)}
    ends = [end for group in groups.values() for score in group for end in (score.value, *(score.interval or ()))]
    spoken = [turn for turn in turns(history) if turn.parts]
    chapters = [(title, list(own)) for title, own in groupby(spoken, key=lambda turn: turn.chapter)]
    return template("page.html.j2").render(
        history=history,
        brief=history.brief,
        task=history.brief.task,
        result=result,
        reloading=reloading and result.status == "running",
        groups=groups,
        scale=charts.Axis.around(ends, 0, 100, room=0.03),
        progress=charts.progress(history),
        picture=Picture.model_validate_json((folder / PICTURE).read_bytes()) if has_picture else None,
        chapters=[(title, _outcome(own), own) for title, own in chapters],
    )


def template(name: str) -> Template:
    return _environment().get_template(name)


def _outcome(chapter: list[Turn]) -> str:
    """Of an iteration, for its heading."""
    attempts = [
        turn.message for turn in chapter if isinstance(turn.message, Attempt) and turn.message.origin == "agents"
    ]
    return attempts[-1].verdict if attempts else ""


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        finalize=lambda value: printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(coloured=coloured, diff_lines=diff_lines, score=lambda value: f"{value:.5g}")
    environment.globals.update(answer=answer, kinds=KINDS, Plot=charts.Plot)
    return environment
