"""Defines the messages in which the harness reports scores."""

from typing import Literal

from pydantic import BaseModel

from dsagent.agents.messages.spoken import Spoken
from dsagent.runtime.errors import figure
from dsagent.tasks.summary import Interval

Origin = Literal["constant", "user", "replay", "agents", "tuned"]
NOT_RUN = ("rejected", "unsound", "repeat", "skipped")
"""In order: the reply held no script, the script uses what does not exist, it has run before, or time is short."""
STEADY_FOLDS = 4
"""Luck seldom wins all of so many folds."""
SLIGHT = 0.001
"""A gain below this share of the error is no reason to go on in the same direction."""


def shares(weights: dict[int, float]) -> str:
    return ", ".join(f"script {n}" + f" ({weight:.0%})" * (len(weights) > 1) for n, weight in weights.items())


class Timing(BaseModel, frozen=True):
    """Holds what a script's folds have shown of its speed, in seconds in one sandbox."""

    told: float = 0.0
    """Each fit was told that it had this long."""
    rows: int | None = None
    """It was too slow or too large for all the rows of a fold, and learnt from so many."""
    fit: float = 0.0
    refit: float = 0.0
    answers: float = 0.0
    """This is the time to predict the holdout and the test rows, without `embed`."""
    scoring: float = 0.0
    """This is the time to weigh and score an ensemble of such predictions."""


class Standing(BaseModel, frozen=True):
    """Describes the ensemble of all the scripts so far, once an attempt has joined them."""

    score: float
    """Each fold is scored with weights that were fitted on the other folds."""
    weights: dict[int, float]
    rounded: bool = False
    """Whether its predictions are rounded to the values that the target takes."""
    gain: float = 0.0
    """This is the gain over the ensemble before the attempt. Positive is better, whatever the metric."""
    share: float = 0.0
    """The gain is this share of the error before it."""
    noise: float | None = None
    """A positive gain could be this large by luck."""
    fold_scores: list[float] = []
    folds_won: int = 0
    """It is better than the ensemble before the attempt on so many folds."""
    diagnosis: list[str] = []
    """This says where it goes wrong in cross-validation."""

    @property
    def evidence(self) -> str:
        """Says how large a positive gain is, and how far it can be trusted."""
        folds = len(self.fold_scores)
        facts = f"{figure(100 * self.share, 2)}% of its error" if self.share < 0.1 else f"{self.share:.0%} of its error"
        facts += f", on {self.folds_won} of {folds} folds" * (folds > 1)
        if self.share < SLIGHT:
            return f"{facts}: too slight to matter"
        if self.noise is not None and self.gain > self.noise:
            return f"{facts}: a clear gain"
        return f"{facts}: " + ("a steady gain" if self.folds_won == folds >= STEADY_FOLDS else "could be chance")


