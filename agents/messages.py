"""What the agents say to each other. A run's transcript is these records, one a line."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from dsagent.agents.models.base import Reply, Request
from dsagent.agents.settings import Adaptation, Settings
from dsagent.casebank.case import Case, Hit
from dsagent.tasks.spec import TaskSpec
from dsagent.tasks.summary import Interval, TaskSummary

TRANSCRIPT_FORMAT = 3
NO_MODEL, HUMAN = "none", "human"

Point = Literal["ranking", "plan", "script", "result", "iteration", "retain"]
"""Where a run can pause for a review."""


class Refitting(BaseModel, frozen=True):
    """The model that a refit makes anew."""

    run: str
    scripts: list[Case]
    weights: list[float]


Stage = Literal["development", "deployment", "refit"]


class Call(BaseModel, frozen=True):
    """One exchange with a model, exactly as it went."""

    model: str
    request: Request
    reply: Reply
    seconds: float
    human: bool = False
    """A person answered."""
    draft: "Call | None" = None
    """The model's answer that the person was offered."""

    @property
    def paid(self) -> "list[Call]":
        """What of it a model answered."""
        return [call for call in (self.draft, self) if call and not call.human and call.model != NO_MODEL]


class Spoken(BaseModel, frozen=True):
    source: str = ""
    """The speaker's name."""
    iteration: int = 0
    """0 before the first iteration."""
    elapsed: float = 0.0
    """Seconds since the run began."""
    calls: list[Call] = []
    human: bool = False
    """A person gave or approved these words."""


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
    script_task: dict[str, Any]
    """The `task` argument that scripts get."""
    author: str | None = None
    """Who started the run."""
    adaptation: Adaptation | None = None
    refitting: Refitting | None = None
    seats: dict[str, str] = {}
    """Who has each role: a model's name, `human`, `agent NAME` or `none`."""
    reviewers: list[tuple[Point, str]] = []
    """Who is asked at each point, in order."""
    given: TaskSpec | None = None
    """What the user said of the task, with which the data is read again on a resume."""

    @property
    def stage(self) -> Stage:
        return "deployment" if self.adaptation else "refit" if self.refitting else "development"


class Retrieved(Spoken, frozen=True):
    type: Literal["retrieved"] = "retrieved"
    cases: list[Hit]
    """For the Ranker, the most promising first."""
    replays: list[Hit] = []
    deferred: bool = False
    """The Ranker's cases follow after the replays, which so do not wait for the embedder."""
    note: str = ""


class Ranking(Spoken, frozen=True):
    type: Literal["ranking"] = "ranking"
    proposed: list[str]
    """The ids of the cases that the model named, in its order."""
    order: list[str]
    """Every case, once similarity and past results have had their say."""


class Plan(Spoken, frozen=True):
    type: Literal["plan"] = "plan"
    case: str | None
    text: str
    usable: bool = True
    """False if the plan is empty or has already been tried in vain."""


class Script(Spoken, frozen=True):
    type: Literal["script"] = "script"
    code: str
    repairs: list[str] = []
    """What was mended mechanically."""
    fault: str | None = None
    """Why this must not be run."""
    changed: bool | None = None
    """Whether the Adapter's syntax tree differs from each example's. None if it saw no script or wrote none."""


class Reflection(Spoken, frozen=True):
    type: Literal["reflection"] = "reflection"
    text: str


Action = Literal["inspect", "edit", "run", "finish"]


class Step(Spoken, frozen=True):
    """The Researcher's."""

    type: Literal["step"] = "step"
    reflection: str
    log: str
    action: Action | None
    """None if it named none that could be taken."""
    instruction: str = ""
    refusal: str = ""
    """Why no action was taken."""


Origin = Literal["constant", "replay", "agents"]
NOT_RUN = ("rejected", "unsound", "repeat", "skipped")
"""The reply held no script; it uses what does not exist; it has been run before; there is no time for it."""


