"""A case: a piece of experience that can be retrieved and reused."""

import hashlib
from collections.abc import Collection
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

CASE_FORMAT = 2

BankName = Literal["insight", "solution"]
CaseOrigin = Literal["shipped", "retained", "added"]


class Case(BaseModel, frozen=True):
    format: int = CASE_FORMAT
    id: str
    title: str
    text: str
    """An insight's advice, or what a solution does and where it worked."""
    banks: tuple[BankName, ...]
    """A retained case is in both."""
    kinds: tuple[str, ...]
    code: dict[str, str] = {}
    """By kind of task: a solution's whole script, or an insight's example."""
    origin: CaseOrigin
    author: str
    """For a case that is not shipped, who added it or started its run."""
    credit: str = ""
    """What of it a model wrote, and which model."""
    source: str = ""
    """Where the facts are from: a title and an address."""
    needs: tuple[str, ...] = ()
    """Traits without which the case does not apply."""
    prior: float = 0.5
    """From 0 to 1, how likely a solution is to be the best single script, before its track record is counted."""
    excels: tuple[str, ...] = Field(default=(), exclude=True)
    """Traits under which a shipped solution goes first, whatever its prior."""
    cost: float = 1.0
    """A solution's time, as a rough multiple of a linear model's."""
    columns: tuple[str, ...] = ()
    """Columns that the script names. It is replayed only on tasks that have them all."""
    task: str = ""
    """The text by which the task that it came from was retrieved."""
    metric: str | None = None
    score: float | None = None
    higher_is_better: bool | None = None
    run: str | None = None
    created: str | None = None

    @model_validator(mode="before")
    @classmethod
    def upgrade(cls, values: Any) -> Any:
        """Every stored case passes here, from a bank, an export or a transcript. Format 2 only added an origin."""
        return values | {"format": 2} if isinstance(values, dict) and values.get("format") == 1 else values

    @property
    def key(self) -> str:
        """The text that is embedded."""
        return self.task or f"{self.title}. {self.text}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    def suits(self, kind: str | None, traits: Collection[str] | None) -> bool:
        """None stands for any."""
        return (not kind or kind in self.kinds) and (traits is None or set(self.needs) <= set(traits))


class Hit(BaseModel, frozen=True):
    case: Case
    similarity: float
    """The cosine between the case and the query. 0 for a replay, which is not chosen by its text."""
    passages: tuple[int, ...] = ()
    """Of a long case, its passages by number, nearest first."""
