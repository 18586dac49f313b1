"""Defines what the agents say during an iteration."""

from typing import Literal

from pydantic import BaseModel

from dsagent.agents.messages.spoken import Spoken
from dsagent.casebank.case import Case, Hit
from dsagent.runtime.quoting import fence


class Retrieved(Spoken, frozen=True):
    type: Literal["retrieved"] = "retrieved"
    cases: list[Hit]
    """These are for the Ranker, the most promising first."""
    replays: list[Hit] = []
    steps: list[Case] = []
    """The Stepper may try these on the best replay. The most promising is first."""
    deferred: bool = False
    """Whether the Ranker's cases follow after the replays, so that the replays do not wait for the embedder."""
    has_fallback: bool = False
    """Whether a deployment's first replay is only the cheapest, so that the next runs even if this one works."""
    note: str = ""

    def _lines(self) -> list[str]:
        found = {"These cases will be replayed:": self.replays, "These cases are the closest:": self.cases}
        lists = [[heading, *(f"- {hit.case.title}" for hit in hits)] for heading, hits in found.items() if hits]
        return [*(line for lines in lists for line in lines), self.note]


class Ranking(Spoken, frozen=True):
    type: Literal["ranking"] = "ranking"
    proposed: list[str]
    """These are the ids of the cases that the model named, in its order."""
    order: list[str]
    """This is the final order of all the cases, which also weighs similarity and past results."""
    titles: dict[str, str] = {}
    reasons: str = ""
    """These are the words of the reply besides the order."""

    def _lines(self) -> list[str]:
        return [self.reasons, *(f"{place}. {self.titles.get(case, case)}" for place, case in enumerate(self.order, 1))]


class Advice(Spoken, frozen=True):
    """One of the user's advisers speaks before the plan. `source` is its own name."""

    type: Literal["advice"] = "advice"
    text: str


Move = Literal["draft", "change", "merge", "tune", "look"]
"""A plan starts afresh, changes a script, merges scripts, tunes one, or has the Analyst look at the data."""


class Plan(Spoken, frozen=True):
    type: Literal["plan"] = "plan"
    case: str | None
    text: str
    move: Move = "change"
    parents: list[int] = []
    """The move starts from the attempts with these numbers."""
    usable: bool = True
    """A plan is unusable if it is empty or has already been tried in vain."""

    def _lines(self) -> list[str]:
        return [" ".join(["Move:", self.move, *map(str, self.parents)]), self.text]


class Draft(BaseModel, frozen=True):
    """Holds one of the candidates in a reply."""

    code: str
    """This is a whole script, with any earlier scripts that it uses written into it."""
    own: str = ""
    """If it uses earlier scripts, this is the code without them."""
    name: str = ""
    parents: list[int] = []
    """It changes or uses the attempts with these numbers."""
    repairs: list[str] = []
    """Lists what was mended without asking a model."""
    fault: str | None = None
    """Says why the script must not be run."""

    @property
    def written(self) -> str:
        return self.own or self.code


class Script(Spoken, Draft, frozen=True):
    """Holds the first candidate of a reply, and the others as its variants."""

    type: Literal["script"] = "script"
    variants: list[Draft] = []
    remark: str = ""
    """These are the words of the reply that stand outside its code."""
    changed: bool | None = None
    """Whether the Adapter's syntax tree differs from each example's. None if it saw no script or wrote none."""

    @property
    def drafts(self) -> list[Draft]:
        return [self, *self.variants]

    def _lines(self) -> list[str]:
        return [self.remark, *(line for d in self.drafts for line in (d.name, d.fault or fence(d.written, "python")))]


class Reflection(Spoken, frozen=True):
    type: Literal["reflection"] = "reflection"
    text: str


Action = Literal["inspect", "edit", "run", "finish"]


class Step(Spoken, frozen=True):
    """The Researcher reflects and chooses an action."""

    type: Literal["step"] = "step"
    reflection: str
    log: str
    action: Action | None
    """This is None if the Researcher named no action that could be taken."""
    instruction: str = ""
    refusal: str = ""
    """Says why no action was taken."""

    def _lines(self) -> list[str]:
        return [self.log, f"Action: {self.action or 'none'}", self.instruction, self.refusal]


class Log(Spoken, frozen=True):
    type: Literal["log"] = "log"
    facts: str
    """The harness states the facts, so that no agent has to trust the model's account of a score."""
    text: str
    lesson: str = ""
    """After a gain, this says when and why the idea works, in words that suit other data too."""

    def _lines(self) -> list[str]:
        return [self.facts, self.text, self.lesson]


class Retained(Spoken, frozen=True):
    type: Literal["retained"] = "retained"
    case: str | None
    text: str
    draft: Case | None = None
    """This is the case without the data's cells, stored or not, so that `cases promote` needs no data."""
    lesson: Case | None = None
    """This is the insight that a clear gain left, likewise."""
