"""`dsagent bench`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dsagent.cli import options
from dsagent.cli.options import say
from dsagent.runtime.errors import DsagentError, InputError

if TYPE_CHECKING:
    from dsagent.bench.rows import Row

_VARIANTS = (
    "full, no-rank, no-cases, research-agent; nearest, zero-shot, random, advice, two-examples, three-examples; "
    "or development, deployment or all for several. Repeatable."
)


def bench(
    tasks: Annotated[Path, Argument(metavar="DIR", help="Has a folder for each task, at any depth.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="For the results. Give it again to resume.")],
    variant: Annotated[list[str] | None, Option(metavar="NAME", help=_VARIANTS)] = None,
    model: Annotated[list[str] | None, Option(metavar="NAME", help="As for develop. Repeatable.")] = None,
    seeds: Annotated[int, Option(metavar="N", help="Runs of each, with seeds from --seed up.")] = 1,
    seed: Annotated[list[int] | None, Option(metavar="N", help="0 by default. Repeatable.")] = None,
    then_deploy: Annotated[
        Path | None, Option(metavar="DIR", help="Deploy on these tasks, with only what the first ones retained.")
    ] = None,
    protocol: options.Protocol = "ours",
    workers: Annotated[int | None, Option(metavar="N", help="Runs at a time, on a local Dask cluster.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    allow: Annotated[
        list[str] | None, Option(metavar="FILE.py:NAME", help="A Python metric that a task names. Repeatable.")
    ] = None,
    base_url: options.BaseUrl = None,
    iterations: options.Iterations = 5,
    replays: options.Replays = None,
    script_seconds: options.ScriptSeconds = 300,
    max_seconds: options.MaxSeconds = None,
    max_cost: options.MaxCost = None,
    price: options.Price = None,
    context_tokens: options.ContextTokens = None,
    reply_seconds: options.ReplySeconds = None,
    no_samples: options.NoSamples = False,
    sandbox: options.Sandbox = "auto",
    bank: options.Bank = None,
    no_shipped_cases: options.NoShipped = False,
    embedder: options.Embedder = None,
) -> None:
    """Compare variants, models and seeds on many tasks. Budgets are for each run."""
    flags = locals() | {"price": options.price_of(price), "samples": not no_samples}
    from dsagent.agents.settings import Settings
    from dsagent.bench import tables
    from dsagent.bench.experiment import Experiment
    from dsagent.views.console import make_console, table

    if seeds < 1:
        raise InputError(f"--seeds cannot be {seeds}. Give 1 or more.")
    shared = {key: flags[key] for key in Settings.model_fields.keys() & flags.keys() - {"model", "seed", "variant"}}
    settings = Settings.model_validate(shared | {"shipped_cases": not no_shipped_cases})
    models = model or [os.environ.get("DSAGENT_MODEL") or "local"]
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
        count = f"{len(failed)} of {len(rows)} run(s) failed. Repeat the command to try them again."
        if len(failed) == len(rows):
            raise DsagentError(f"{count} The first: {failed[0].error}")
        say(count, "yellow")


def _announce(row: "Row", done: int, total: int) -> None:
    where, score = ("validation", row.validation) if row.test is None else ("test", row.test)
    outcome = row.error or f"{row.status}, {where} {row.metric} {score:.5g}, {row.seconds:.0f} s"
    say(f"[{done}/{total}] {row.task}, {row.variant}, {row.model}, seed {row.seed}: {outcome}", "red" * bool(row.error))
