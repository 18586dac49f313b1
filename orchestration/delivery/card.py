"""Writes an export's MODEL_CARD.md, and lists the user's data that the export carries."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dsagent.agents.messages import Attempt, Finished
from dsagent.orchestration.runs.authorship import author_of, cases_behind
from dsagent.orchestration.runs.finished_run import FinishedRun
from dsagent.orchestration.runs.result import summarise_run
from dsagent.runtime.errors import counted, figure, listed
from dsagent.runtime.quoting import markdown_text
from dsagent.runtime.reference import REFERENCE
from dsagent.runtime.saved import DESCRIPTION, LATEST, PAST
from dsagent.tasks.summary import KINDS, Interval

JOIN_TABLE = "model/join-{}.parquet"


def model_card(run: FinishedRun, description: dict[str, Any]) -> str:
    history, attempts = run.history, run.history.all(Attempt)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text=markdown_text, interval=_interval, counted=counted, figure=figure)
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
        notes=[*history.last(Finished).in_use, *history.last(Finished).notes],
        members=members,
        pretrained=sorted({name for member in members for name in member["pretrained"]}),
        intake=run.model.intake,
        can_explain=bool(run.model.reference)
        and not (run.model.intake.forecast or history.brief.task.spec.image_columns),
        python=description["python"],
    )


def _interval(interval: Interval | None) -> str:
    return f"{figure(interval[0], 4)} to {figure(interval[1], 4)}" if interval else "none"


def carried_data(run: FinishedRun) -> list[str]:
    """Says what data the export carries, in one sentence for each kind of file."""
    intake, first = run.model.intake, run.model.members[0]
    sentences = []
    for number, join in enumerate(intake.joins.values()):
        sentences.append(f"{JOIN_TABLE.format(number)} holds {join.holding}.")
    if intake.latest is not None:
        names = [column.name for column in intake.columns if column.name in intake.latest]
        sentences.append(
            f"{LATEST} holds the last training row of each of {len(intake.latest):,} series, with {listed(names, 12)}."
        )
    if past := run.model.past():
        sentences.append(f"{PAST} holds all {len(past):,} training rows, to which --history adds. You can delete it.")
    sources = [column for join in intake.joins.values() for column in join.sources]
    if names := [column.name for column in (*intake.columns, *sources) if column.categories]:
        sentences.append(f"{DESCRIPTION} holds the categories of {listed(names, 12)}, to know them in other spellings.")
    if names := [target for target, own in run.model.levels.items() if own]:
        sentences.append(f"{DESCRIPTION} holds the values that {listed(names, 12)} can take, to round to them.")
    if any(spread.series for spread in first.spreads.values()):
        sentences.append(f"{DESCRIPTION} holds the name of each series, with the size of its errors, for the ranges.")
    if run.model.reference and run.model.reference.features:
        sentences.append(
            f"{REFERENCE} holds no row, but it sums up each column with some of its values: the least, the greatest "
            "and other quantiles of numbers, quantiles of dates, and the commonest categories."
        )
    labels = ", with the class labels" if first.output.classes else ""
    return [
        *sentences,
        f"{DESCRIPTION}, schema.json and MODEL_CARD.md hold the task's description and the names of the files and "
        f"columns{labels}. A warning on the card can quote a cell.",
        "The fitted models in model/ can hold categories, words, a series' history or whole training rows, and the "
        "scripts can quote cells.",
    ]
