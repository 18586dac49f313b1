"""A run that needs a person leaves its question in its folder for the page, and finds the answer in its inbox.

Both files pass. A question follows from the transcript and the ledger, so a resumed run asks the same one again, under
the same id, and finds any answer that a crash kept it from recording.
"""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from dsagent.agents.history import History
from dsagent.agents.messages import Control, OutOfTime
from dsagent.agents.people import Question, Signed
from dsagent.orchestration.runs.inbox import INBOX, is_small_file, pending
from dsagent.orchestration.runs.transcript import refuse_links
from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.files import write_atomically
from dsagent.runtime.quoting import storable

OPEN, MOST_BYTES = ".question.json", 2**24


class Asked(BaseModel, frozen=True):
    id: str
    """This is the number of the turn, and a digest of the question."""
    seat: str
    question: Question


class _Answer(BaseModel):
    source: str
    text: str


@contextlib.contextmanager
def asking(run: Path, turn: int, seat: str, question: Question) -> Iterator[Asked]:
    digest = hashlib.sha256(ascii(question).encode()).hexdigest()[:16]
    shown = replace(question, prompt=storable(question.prompt), draft=storable(question.draft))
    asked = Asked(id=f"{turn}-{digest}", seat=seat, question=shown)
    write_atomically(run / OPEN, asked.model_dump_json())
    try:
        yield asked
    finally:
        (run / OPEN).unlink(missing_ok=True)


def open_question(run: Path) -> Asked | None:
    with contextlib.suppress(OSError, ValueError):
        if is_small_file(run / OPEN, MOST_BYTES):
            asked = Asked.model_validate_json((run / OPEN).read_bytes())
            return asked if asked.id.replace("-", "").isalnum() else None
    return None


def answer_to(run: Path, asked: Asked) -> Signed | None:
    with contextlib.suppress(OSError, ValueError):
        if is_small_file(path := run / INBOX / f"{asked.id}.answer", MOST_BYTES):
            stated = _Answer.model_validate_json(path.read_bytes())
            return Signed.of(stated.text, stated.source)
    return None


def answer(run: Path, question_id: str, text: str, source: str) -> None:
    """The first answer wins. Any other is refused, so that its author knows."""
    with _lock(run):
        asked = open_question(run)
        if asked and asked.id == question_id and (first := answer_to(run, asked)) is not None:
            raise InputError(f"{first.by} has answered this already, so your answer was not used.")
        # The run closes a question before it clears the answer away, so this is read after the answer was looked for.
        if not (asked and asked.id == question_id and asked == open_question(run)):
            raise InputError("This question is no longer open, so your answer was not used.")
        stated = _Answer(source=source, text=storable(text))
        write_atomically(run / INBOX / f"{asked.id}.answer", stated.model_dump_json())


def close(run: Path, asked: Asked) -> Signed | None:
    """Takes no more answers, and returns the one that came in time."""
    with _lock(run):
        (run / OPEN).unlink(missing_ok=True)
        return answer_to(run, asked)


def _lock(run: Path) -> FileLock:
    lock = run / INBOX / ".answering"
    refuse_links(run, (lock.parent, lock))
    lock.parent.mkdir(exist_ok=True)
    return FileLock(lock)


def is_left(run: Path, asked: Asked, history: History) -> bool:
    """Whether someone has since given the seat back, or asked for the run to be finished."""
    notes = pending(run, history)
    moves = [note.action for note in notes if isinstance(note, Control) and note.seat == asked.seat]
    return moves[-1:] == ["give_back"] or any(isinstance(note, OutOfTime) for note in notes)


def clear_answers(run: Path, turn: int) -> None:
    """Deletes the answers of other turns, which the transcript holds."""
    for path in (run / INBOX).glob("*.answer"):
        if not path.name.startswith(f"{turn}-"):
            with contextlib.suppress(OSError):
                path.unlink()
