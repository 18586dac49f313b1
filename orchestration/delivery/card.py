"""An export's MODEL_CARD.md."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dsagent.agents.messages import Attempt, Finished
from dsagent.orchestration.delivery.contents import carried_data
from dsagent.orchestration.runs.authorship import author_of, cases_behind
from dsagent.orchestration.runs.finished_run import FinishedRun
from dsagent.orchestration.runs.result import summarise_run
from dsagent.runtime.quoting import markdown_text
from dsagent.tasks.summary import KINDS, Interval


def model_card(run: FinishedRun, description: dict[str, Any]) -> str:
    history, attempts = run.history, run.history.all(Attempt)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text=markdown_text, interval=_interval)
    members = [
        member | {"author": author_of(history, attempt), "cases": cases_behind(history, attempt)}
        for member in description["members"]
        for attempt in [attempts[member["attempt"]]]
    ]
    return environment.get_template("card.md.j2").render(
        brief=history.brief,
        task=history.brief.task,
        carried=carried_data(run),
        kind=KINDS[history.brief.task.kind],
        data=Path(history.brief.data).name,
        result=summarise_run(history, "completed"),
        notes=history.last(Finished).notes,
        members=members,
        pretrained=sorted({name for member in members for name in member["pretrained"]}),
        intake=run.model.intake,
        python=description["python"],
    )


def _interval(interval: Interval | None) -> str:
    return f"{interval[0]:.4g} to {interval[1]:.4g}" if interval else "none"
