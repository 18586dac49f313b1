"""Defines the message that opens a run."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from dsagent.agents.messages.spoken import Spoken
from dsagent.agents.messages.steering import Earlier, Point, Start
from dsagent.agents.settings import Adaptation, Settings
from dsagent.casebank.case import Case
from dsagent.tasks.spec import TaskSpec
from dsagent.tasks.summary import TaskSummary

TRANSCRIPT_FORMAT = 3


class Refitting(BaseModel, frozen=True):
    """Describes the model that a refit trains again."""

    run: str
    scripts: list[Case]
    weights: list[float]
    rounded: list[str] = []
    """The predictions of these targets are rounded to the values that they take."""
    calibration: dict[str, Any] = {}
    settled_for: str = ""
    """The calibration and its threshold are kept, unless the task now asks for something other than this."""


PackageName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$")]


class Library(BaseModel, frozen=True):
    """A package that `--library` named or brought along. The patterns keep pip's options out of a stored run."""

    name: PackageName
    version: str = Field(pattern=r"^\w[\w.+!-]*$")
    modules: tuple[Annotated[str, Field(pattern=r"^\w+$")], ...] = ()
    """Scripts import it by these names. A package that was only brought along has none."""
    needs: tuple[PackageName, ...] = ()
    """It needs these of the packages that were there before it."""
    wheel: str | None = Field(default=None, pattern=r"^\w[\w.+!-]*\.whl$")
    """This is the name of the user's own wheel, of which the run keeps a copy."""
    digest: str | None = None

    @property
    def pin(self) -> str:
        return f"{self.name}=={self.version}"


Stage = Literal["development", "deployment", "refit"]


class Brief(Spoken, frozen=True):
    """Opens the conversation, with all that it depends on."""

    type: Literal["brief"] = "brief"
    format: int = TRANSCRIPT_FORMAT
    version: str
    run: str
    started: str
    data: str
    settings: Settings
    task: TaskSummary
    model: str | None
    sandbox: str
    bank: str
    libraries: dict[str, str]
    added: list[Library] = []
    script_task: dict[str, Any]
    """Scripts get this as their `task` argument."""
    sandboxes: int = 1
    """So many scripts can run side by side."""
    author: str | None = None
    """This person started the run."""
    adaptation: Adaptation | None = None
    refitting: Refitting | None = None
    seats: dict[str, str] = {}
    """Maps each role to who has it: a model's name, `human`, `agent NAME` or `none`."""
    reviewers: list[tuple[Point, str]] = []
    """Lists who is asked at each point, in order."""
    advisers: dict[str, str] = {}
    """Maps the name of each adviser to `human` or `agent NAME`, in the order in which they speak."""
    until: bool = False
    """Whether the user gave a condition on which the search stops."""
    given: TaskSpec | None = None
    """This is what the user said about the task. A resumed run reads the data again with it."""
    notes: str = ""
    """This is the text of `--notes`."""
    start: Start | None = None
    continues: Earlier | None = None

    @property
    def stage(self) -> Stage:
        return "deployment" if self.adaptation else "refit" if self.refitting else "development"

    def _lines(self) -> list[str]:
        task, better = self.task, "higher" if self.task.higher_is_better else "lower"
        goal = f"Predict {' and '.join(task.spec.target)} from {task.rows:,} rows."
        return [f"{goal} The metric is {task.metric}, and {better} is better.", task.spec.description or ""]

    @property
    def last_iteration(self) -> int:
        """A continuation counts on from the iterations that it inherits."""
        return self.settings.iterations + (self.continues.iterations if self.continues else 0)
