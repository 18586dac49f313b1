"""`dsagent predict`, `refit`, `resume` and `export`: what can be done with a run."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dsagent.cli.options import ExactValues, Out, Sandbox, say

Run = Annotated[Path, Argument(metavar="RUN", help="A finished run's folder.")]
Joins = Annotated[list[Path] | None, Option(metavar="FILE", help="A newer side table. Repeatable.")]
Horizon = Annotated[int | None, Option(metavar="N", help="Steps to forecast.")]


def predict(
    run: Run,
    out: Annotated[Path, Option(metavar="FILE", help="Ends in .csv, .tsv, .parquet or .xlsx.")],
    rows: Annotated[Path | None, Argument(metavar="ROWS", help="A table. A forecast can do without.")] = None,
    horizon: Horizon = None,
    threshold: Annotated[
        float | None, Option(metavar="P", help="The probability from which a row gets the positive class.")
    ] = None,
    join: Joins = None,
    sandbox: Sandbox = "auto",
    exact_values: ExactValues = False,
    force: Annotated[bool, Option("--force", help="Replace FILE even if it holds no earlier predictions.")] = False,
) -> None:
    """Predict new rows with a run's model, in the sandbox."""
    from dsagent.views.live import LiveView

    with LiveView() as view:
        from dsagent import api
        from dsagent.runtime.serving import Order

        order = Order(rows, out, horizon, threshold, join or (), exact_values, force)
        report = api.predict(run, order, view, sandbox=sandbox)
    for note in report.notes:
        say(note, "yellow")
    say(f"Wrote {report.rows:,} row(s) to {out}.")


def refit(
    run: Run,
    data: Annotated[Path, Argument(metavar="DATA", help="All the rows to learn from: a file, or a task folder.")],
    out: Out = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Rows to predict, with labels or without.")] = None,
    join: Joins = None,
    horizon: Horizon = None,
    metric: Annotated[str | None, Option(metavar="M", help="Another metric, or where your own now is.")] = None,
    script_seconds: Annotated[
        float | None, Option(metavar="S", help="Time for a script. By default, the run's.")
    ] = None,
    sandbox: Sandbox = "auto",
) -> None:
    """Train a run's scripts on newer data, with no language model. This makes a new run."""
    from dsagent.tasks.spec import parse_spec
    from dsagent.views.live import LiveView

    spec = parse_spec(
        {"test": test, "join": list(map(str, join or ())), "horizon": horizon, "metric": metric}, "Options"
    )
    with LiveView() as view:
        from dsagent.api import run_refit

        view.conclude(
            run_refit(run, data, view, spec=spec, sandbox=sandbox, script_seconds=script_seconds, out=out).result
        )


def resume(
    run: Annotated[Path, Argument(metavar="RUN", help="A run that is waiting, or was stopped.")],
    data: Annotated[Path | None, Option("--data", metavar="DATA", help="Where the run's data now lies.")] = None,
    sandbox: Annotated[str | None, Option(metavar="KIND", help="By default the run's, but never unconfined.")] = None,
    finish: Annotated[bool, Option("--finish", help="Ask no model or person: end with the best so far.")] = False,
    bank: Annotated[str | None, Option(metavar="FOLDER_OR_URL", help="The case bank. By default, the run's.")] = None,
    allow: Annotated[
        list[str] | None, Option(metavar="NAME", help="A file, host or key for a run from elsewhere. Repeatable.")
    ] = None,
) -> None:
    """Carry a run on from its last message."""
    from dsagent import scripting

    scripting.resume(run, data=data, sandbox=sandbox or "", finish=finish, bank=bank, allow=allow or ())


def export(run: Run, folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Write a folder that predicts and refits without dsagent."""
    from dsagent.views.live import LiveView

    with LiveView() as view:
        from dsagent import api

        api.export(run, folder, view)
    say(f"Exported to {folder}. Its code runs there with no sandbox: read MODEL_CARD.md.")
    say(f"  pip install -r {shlex.quote(str(folder / 'requirements.txt'))}")
    say(f"  python {shlex.quote(str(folder / 'predict.py'))} ROWS OUT")
