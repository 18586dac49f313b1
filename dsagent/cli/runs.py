"""The command `dsagent runs`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dsagent.cli.flags import command, say
from dsagent.runtime.errors import InputError, figure


@command()
def runs(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Names the folder that holds the runs.")] = Path("runs"),
    as_json: Annotated[bool, Option("--json", help="Prints each run's result.json, with its path.")] = False,
) -> None:
    """List past runs, from the oldest to the latest."""
    from dsagent.orchestration.runs.transcript import runs_in
    from dsagent.run import Run
    from dsagent.views.answer import money
    from dsagent.views.console import make_console, table

    if folder != Path("runs") and not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Check the path.")
    found = []
    for path in runs_in(folder):
        try:
            found.append(Run.open(path))
        except InputError as error:
            say(str(error), "yellow", stderr=True)
    if as_json:
        print(json.dumps([{"path": str(run.path), **run.result.model_dump(mode="json")} for run in found], indent=2))
    elif not found:
        say(f"There is no run in {folder}. Start one with: dsagent develop table.csv --target COLUMN")
    else:
        rows = [
            [
                str(run.path),
                run.result.status,
                run.result.metric,
                "" if run.score is None else figure(run.score) + " (validation)" * (run.result.test is None),
                f"{run.result.tokens:,}",
                money(run.result.cost),
                f"{run.result.seconds:.0f}",
            ]
            for run in found
        ]
        make_console().print(table(["Run", "status", "metric", "score", "tokens", "cost", "s"], rows))
