"""`dsagent develop`."""

import re
import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dsagent.cli import inspection as form
from dsagent.cli import options
from dsagent.options import Seat
from dsagent.runtime.errors import InputError

Name = str | None
Names = list[str] | None
Limit = float | None


def develop(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A table, or a folder with train.csv, test.csv and task.yaml.")
    ],
    target: Annotated[Names, Option(metavar="COL", help="The column to predict. Repeat it for several.")] = None,
    describe: Annotated[Name, Option(metavar="TEXT", help="What the rows are, and what to predict.")] = None,
    metric: Annotated[Name, Option(metavar="M", help="accuracy, roc_auc, rmse, mae and more, or FILE.py:NAME.")] = None,
    direction: Annotated[Name, Option(metavar="D", help="higher or lower: what is better in your own metric.")] = None,
    problem: Annotated[Name, Option(metavar="P", help="classification or regression.")] = None,
    modality: Annotated[Name, Option(metavar="M", help="tabular, text or time_series.")] = None,
    positive_label: Annotated[Name, Option(metavar="CLASS", help="Of two classes, the one to look for.")] = None,
    label_separator: Annotated[Name, Option(metavar="TEXT", help="The target lists tags, with this between.")] = None,
    test: Annotated[Name, Option(metavar="FILE", help="Rows to predict, with labels or without.")] = None,
    valid: Annotated[Name, Option(metavar="FILE", help="Rows to validate on, in place of folds.")] = None,
    sample_submission: Annotated[Name, Option(metavar="FILE", help="The format for submission.csv.")] = None,
    join: Annotated[Names, Option(metavar="FILE:KEY", help="A side table to look up or sum up. Repeatable.")] = None,
    id_column: Annotated[Name, Option(metavar="COL", help="Names each row; not learnt from.")] = None,
    text_column: Annotated[Names, Option(metavar="COL", help="Holds free text. Repeatable.")] = None,
    weight_column: Annotated[Name, Option(metavar="COL", help="What each row counts for.")] = None,
    drop: Annotated[Names, Option(metavar="COL", help="Leave a column out. Repeatable.")] = None,
    types: Annotated[
        Names, Option("--type", metavar="COL=TYPE", help="number, category, text, date or id. Repeatable.")
    ] = None,
    trust: Annotated[Names, Option(metavar="NAME", help="Close a leak warning that you have checked.")] = None,
    group_column: Annotated[Name, Option(metavar="COL", help="Keep rows that share its value in one fold.")] = None,
    time_column: Annotated[Name, Option(metavar="COL", help="Validate on later rows than those learnt from.")] = None,
    gap: Annotated[Name, Option(metavar="N", help="Time left out before validation: steps, or 30d, 2w, 1mo.")] = None,
    series_column: Annotated[Names, Option(metavar="COL", help="Tells series or sequences apart. Repeatable.")] = None,
    horizon: Annotated[int | None, Option(metavar="N", help="Steps to forecast.")] = None,
    season: Annotated[int | None, Option(metavar="N", help="Steps in a seasonal cycle.")] = None,
    known: Annotated[Names, Option(metavar="COL", help="Known in advance when forecasting. Repeatable.")] = None,
    encoding: form.Encoding = None,
    separator: form.Separator = None,
    sheet: form.Sheet = None,
    header_line: form.HeaderLine = None,
    missing: form.Missing = None,
    decimal: form.Decimal = None,
    date_order: form.DateOrder = None,
    name: Annotated[Name, Option(metavar="TEXT", help="The task's name.")] = None,
    source: Annotated[Name, Option(metavar="TEXT", help="Where the data is from, for the record.")] = None,
    licence: Annotated[Name, Option("--license", metavar="TEXT", help="The data's licence, for the record.")] = None,
    model: options.Model = "local",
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
    max_predict_ms: Annotated[Limit, Option(metavar="MS", help="Time to predict 1,000 rows.")] = None,
    max_model_mb: Annotated[Limit, Option(metavar="MB", help="Size of the saved model.")] = None,
    sandbox: options.Sandbox = "auto",
    seed: Annotated[int, Option(metavar="N", help="Sets the folds and the scripts' random numbers.")] = 0,
    out: options.Out = None,
    exact_values: options.ExactValues = False,
    bank: options.Bank = None,
    no_shipped_cases: options.NoShipped = False,
    embedder: options.Embedder = None,
    no_retain: Annotated[bool, Option("--no-retain", help="Keep this run out of the case bank.")] = False,
    human: Annotated[Names, Option(metavar="ROLE", help="Take a seat yourself, such as planner. Repeatable.")] = None,
    review: Annotated[
        Names,
        Option(metavar="POINT", help="Pause at each ranking, plan, script, result, iteration or retain. Repeatable."),
    ] = None,
    seat: Annotated[
        Names, Option(metavar="ROLE=MODEL", help="Another model for a role, or MODEL@URL. Repeatable.")
    ] = None,
    seat_key: Annotated[
        Names, Option(metavar="ROLE=VARIABLE", help="The environment variable with a seat's key. Repeatable.")
    ] = None,
    seat_price: Annotated[Names, Option(metavar="ROLE=IN,OUT", help="As --price, for a seat. Repeatable.")] = None,
    prompt: Annotated[Names, Option(metavar="ROLE=FILE", help="Add to a role's prompt. Repeatable.")] = None,
    protocol: options.Protocol = "ours",
    variant: Annotated[str, Option(metavar="NAME", help="full, no-rank, no-cases or research-agent.")] = "full",
) -> None:
    """Build a model for a table. What you leave out is inferred and shown."""
    start("development", dict(locals()))


def start(stage: str, flags: dict[str, Any]) -> None:
    """From the flags to the arguments of `dsagent.develop` or `dsagent.deploy`."""
    started = time.monotonic()
    from dsagent import scripting

    data, seats = flags.pop("data"), _seats(*map(flags.pop, ("seat", "seat_key", "seat_price", "prompt")))
    flags |= {"license": flags.pop("licence"), "shipped_cases": not flags.pop("no_shipped_cases"), "seats": seats}
    flags |= {"samples": not flags.pop("no_samples"), "price": options.price_of(flags["price"])}
    if "no_retain" in flags:
        flags["retain"] = not flags.pop("no_retain")
    scripting.start(stage, data, flags, started=started)


def _seats(models: Names, keys: Names, prices: Names, prompts: Names) -> dict[str, Seat]:
    from dsagent.runtime.formats.files import read_text

    def pairs(values: Names, flag: str, form: str) -> list[tuple[str, str]]:
        parts = [value.partition("=") for value in values or ()]
        if not all(map(all, parts)):
            # The value is not repeated, since it may hold a key.
            raise InputError(f"A value of {flag} is not of the form ROLE={form}.")
        return [(role.strip().lower(), rest) for role, _, rest in parts]

    seats: dict[str, dict[str, Any]] = defaultdict(dict)
    for role, model in pairs(models, "--seat", "MODEL"):
        name, *url = re.split("@(?=https?://)", model, maxsplit=1)
        seats[role].update(model=name, base_url=url[0] if url else None)
    for role, variable in pairs(keys, "--seat-key", "VARIABLE"):
        seats[role]["key_variable"] = variable
    for role, price in pairs(prices, "--seat-price", "IN,OUT"):
        seats[role]["price"] = options.price_of(price)
    for role, file in pairs(prompts, "--prompt", "FILE"):
        seats[role]["prompt"] = read_text(Path(file))[0]
    return {role: Seat(**fields) for role, fields in seats.items()}
