"""The command `dsagent evaluate`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from dsagent.cli.flags import FinishedRun, Json, NewerHistory, NewerTables, command, say
from dsagent.options import named
from dsagent.runtime.errors import counted, figure

if TYPE_CHECKING:
    from dsagent.orchestration.delivery.verdict import Evaluation

FAILED = 4
_PROMISED_ON = {"test": "on the test rows", "holdout": "on the holdout", "validation": "in validation"}
_VERDICTS = {
    "worse": "The model does worse than it promised, by more than chance. `dsagent refit` trains it on newer rows.",
    "as promised": "The model does as it promised, within what chance would explain.",
    "better": "The model does better than it promised, by more than chance.",
    "unclear": "There are too few rows to tell whether the model keeps its promise.",
}


@command(named("table", "query", "sandbox", "gpu"))
def evaluate(
    run: FinishedRun,
    rows: Annotated[str, Argument(metavar="ROWS", help="Names a table or database of new rows with their answers.")],
    limit: Annotated[
        float | None,
        Option(metavar="SCORE", help="Sets the worst score that passes, in place of the run's own score."),
    ] = None,
    as_json: Json = False,
    history: NewerHistory = None,
    join: NewerTables = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Lets someone else's run use this library or metric. You can repeat it."),
    ] = None,
    table: str | None = None,
    query: str | None = None,
    **values: Any,
) -> None:
    """Score a run's model on rows whose answers have come in. The exit status is 4 if it has become worse."""
    from dsagent import evaluating
    from dsagent.orchestration.runs.observer import Observer
    from dsagent.run import open_allowed
    from dsagent.tasks.databases.selection import Selection

    class Notices(Observer):
        def notice(self, text: str) -> None:
            say(text, stderr=True)

    spec = evaluating.allowed_spec(run, allow or ())
    with open_allowed(run, Notices(), allow or (), **values) as predictor:
        selection = Selection(table=table, query=query)
        found = evaluating.evaluate(predictor, spec, rows, history, limit, join or (), selection)
    if as_json:
        print(found.model_dump_json(indent=2))
    else:
        _show(found)
    if not found.passed:
        raise Exit(FAILED)


def _show(found: "Evaluation") -> None:
    from dsagent.views.answer import span
    from dsagent.views.console import make_console, table

    for note in (*found.notes, *found.drift):
        say(note, "yellow")
    metric = f"{found.metric} ({'higher' if found.higher_is_better else 'lower'} is better)"
    rows = [
        [f"Promised, {_PROMISED_ON[found.promised_on]}", figure(found.promised), span(found.promised_interval)],
        [f"Now, on {counted(found.rows, 'row')}", figure(found.score), span(found.interval)],
    ]
    make_console().print(table(["", metric, "95% interval"], rows))
    say(_VERDICTS[found.verdict], "bold")
    if found.limit is not None:
        say(f"The score is {'within' if found.passed else 'worse than'} your limit of {found.limit:g}.", "bold")
