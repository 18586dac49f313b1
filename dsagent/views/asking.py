"""This module puts questions to a person at the terminal."""

import os
import select
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rich.console import Console
from rich.rule import Rule

from dsagent.agents.people import Left, Question
from dsagent.orchestration.runs import questions
from dsagent.orchestration.runs.transcript import read_run
from dsagent.runtime.errors import InputError, one_line
from dsagent.runtime.formats.files import read_text
from dsagent.tasks.summary import Leak
from dsagent.views.console import code, plain

_ADVICE = {"ranking": "the Ranker tries again", "plan": "the Planner tries again", "script": "its author tries again"}
_REVIEW_KEYS = """\
Press Enter to approve. Type r to reject, v to view it in full, s to stop and keep the best model so far, or q to pause.
Anything else that you type is taken as advice, and {effect}."""
_ANSWER_KEYS = "Or type your own answer. Type r to enter several lines, @FILE to read a file, or q to pause the run."


class _Settled(Exception):
    pass


@dataclass(frozen=True)
class _Keyboard:
    console: Console
    is_settled: Callable[[], bool] | None = None
    """While no line is typed, this is asked whether one is still wanted."""

    def line(self) -> str:
        self.console.print(plain("> ", "bold"), end="")
        try:
            line = self._read().strip()
        except (EOFError, _Settled):
            self.console.print()
            raise
        if not sys.stdin.isatty():
            self.console.print(plain(line))
        if line.lower() == "q":
            raise EOFError
        return line

    def lines_until(self, end: str) -> str:
        return "\n".join(iter(lambda: self._read().rstrip(), end))

    def _read(self) -> str:
        try:
            while self.is_settled and not select.select([sys.stdin], [], [], 0.1)[0]:
                if self.is_settled():
                    raise _Settled
            line = sys.stdin.readline() if sys.stdin else ""
        except (OSError, ValueError):
            line = ""
        if not line:
            raise EOFError
        return line


def ask(question: Question, console: Console, run: Path) -> str:
    """This raises EOFError when the input ends, or when the person wants to continue later.

    A question at a terminal is open in `dsagent ui` too, and the first answer wins.
    """
    put = _review if question.point else _answer
    # Answers from a pipe are meant for these very questions, and Windows cannot poll a terminal.
    if not (sys.stdin and sys.stdin.isatty()) or sys.platform == "win32":
        return put(question, _Keyboard(console))
    import termios

    history, typed = read_run(run), None
    with questions.asking(run, history.turn, question.point or question.role.capitalize(), question) as asked:

        def is_settled() -> bool:
            return questions.answer_to(run, asked) is not None or questions.is_left(run, asked, history)

        with suppress(_Settled):
            typed = put(question, _Keyboard(console, is_settled))
        first = questions.close(run, asked)
    if first is None and typed is not None:
        return typed
    # Half a line must not become the answer to the next question.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    if first is None:
        console.print(plain("This question was closed in the browser.", "yellow"))
        raise Left
    console.print(plain(f"{first.by} has answered in the browser, so nothing that you typed was used.", "yellow"))
    return first


def settle(leak: Leak, console: Console) -> Literal["drop", "trust"] | None:
    """There is no default, since either answer can be the wrong one."""
    offer = f"Type d to drop {leak.name!r}, t to trust it" if leak.droppable else "Type t to go on with a random split"
    console.print(plain(f"{leak.text} {leak.remedy}", "bold red"))
    with suppress(EOFError):
        while True:
            console.print(plain(f"{offer}, or q to quit.", "dim"))
            if (line := _Keyboard(console).line().lower()) in ("t", "trust"):
                return "trust"
            if line in ("d", "drop") and leak.droppable:
                return "drop"
    return None


def _review(question: Question, keyboard: _Keyboard) -> str:
    console = keyboard.console
    what = "Should the script be saved as a case?" if question.point == "retain" else f"Review the {question.point}."
    effect = _ADVICE.get(str(question.point), "the agents follow it from now on")
    console.print("", plain(what, "bold"), plain(_REVIEW_KEYS.format(effect=effect), "dim"), sep="\n")
    while (line := keyboard.line()).lower() == "v":
        console.print(plain(question.prompt), soft_wrap=True)
    return line


def _answer(question: Question, keyboard: _Keyboard) -> str:
    console = keyboard.console
    console.print("", Rule(plain(f"You are the {question.role.capitalize()}. This is the prompt", "bold"), style="dim"))
    console.print(plain(question.prompt), soft_wrap=True)
    draft = question.draft
    while True:
        console.print(Rule(plain("Draft" if draft else "There is no draft", "bold"), style="dim"))
        if draft:
            console.print(code(draft) if question.wants_code else plain(draft))
        offer = "Press Enter to accept the draft, or type e to edit it." if draft else "Type e to open your editor."
        console.print(plain(f"\n{offer}\n{_ANSWER_KEYS}", "dim"))
        try:
            line = keyboard.line()
            if line.lower() == "e":
                draft = _edited(draft, ".py" if question.wants_code else ".txt")
            elif line.lower() == "r":
                console.print(plain("End your answer with a line that holds only a full stop.", "dim"))
                return keyboard.lines_until(".")
            elif line.startswith("@"):
                return read_text(Path(line[1:].strip()).expanduser())[0]
            elif line.startswith("```"):
                return f"{line}\n{keyboard.lines_until('```')}\n```"
            elif question.wants_code and line:
                console.print(
                    plain("That is the first line of your code. End it with a line that holds only a full stop.", "dim")
                )
                return f"{line}\n{keyboard.lines_until('.')}"
            else:
                return line or draft
        except InputError as error:
            console.print(plain(str(error), "red"))


def _edited(text: str, suffix: str) -> str:
    editor = os.environ.get("EDITOR") or os.environ.get("VISUAL") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"answer{suffix}")
        path.write_text(text + "\n", encoding="utf-8")
        try:
            subprocess.run([*shlex.split(editor, posix=os.name != "nt"), str(path)], check=True)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise InputError(f"The editor did not work ({one_line(error)}). Set $EDITOR, or use r or @FILE.") from None
        return read_text(path)[0].rstrip()
