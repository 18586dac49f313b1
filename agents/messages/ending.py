"""Defines the messages that end a search or a run."""

from typing import Literal

from dsagent.agents.messages.decisions import Coverage, Decision, Threshold
from dsagent.agents.messages.scores import shares
from dsagent.agents.messages.spoken import Spoken
from dsagent.runtime.errors import figure
from dsagent.tasks.summary import Interval


class OutOfTime(Spoken, frozen=True):
    """The speaker's turn was cut short, and the run goes on to its ending."""

    type: Literal["out_of_time"] = "out_of_time"
    reason: str = ""
    """This is empty if the reason is `--max-seconds`."""

    def _lines(self) -> list[str]:
        return [self.reason or "The search stopped here, so as to finish within --max-seconds."]


class Withdrawn(Spoken, frozen=True):
    """A deployment's script passed its fold, and then failed on new rows."""

    type: Literal["withdrawn"] = "withdrawn"
    attempt: int
    error: str

    def _lines(self) -> list[str]:
        return [f"Script {self.attempt} failed on new rows.", self.error]


class Finished(Spoken, frozen=True):
    type: Literal["finished"] = "finished"
    attempt: int
    """This is the number of the best single script."""
    weights: dict[int, float]
    """Maps the attempts in the final model to their weights."""
    test: float | None = None
    test_interval: Interval | None = None
    test_on: Literal["test", "holdout"] | None
    constant_test: float | None = None
    constant_test_interval: Interval | None = None
    beats_constant: bool
    gain_over_replay: float | None = None
    noise: float | None = None
    gain_over_start: float | None = None
    """In validation, the final model is so far ahead of the user's own script."""
    beats_start: bool | None = None
    predict_ms: float
    model_mb: float
    limits_met: bool | None
    thresholds: list[Threshold]
    """These are a few decision thresholds, measured on the validation rows."""
    decision: Decision | None = None
    calibrated: bool = False
    """Whether the probabilities or the ranges were corrected, because that helped on the validation rows."""
    coverage: list[Coverage] = []
    models: list[str]
    files: list[str]
    notes: list[str] = []

    @property
    def in_use(self) -> list[str]:
        """Says what a user of the ranges, the probabilities or the labels can expect."""
        what = "ranges" if self.coverage else "probabilities"
        calibrated = [f"The {what} are calibrated, because that helped in validation."] * self.calibrated
        return [*(own.text for own in self.coverage), *calibrated, *([self.decision.text] if self.decision else [])]

    def _lines(self) -> list[str]:
        rows = "holdout" if self.test_on == "holdout" else "test rows"
        scored = "" if self.test is None else f" It scored {figure(self.test)} on the {rows}."
        model = "an ensemble of " * (len(self.weights) > 1) + shares(self.weights)
        return [f"The final model is {model}.{scored}", *self.notes]