class Attempt(Spoken, frozen=True):
    """What became of a script. The score is the harness's own."""

    type: Literal["attempt"] = "attempt"
    number: int
    origin: Origin
    case: str | None = None
    code: str
    status: str
    """A sandbox's status; `invalid` for bad predictions; one of NOT_RUN."""
    error: str = ""
    output: str = ""
    score: float | None = None
    interval: Interval | None = None
    fold_scores: list[float] = []
    diagnosis: list[str] = []
    """Where it goes wrong on validation, if it became the best."""
    seconds: float = 0.0
    predict_ms: float | None = None
    embed_ms: float = 0.0
    """The part of `predict_ms` that is spent in `embed`, whose time is not in `seconds`."""
    model_mb: float | None = None
    excess: float = 1
    """Above 1, how many times a limit it is."""
    best: bool = False
    """It became the script to build on."""
    gain: float | None = None
    """Over the best before it. Positive is better, whatever the metric."""
    noise: float | None = None
    """How large a positive gain could be by luck."""
    beats_constant: bool = False
    """It became the best, and is ahead of the constant guess by more than luck."""

    @property
    def improved(self) -> bool:
        """In score, or in keeping to the limits."""
        return self.best and bool(self.gain)

    @property
    def was_run(self) -> bool:
        return self.status not in NOT_RUN

    @property
    def verdict(self) -> str:
        if self.status == "withdrawn":
            return "ran, and was withdrawn"
        if self.score is None:
            return "failed" if self.was_run else "was not run"
        scored = f"scored {self.score:.5g}" + (f" at {self.excess:.2g} times the limit" if self.excess > 1 else "")
        if self.gain is None:
            return scored
        if self.gain == 0:
            return f"{scored}, equal to the best" + (" and simpler or faster" if self.best else "")
        if self.gain < 0:
            return f"{scored}, worse than the best by {-self.gain:.2g}" + (
                " but better for the limits" if self.best else ""
            )
        if not self.best:
            return f"{scored}, so its gain of {self.gain:.2g} does not count"
        within = ", which is within noise" if self.noise is None or self.gain <= self.noise else ""
        return f"{scored}, better than the best by {self.gain:.2g}{within}"


class Log(Spoken, frozen=True):
    type: Literal["log"] = "log"
    facts: str
    """From the harness, so that no agent has to trust the model's account of a score."""
    text: str


class Retained(Spoken, frozen=True):
    type: Literal["retained"] = "retained"
    case: str | None
    text: str
    draft: Case | None = None
    """The case, cleared of the data's cells, whether or not it was stored. `cases promote` needs no data."""


class OutOfTime(Spoken, frozen=True):
    """The speaker's turn was cut short, and the run goes on to its ending."""

    type: Literal["out_of_time"] = "out_of_time"
    reason: str = ""
    """If it is not `--max-seconds`."""


Verdict = Literal["approve", "advise", "reject", "stop"]


class Review(Spoken, frozen=True):
    """Of the last message that is no review."""

    type: Literal["review"] = "review"
    point: Point
    by: str
    verdict: Verdict
    text: str = ""
    attempt: int | None = None
    """The script that a rejection withdraws, if it has been run."""


class Waiting(Spoken, frozen=True):
    """The speaker is a person, who has not answered. `calls` holds any draft, so that it is paid for once."""

    type: Literal["waiting"] = "waiting"


class Withdrawn(Spoken, frozen=True):
    """A deployment's script passed its fold, and then failed on new rows."""

    type: Literal["withdrawn"] = "withdrawn"
    attempt: int
    error: str


class Blend(Spoken, frozen=True):
    type: Literal["blend"] = "blend"
    weights: dict[int, float]
    """By attempt. Empty if no blend beats the best script."""
    score: float | None
    """Each fold's part comes from weights that were set on the others."""
    interval: Interval | None = None


class Threshold(BaseModel, frozen=True):
    threshold: float
    flagged: float
    precision: float
    recall: float


class Finished(Spoken, frozen=True):
    type: Literal["finished"] = "finished"
    attempt: int
    """The best single script."""
    weights: dict[int, float]
    """The scripts in the model, by attempt."""
    test: float | None = None
    test_interval: Interval | None = None
    test_on: Literal["test", "holdout"] | None
    constant_test: float | None = None
    constant_test_interval: Interval | None = None
    beats_constant: bool
    gain_over_replay: float | None = None
    noise: float | None = None
    predict_ms: float
    model_mb: float
    limits_met: bool | None
    thresholds: list[Threshold]
    """A few, on the validation rows."""
    models: list[str]
    files: list[str]
    notes: list[str] = []


AnyMessage = (
    Brief
    | Retrieved
    | Ranking
    | Plan
    | Script
    | Reflection
    | Step
    | Attempt
    | Log
    | Retained
    | OutOfTime
    | Review
    | Waiting
    | Withdrawn
    | Blend
    | Finished
)
Message = Annotated[AnyMessage, Field(discriminator="type")]
