"""This module shows a run in the terminal as it happens."""

import shlex
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

from rich.console import RenderableType
from rich.live import Live
from rich.spinner import Spinner

from dsagent.agents.history import History
from dsagent.agents.people import Person, Question
from dsagent.orchestration.runs.observer import Observer
from dsagent.orchestration.runs.result import Result
from dsagent.tasks.summary import Leak, TaskSummary
from dsagent.views import asking, conversation, summary, understanding
from dsagent.views.console import make_console, plain
from dsagent.views.turns import last_turn

LOG_EVERY = 20
"""Where the output is not a terminal, a progress line is printed after this many seconds."""


class LiveView(Observer):
    def __init__(self, quiet: bool = False) -> None:
        """A quiet view prints nothing but the questions that a person must answer."""
        self._console = make_console()
        self._console.quiet, self._asking = quiet, False
        self._folder: Path | None = None
        self._history, self._chapter = History([]), ""
        self._speaker, self._activity, self._since = "Setup", "starting", time.monotonic()
        self._spinner = Spinner("dots", style="dim")
        self._live = Live(console=self._console, get_renderable=self._status, refresh_per_second=4, transient=True)
        self._done = threading.Event()

    def __enter__(self) -> Self:
        if self._console.quiet:
            return self
        if self._console.is_terminal:
            self._live.start()
        else:
            threading.Thread(target=self._log_progress, daemon=True).start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._quiet()
        if kind and self._folder:
            best = self._history.best if self._history.messages else None
            best = best if best and best.origin != "constant" else None
            kept = f" The best script so far is {self._folder / 'solution.py'}." if best else ""
            self.notice(f"\nThe run in {self._folder} has stopped.{kept}")
            if self._history.messages and not self._history.brief.refitting:
                command = f"dsagent resume {shlex.quote(str(self._folder))}"
                ending = f"\nTo finish with that script: {command} --finish" * bool(best)
                self.notice(f"To continue the run: {command}{ending}")

    def understood(self, task: TaskSummary) -> None:
        self._console.print(understanding.describe_task(task))

    def notice(self, text: str) -> None:
        self._console.print(plain(text), soft_wrap=True)

    def opened(self, folder: Path) -> None:
        self._folder = folder
        self.notice(f"The run is saved in {folder}")

    def resumed(self, folder: Path, history: History) -> None:
        self._folder = folder
        for end in range(len(history.messages)):
            self.heard(History(history.messages[: end + 1]))

    def person(self) -> Person:
        if not (sys.stdin and sys.stdin.isatty()):
            self.notice(
                "There is no terminal, so answers are read from standard input. "
                "If that ends, the run pauses until you call `dsagent resume`."
            )

        def ask(question: Question) -> str:
            assert self._folder is not None
            with self._held():
                return asking.ask(question, make_console(), self._folder)

        return ask

    def settle(self, leak: Leak) -> Literal["drop", "trust"] | None:
        if not (sys.stdin and sys.stdin.isatty() and (console := make_console()).file.isatty()):
            return None
        with self._held():
            return asking.settle(leak, console)

    @contextmanager
    def _held(self) -> Iterator[None]:
        """Nothing else is drawn while a person answers."""
        spinning, self._asking = self._live.is_started, True
        self._live.stop()
        try:
            yield
        finally:
            self._asking = False
            if spinning and not self._done.is_set():
                self._live.start()

    def working(self, speaker: str, activity: str) -> None:
        if speaker != self._speaker:
            self._since = time.monotonic()
        self._speaker, self._activity = speaker, activity

    def heard(self, history: History) -> None:
        self._history, self._since = history, time.monotonic()
        turn = last_turn(history)
        if turn.parts and turn.chapter != self._chapter:
            self._chapter = turn.chapter
            self._console.print(conversation.heading(turn.chapter))
        for part in conversation.describe(turn):
            self._console.print(part)

    def conclude(self, result: Result) -> None:
        self._quiet()
        assert self._folder is not None
        for part in summary.closing(result, self._history, self._folder):
            self._console.print(part)

    def _line(self) -> str:
        return f"{self._speaker}: {self._activity} ({time.monotonic() - self._since:.0f} s)"

    def _status(self) -> RenderableType:
        self._spinner.text = plain(self._line(), "dim")
        return self._spinner

    def _log_progress(self) -> None:
        while not self._done.wait(LOG_EVERY):
            if time.monotonic() - self._since > LOG_EVERY / 2 and not self._asking:
                self._console.print(plain(f"  ... {self._line()}"))

    def _quiet(self) -> None:
        self._done.set()
        self._live.stop()
