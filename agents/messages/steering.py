"""Defines what a user brings to a run besides its task: hints, requests, reviews, a script, or an earlier run."""

from typing import Literal

from pydantic import BaseModel

from dsagent.agents.messages.spoken import Spoken


class Hint(Spoken, frozen=True):
    """A person advises the agents between two turns. `source` is their name. It does not change who speaks next."""

    type: Literal["hint"] = "hint"
    id: str
    """This is the name of its file in the run's inbox, by which it is known to have been taken up."""
    text: str


class Control(Spoken, frozen=True):
    """A person takes a seat, gives one back, pauses the run or lets it go on. `source` is their name."""

    type: Literal["control"] = "control"
    id: str
    """This is the name of its file in the run's inbox."""
    action: Literal["take", "give_back", "pause", "go_on"]
    seat: str = ""
    """This is a role's name, such as `Planner`, or a review point, such as `plan`."""

    @property
    def what(self) -> str:
        return f"the {self.seat}'s seat" if self.seat.istitle() else f"the review of each {self.seat}"

    @property
    def words(self) -> str:
        did = {
            "take": f"took {self.what} in the browser",
            "give_back": f"gave back {self.what}",
            "pause": "paused the run",
            "go_on": "let the run go on",
        }
        return f"{self.source} {did[self.action]}."

    def _lines(self) -> list[str]:
        return [self.words]


class Start(BaseModel, frozen=True):
    """Holds the user's own script."""

    name: str
    code: str


class Earlier(BaseModel, frozen=True):
    """Describes the finished run that a continuation goes on from."""

    run: str
    iterations: int
    scored_by: list[str]
    """These digests stand for the runs that have scored the holdout or the test rows, the first run first."""


class Continued(Spoken, frozen=True):
    """Ends the messages that a run has inherited, and takes the place of the earlier run's ending."""

    type: Literal["continued"] = "continued"
    run: str
    scorings: int
    """The holdout or the test rows had been scored so many times. The scores themselves are never inherited."""

    def _lines(self) -> list[str]:
        return [f"This run goes on from {self.run}, with its folds and its scripts."]


Point = Literal["ranking", "plan", "script", "result", "iteration", "retain"]
"""A run can pause for a review at these points."""


Verdict = Literal["approve", "advise", "edit", "reject", "stop"]
"""Only a person can edit. Their version is in the review's call, and its author's next message takes it over."""


class Review(Spoken, frozen=True):
    """A reviewer judges the last message that is not itself a review."""

    type: Literal["review"] = "review"
    point: Point
    by: str
    verdict: Verdict
    text: str = ""
    attempt: int | None = None
    """A rejection withdraws the attempt with this number, if the script has been run."""

    def _lines(self) -> list[str]:
        who = next((call.by for call in self.calls if call.by), self.by)
        return [f"{who} on the {self.point}: {self.verdict}", self.text]


class Waiting(Spoken, frozen=True):
    """The speaker is a person, who has not answered. `calls` holds any draft, so that it is paid for once."""

    type: Literal["waiting"] = "waiting"

    def _lines(self) -> list[str]:
        return ["The run paused here to wait for a person's answer."]
