"""The Desk deals with the people who join a run from outside its process."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from dsagent.agents import seating
from dsagent.agents.history import History
from dsagent.agents.models.base import Progress
from dsagent.agents.people import Left, Paused, Question, Signed
from dsagent.agents.role import ModelRole
from dsagent.agents.roles.reviewer import Reviewer, next_review
from dsagent.orchestration.runs import inbox, questions
from dsagent.orchestration.runs.budget import Clock

T = TypeVar("T")
LOOK_EVERY = 0.1
PATIENCE = 3600.0
"""After so many seconds of waiting, the process ends and frees its memory. The run can then be resumed."""


class Desk:
    """Speaks for the people who have left notes, and puts questions to those who have taken a seat."""

    name = "Inbox"

    def __init__(self, run: Path, clock: Clock, say: Callable[[str], None], asks_all: bool = False) -> None:
        self._run, self._clock, self._asks_all = run, clock, asks_all
        self._inbox = inbox.Inbox(run, say)
        self._due: inbox.Note | None = None

    def has_turn(self, history: History) -> bool:
        questions.clear_answers(self._run, history.turn)
        self._due = self._inbox.due(history)
        return self._due is not None or seating.is_paused(history)

    def speak(self, history: History, progress: Progress) -> inbox.Note:
        """A paused run stays here until the next note comes."""
        due, self._due = self._due, None
        return due or self._wait(partial(self._inbox.due, history), "paused from the browser", progress, "user")

    def seat(self, role: ModelRole, history: History, progress: Progress) -> None:
        """Gives the role to whoever the transcript says has it now."""
        is_review = isinstance(role, Reviewer)
        seat, changed = next_review(history)[0] if is_review else role.name, seating.changes(history)
        if is_review and role.model:
            return
        if changed.get(seat) or (self._asks_all and role.first_person and seat not in changed):
            role.person = partial(self._ask, seat, history, progress)
        else:
            role.person = None if seat in changed else role.first_person

    def _ask(self, seat: str, history: History, progress: Progress, question: Question) -> Signed:
        with questions.asking(self._run, history.turn, seat, question) as asked:

            def look() -> Signed | None:
                answer = questions.answer_to(self._run, asked)
                if answer is None and questions.is_left(self._run, asked, history):
                    raise Left
                return answer

            try:
                return self._wait(look, "waiting for an answer in `dsagent ui`", progress, seat)
            except Paused:
                raise EOFError from None

    def _wait(self, look: Callable[[], T | None], activity: str, progress: Progress, whose: str) -> T:
        end = time.monotonic() + PATIENCE
        with self._clock.paused():
            while (found := look()) is None:
                if time.monotonic() > end:
                    raise Paused(whose)
                progress(activity)
                time.sleep(LOOK_EVERY)
        return found
