"""This module renders report.html, a single file that runs no script and fetches nothing."""

from base64 import b64encode
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from dsagent.agents.history import History
from dsagent.agents.messages import Findings, Finished
from dsagent.orchestration.runs.picture import PICTURE, Picture
from dsagent.orchestration.runs.result import Result
from dsagent.runtime.errors import counted, figure
from dsagent.runtime.formats.files import leads_out, write_atomically
from dsagent.runtime.quoting import printable
from dsagent.tasks.summary import KINDS
from dsagent.views import answer, charts
from dsagent.views.prose import coloured, rendered
from dsagent.views.tree import search_tree
from dsagent.views.turns import chapters, turns


def write_report(folder: Path, history: History, result: Result) -> None:
    write_atomically(folder / "report.html", render(folder, history, result).encode(errors="replace"))


def in_frame(folder: Path, history: History, result: Result) -> str:
    """A notebook shows the report in a frame, which keeps their styles apart."""
    page = escape(render(folder, history, result, reloading=False))
    return f'<iframe sandbox title="dsagent run" srcdoc="{page}" style="width:100%;height:44rem;border:0"></iframe>'


def render(folder: Path, history: History, result: Result, reloading: bool = True) -> str:
    """Unless `reloading` is off, the page of a live run loads itself anew every few seconds."""
    return template("page.html.j2").render(
        _values(folder, history, result),
        reloading=reloading and result.status == "running",
        tree=search_tree(history),
        plots=plots(folder, history.all(Findings)),
        chapters=chapters(turns(history)),
    )


def sections(folder: Path, history: History, result: Result, *names: str) -> Markup:
    """Renders only these blocks of the report, for the live page."""
    report = template("page.html.j2")
    context = report.new_context(_values(folder, history, result) | {"charts": template("charts.html.j2").module})
    return Markup("".join(piece for name in names for piece in report.blocks[name](context)))


def _values(folder: Path, history: History, result: Result) -> dict[str, Any]:
    has_picture = history.all(Finished) and (folder / PICTURE).exists()
    groups = {"validation": answer.validation_scores(result), "test": answer.test_scores(result)}
    ends = [end for group in groups.values() for score in group for end in (score.value, *(score.interval or ()))]
    return dict(  # noqa: C408
        history=history,
        brief=history.brief,
        task=history.brief.task,
        result=result,
        groups=groups,
        scale=charts.Axis.around(ends, 0, 100, room=0.03),
        progress=charts.progress(history),
        picture=Picture.model_validate_json((folder / PICTURE).read_bytes()) if has_picture else None,
    )


def plots(folder: Path, looks: list[Findings]) -> dict[str, str]:
    """Returns the Analyst's plots in Base64. A run from elsewhere could name any file, so only its own are read."""
    paths = {name: folder / name for findings in looks for name in findings.figures}
    own = {name: path for name, path in paths.items() if path.is_file() and not leads_out(path, folder)}
    return {name: b64encode(path.read_bytes()).decode() for name, path in own.items()}


def template(name: str) -> Template:
    return shared_environment().get_template(name)


@cache
def shared_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        finalize=lambda value: printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(coloured=coloured, rendered=rendered, counted=counted, score=figure)
    environment.globals.update(answer=answer, kinds=KINDS, Plot=charts.Plot)
    return environment
