"""Finds the runs in the page's folder, and says how each stands at this moment."""

import hashlib
import itertools
import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from dsagent.agents import seating
from dsagent.agents.history import History, M
from dsagent.agents.messages import AnyMessage, Brief, Finished
from dsagent.orchestration.flow import is_ending, next_speaker
from dsagent.orchestration.runs import inbox, questions
from dsagent.orchestration.runs.following import Follower
from dsagent.orchestration.runs.result import Result
from dsagent.orchestration.runs.stored_result import read_result
from dsagent.orchestration.runs.transcript import NAME, runs_in
from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.files import leads_out
from dsagent.views.turns import Turn, last_turn
from dsagent.views.wording import Part
from dsagent.web.launching import Launches

OWN = ".ui"
RUNS_KEPT = 8
"""The messages of so many runs stay in memory."""


class Still(History):
    """A history that will not grow, so that each search of it is made only once."""

    def __init__(self, messages: Iterable[AnyMessage]) -> None:
        super().__init__(messages)
        self._found: dict[tuple[type, int | None], list[Any]] = {}

    def all(self, kind: type[M], iteration: int | None = None) -> list[M]:
        if (kind, iteration) not in self._found:
            self._found[kind, iteration] = super().all(kind, iteration)
        return list(self._found[kind, iteration])


class Followed:
    """Keeps a run's messages and their wording from one request to the next."""

    def __init__(self, path: Path) -> None:
        self._follower, self._lock = Follower(path), threading.Lock()
        self._history = Still([])
        self._turns: dict[int, Turn] = {}

    def history(self) -> History:
        with self._lock:
            messages, known = self._follower.messages(), self._history.messages
            if len(messages) != len(known) or messages[0] is not known[0]:
                self._history = Still(messages)
            return self._history

    def turn(self, history: History, place: int) -> Turn:
        message = history.messages[place]
        if (turn := self._turns.get(place)) is None or turn.message is not message:
            turn = last_turn(Still(history.messages[: place + 1]))
            if isinstance(message, Brief):
                turn = Turn(message, [Part(message.to_text())], "The task")
            self._turns[place] = turn
        return turn


@dataclass(frozen=True)
class Standing:
    """Holds what can be said of a run without reading its transcript."""

    name: str
    path: Path
    result: Result
    changed: float
    """This is the time of day at which the result was last written."""
    question: questions.Asked | None
    is_starting: bool
    fault: str
    """Says why the last command that the page started for it came to nothing."""

    @property
    def is_live(self) -> bool:
        return self.result.status == "running"

    @property
    def status(self) -> str:
        return "starting" if self.is_starting else "asking" if self.question else self.result.status


@dataclass(frozen=True)
class Seen(Standing):
    history: History
    followed: Followed = field(repr=False)

    @property
    def status(self) -> str:
        return "paused" if self.is_live and self._is_paused else super().status

    @cached_property
    def _is_paused(self) -> bool:
        return seating.is_paused(self.history)

    @cached_property
    def is_finished(self) -> bool:
        return not self.is_live and bool(self.history.all(Finished))

    @cached_property
    def is_open(self) -> bool:
        """Whether any of its search is left to join."""
        return not is_ending(self.history)

    @property
    def can_finish(self) -> bool:
        return inbox.can_finish(self.history)

    @cached_property
    def speaker(self) -> str | None:
        return next_speaker(self.history)

    @cached_property
    def pending(self) -> list[inbox.Note]:
        is_outside = leads_out(self.path / inbox.INBOX, self.path)
        return [] if is_outside or self.is_finished else inbox.pending(self.path, self.history)

    @property
    def stamp(self) -> str:
        """This changes whenever the page should."""
        state = len(self.history.messages), self.changed, self.status, self.question, self.pending, self.fault
        return hashlib.sha256(ascii(state).encode()).hexdigest()[:16]

    def turn(self, place: int) -> Turn:
        if place >= len(self.history.messages):
            raise InputError(f"This run has no message {place}.")
        return self.followed.turn(self.history, place)


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._followed = lru_cache(RUNS_KEPT)(Followed)
        self._probing, self._launching = threading.Lock(), threading.RLock()

    def inside(self, *names: str) -> Path:
        """Every file that the page reads or writes is found through this."""
        path, parts = self.folder.joinpath(*names), [part for name in names for part in name.split("/")]
        if any(part in ("", ".", "..") or "\0" in part for part in parts) or leads_out(path, self.folder):
            raise InputError(f"{'/'.join(names)!r} does not lie in {self.folder}.")
        return path

    @property
    def launches(self) -> Launches:
        return Launches(self.inside(OWN, "launches"))

    def names(self) -> list[str]:
        """Lists the runs, the latest first."""
        own = (path for path in reversed(runs_in(self.folder)) if not leads_out(path / NAME, self.folder))
        return [path.relative_to(self.folder).as_posix() for path in own]

    def has(self, name: str) -> bool:
        return self.inside(name, NAME).is_file()

    def standing(self, name: str) -> Standing:
        if not self.has(name):
            raise InputError(f"There is no run {name!r} in {self.folder}.")
        path = self.inside(name)
        changed = next((file.stat().st_mtime for file in (path / "result.json", path / NAME) if file.exists()), 0)
        # Asking whether a run is live takes its lock for a moment, which a second asker would take for the run's.
        with self._probing:
            result = read_result(path)
        is_live = result.status == "running"
        asked = questions.open_question(path) if is_live else None
        asked = asked if asked and questions.answer_to(path, asked) is None else None
        launch = None if is_live else self.launches.of(name, since=changed)
        is_starting = bool(launch and launch.is_alive)
        fault = self.launches.error(name) if launch and not is_starting else ""
        return Standing(name, path, result, changed, asked, is_starting, fault)

    def see(self, name: str) -> Seen:
        # The status is read before the messages, so that a run which has stopped has all its messages here.
        standing = self.standing(name)
        followed = self._followed(standing.path)
        return Seen(**vars(standing), history=followed.history(), followed=followed)

    def new_name(self, stem: str) -> str:
        first = f"{datetime.now():%Y%m%d-%H%M%S}-" + re.sub(r"\W+", "-", stem).strip("-")[:40]
        names = (first + f"-{n}" * (n > 1) for n in itertools.count(1))
        return next(name for name in names if not (self.inside(name).exists() or self.launches.of(name)))

    def start(self, stem: str, arguments: list[str], back: str) -> str:
        """Starts a command that makes a new run, and returns the run's name."""
        with self._launching:
            name = self.new_name(stem)
            self.launches.start(name, [*arguments, "--out", self.argument(name)], back)
        return name

    def resume(self, name: str, *flags: str) -> None:
        """Does nothing if the run is at work already, as when two tabs ask."""
        with self._launching:
            if not ((standing := self.standing(name)).is_live or standing.is_starting):
                self.launches.start(name, ["resume", self.argument(name), *flags])

    def argument(self, *names: str) -> str:
        """Spells a path so that no command takes it for a flag."""
        return f"./{path}" if (path := str(self.inside(*names))).startswith("-") else path
