"""The command `dsagent bench`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dsagent.cli.flags import command, say
from dsagent.options import BANK, named, settings_of
from dsagent.runtime.errors import DsagentError, InputError, counted, figure

if TYPE_CHECKING:
    from dsagent.bench.rows import Row

_VARIANTS = (
    "Adds a variant. Those of develop are full (the default), no-rank, no-cases and research-agent. Those of deploy "
    "are nearest, zero-shot, random, advice, two-examples and three-examples. Give development, deployment or all "
    "for a whole group. You can repeat it."
)


@command(
    named("protocol", "base_url", "iterations", "replays", "script_seconds", "max_seconds", "max_cost", "price")
    | named("context_tokens", "reply_seconds", "samples", "sandbox")
    | BANK
)
def bench(
    tasks: Annotated[Path, Argument(metavar="DIR", help="Names a folder with a folder for each task, at any depth.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="Names the folder for the results. Give it again to resume.")],
    variant: Annotated[list[str] | None, Option(metavar="NAME", help=_VARIANTS)] = None,
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help="Adds a language model, as for develop. You can repeat it.")
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="Repeats each run N times, with seeds from --seed up.")] = 1,
    seed: Annotated[
        list[int] | None, Option(metavar="N", help="Adds a seed. The default is 0. You can repeat it.")
    ] = None,
    then_deploy: Annotated[
        Path | None, Option(metavar="DIR", help="Then deploys on these tasks, with only the cases that were retained.")
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Makes N runs at a time, on a local Dask cluster.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Sends the runs to this Dask cluster.")] = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="FILE.py:NAME", help="Allows a Python metric that a task names. You can repeat it."),
    ] = None,
    **values: Any,
) -> None:
    """Compare variants, language models and seeds on many tasks. The limits apply to each run."""
    from dsagent.bench import tables
    from dsagent.bench.experiment import Experiment
    from dsagent.views.console import make_console, table

    if seeds < 1:
        raise InputError(f"--seeds cannot be {seeds}. Give 1 or more.")
    settings = settings_of(values)
    models = model or [settings.model]
    numbers = [first + step for first in seed or [0] for step in range(seeds)]
    experiment = Experiment(
        tasks, out, settings, variant or (), models, numbers, then_deploy, workers, scheduler, allow or ()
    )
    try:
        rows = experiment.run(say, _announce)
    except KeyboardInterrupt:
        say("\nStopped. The finished runs are kept: repeat the command to go on.")
        raise
    for stage, arms in tables.by_stage(rows).items():
        header, *lines = tables.summary(stage, arms)
        make_console().print("", table(header, lines))
    say(f"\nSee {out / tables.PAGE} and {out / tables.TABLE}.")
    if failed := [row for row in rows if row.error]:
        count = f"{len(failed)} of {counted(len(rows), 'run')} failed. Repeat the command to try them again."
        if len(failed) == len(rows):
            raise DsagentError(f"{count} The first: {failed[0].error}")
        say(count, "yellow")


def _announce(row: "Row", done: int, total: int) -> None:
    where, score = ("validation", row.validation) if row.test is None else ("test", row.test)
    outcome = row.error or f"{row.status}, {where} {row.metric} {figure(score or 0)}, {row.seconds:.0f} s"
    say(f"[{done}/{total}] {row.task}, {row.variant}, {row.model}, seed {row.seed}: {outcome}", "red" * bool(row.error))
