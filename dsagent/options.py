"""The keyword arguments of `develop` and `deploy`. Each is the flag of the same name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    import pandas as pd
    from autogen_agentchat.base import ChatAgent

    from dsagent.agents.people import Person
    from dsagent.orchestration.runs.observer import Observer

File = str | PathLike[str]
Names = str | Sequence[str]


@dataclass(frozen=True)
class Seat:
    """What one role has that differs from the run's."""

    model: str | None = None
    base_url: str | None = None
    prompt: str | None = None
    """`{default}` in it stands for the usual prompt. Without that, it is added to the usual one."""
    system: str | None = None
    """In place of the system message."""
    agent: "ChatAgent | None" = None
    """An AutoGen agent, in place of a model."""
    key_variable: str | None = None
    """The name of the environment variable that holds the key for this seat's endpoint."""
    price: tuple[float, float] | None = None
    """US dollars for a million tokens read, and for a million written."""


class Talk(TypedDict, total=False):
    """Who takes part, and who watches."""

    seats: "Mapping[str, Seat | str | ChatAgent]"
    reviewers: "Mapping[str, ChatAgent]"
    ask: "Person | Any"
    """A function of a Question, which may be async, or a UserProxyAgent."""
    show: "bool | Observer"
    sandbox: str


class Options(Talk, total=False):
    target: Names
    describe: str
    metric: str
    direction: str
    problem: str
    modality: str
    positive_label: str | int | bool
    label_separator: str
    test: "File | pd.DataFrame"
    valid: "File | pd.DataFrame"
    sample_submission: File
    join: Names
    id_column: str
    text_column: Names
    weight_column: str
    drop: Names
    types: Mapping[str, str] | Sequence[str]
    trust: Names
    group_column: str
    time_column: str
    gap: str | int
    series_column: Names
    horizon: int
    season: int
    known: Names
    encoding: str
    separator: str
    sheet: str
    header_line: int
    missing: Names
    decimal: str
    date_order: str
    name: str
    source: str
    license: str
    model: str
    base_url: str
    human: Names
    review: Names
    script_seconds: float
    max_seconds: float
    max_cost: float
    price: tuple[float, float]
    context_tokens: int
    reply_seconds: float
    samples: bool
    max_predict_ms: float
    max_model_mb: float
    seed: int
    out: File
    exact_values: bool
    bank: File
    shipped_cases: bool
    embedder: str
    protocol: str


class DevelopOptions(Options, total=False):
    iterations: int
    replays: int
    retain: bool
    variant: str


class DeployOptions(Options, total=False):
    examples: int
    random_example: bool
    advice: bool
