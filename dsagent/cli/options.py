"""Options that several commands share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dsagent.runtime.errors import InputError, suggest

if TYPE_CHECKING:
    from dsagent.casebank.bank import CaseBank

Sandbox = Annotated[str, Option(metavar="KIND", help="auto, docker, local, or unconfined (no protection).")]
Out = Annotated[Path | None, Option(metavar="RUN", help="A new folder for the run. By default, one in runs/.")]
ExactValues = Annotated[
    bool, Option("--exact-values", help="Do not quote cells that a spreadsheet would run as formulas.")
]
Model = Annotated[
    str,
    Option(metavar="NAME", envvar="DSAGENT_MODEL", help="local, local:NAME_OR_FOLDER, none, or an endpoint's model."),
]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible endpoint. Key: OPENAI_API_KEY.")]
Protocol = Annotated[str, Option(metavar="NAME", help="ours, or paper for the method as it was published.")]
Bank = Annotated[
    str | None, Option(metavar="FOLDER_OR_URL", help="The case bank. By default QDRANT_URL, or one in DSAGENT_HOME.")
]
NoShipped = Annotated[bool, Option("--no-shipped-cases", help="Use only the bank's own cases.")]
Embedder = Annotated[
    str | None,
    Option(metavar="NAME_OR_FOLDER", envvar="DSAGENT_EMBEDDER", help="A sentence-transformers model for retrieval."),
]
Iterations = Annotated[int, Option(metavar="N", help="Experiments by the agents.")]
Replays = Annotated[
    int | None,
    Option(metavar="N", help="Solution cases to run as they are: 6, or 12 under --max-seconds with no agents."),
]
ScriptSeconds = Annotated[float, Option(metavar="S", help="Time for one script over all folds.")]
MaxSeconds = Annotated[float | None, Option(metavar="S", help="Time for the whole run, from start to exit.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="A ceiling on what the endpoints are paid.")]
Price = Annotated[str | None, Option(metavar="IN,OUT", help="The model's price, in USD for a million tokens.")]
ContextTokens = Annotated[int | None, Option(metavar="N", help="What the model can read and write.")]
ReplySeconds = Annotated[float | None, Option(metavar="S", help="How long to wait for an endpoint's reply.")]
NoSamples = Annotated[bool, Option("--no-samples", help="Keep cell values out of prompts and cases.")]


def price_of(text: str | None) -> tuple[float, float] | None:
    try:
        read, written = map(float, re.split("[,/:]", text.replace("$", ""))) if text else (None, None)
    except ValueError:
        raise InputError(f"--price {text} is not of the form IN,OUT. Write dollars, such as 2.5,10.") from None
    return None if read is None or written is None else (read, written)


def say(text: str, style: str = "", stderr: bool = False) -> None:
    from dsagent.views.console import make_console, plain

    make_console(stderr).print(plain(text, style), soft_wrap=True)


def bank_of(bank: str | None, no_shipped_cases: bool, embedder: str | None, checked: bool = True) -> "CaseBank":
    from dsagent.environment import open_bank

    opened = open_bank(lambda text: say(text, stderr=True), bank, not no_shipped_cases, embedder)
    if checked:
        opened.check()
    return opened


def kinds_of(names: Sequence[str]) -> tuple[str, ...]:
    """`text` stands for both text kinds, and `regression` for all three."""
    from dsagent.tasks.summary import KINDS

    named = {kind: {kind, *kind.rsplit("_", 1)} for kind in KINDS}
    for name in names:
        if not any(name in spellings for spellings in named.values()):
            raise InputError(f"No case is for the kind {name!r}. {suggest(name, KINDS)}")
    return tuple(kind for kind, spellings in named.items() if spellings & set(names))