class Attempt(Spoken, frozen=True):
    """Records what became of a script. The harness computes the score, never the script."""

    type: Literal["attempt"] = "attempt"
    number: int
    origin: Origin
    case: str | None = None
    case_title: str = ""
    """This is set for a replay."""
    name: str = ""
    """Its writer called it so."""
    parents: list[int] = []
    """It changes, uses or tunes the attempts with these numbers."""
    trials: int = 0
    """A tuning chose among so many trials."""
    planned: bool = False
    """Whether it is a tuning that the Planner asked for. Any other follows the last iteration."""
    code: str
    own: str = ""
    """If it uses earlier scripts, this is the code without them."""
    status: str
    """This is a sandbox's status, `invalid` for bad predictions, `outrun` if it lost early, or one of NOT_RUN."""
    error: str = ""
    output: str = ""
    """If it got a score, this is what `fit` printed, labelled by fold."""
    score: float | None = None
    interval: Interval | None = None
    fold_scores: list[float] = []
    diagnosis: list[str] = []
    """If the script became the best and has no `ensemble`, this says where it goes wrong in cross-validation."""
    seconds: float = 0.0
    """This adds up the time of its folds, even of those that ran side by side."""
    timing: Timing = Timing()
    predict_ms: float | None = None
    embed_ms: float = 0.0
    """This is the part of `predict_ms` that is spent in `embed`, whose time is not in `seconds`."""
    model_mb: float | None = None
    excess: float = 1
    """A value above 1 says by what factor the model exceeds a limit on its speed or size."""
    best: bool = False
    """Whether it became the script to build on."""
    gain: float | None = None
    """This is the gain over the best script before it. Positive is better, whatever the metric."""
    noise: float | None = None
    """A positive gain could be this large by luck."""
    beats_constant: bool = False
    """Whether it became the best, and is ahead of the baseline by more than luck."""
    ensemble: Standing | None = None

    @property
    def written(self) -> str:
        return self.own or self.code

    @property
    def is_gain(self) -> bool:
        """Whether it made the model better that the run would deliver."""
        if self.ensemble is None:
            return self.improved
        is_nearer_the_limits = self.best and (self.gain or 0) < 0
        return is_nearer_the_limits or (self.ensemble.gain > 0 and self.number in self.ensemble.weights)

    @property
    def improved(self) -> bool:
        """Whether it improved the score, or came nearer to the limits."""
        return self.best and bool(self.gain)

    @property
    def was_run(self) -> bool:
        return self.status not in NOT_RUN

    @property
    def verdict(self) -> str:
        if self.status == "withdrawn":
            return "ran, and was withdrawn"
        if self.status == "outrun":
            return "gained nothing" if self.origin == "tuned" else "was clearly behind, and was stopped early"
        if self.score is None:
            return "failed" if self.was_run else "was not run"
        scored = f"scored {figure(self.score)}" + (f" at {self.excess:.3g} times the limit" if self.excess > 1 else "")
        if self.gain is None:
            return scored
        if self.ensemble and not (self.best and self.gain < 0):
            return scored + ", the best single script" * self.best + self._effect_on(self.ensemble)
        if self.gain == 0:
            return f"{scored}, equal to the best so far" + (" and simpler or faster" if self.best else "")
        if self.gain < 0:
            return f"{scored}, worse than the best so far by {figure(-self.gain, 4)}" + (
                " but better for the limits" if self.best else ""
            )
        if not self.best:
            return f"{scored}, but its gain of {figure(self.gain, 4)} does not count"
        within = ", which could be chance" if self.noise is None or self.gain <= self.noise else ""
        return f"{scored}, better than the best so far by {figure(self.gain, 4)}{within}"

    def _effect_on(self, ensemble: Standing) -> str:
        scores = f"scores {figure(ensemble.score)}"
        if not (share := ensemble.weights.get(self.number)):
            return f", and adds nothing to the ensemble, which {scores}"
        joined = f", and is {share:.0%} of the ensemble, which {scores}"
        if ensemble.gain > 0:
            return f"{joined}, better by {figure(ensemble.gain, 3)} ({ensemble.evidence})"
        return f"{joined}, worse by {figure(-ensemble.gain, 3)}" if ensemble.gain else f"{joined} as before"

    def _lines(self) -> list[str]:
        about = self.name or (self.case_title or self.case if self.origin == "replay" else "")
        subject = f"Script {self.number}" + f" ({about})" * bool(about) if self.number else "The baseline"
        return [f"{subject} {self.verdict}.", *self.error.splitlines()[-5:]]


class Blend(Spoken, frozen=True):
    type: Literal["blend"] = "blend"
    weights: dict[int, float]
    """Maps attempts to their weights in the ensemble. It is empty if no ensemble beats the best script."""
    score: float | None
    """Each fold is scored with weights that were fitted on the other folds."""
    interval: Interval | None = None
    levels: dict[str, list[float]] = {}
    """These targets are rounded to the nearest of their values, or to a whole number where none is listed."""

    @property
    def is_more_than_a_script(self) -> bool:
        return len(self.weights) > 1 or bool(self.levels)

    def _lines(self) -> list[str]:
        if not self.weights:
            return ["No ensemble beats the best single script."]
        return [f"An ensemble of {shares(self.weights)} scored {figure(self.score or 0)}."]
