"""The errors that dsagent reports to people. Each message is one line: the cause, then the fix."""

import difflib
import errno
import re
from collections.abc import Iterable, Sequence


class DsagentError(Exception):
    """A run could not go on."""


class InputError(DsagentError):
    """The data or the settings are wrong, and the user can mend them."""


class BadRow(InputError):
    """Says where the fault is, for a program that sent the rows. The first row is 1."""

    def __init__(self, row: int, column: str | None, fault: str) -> None:
        super().__init__(f"Row {row}{f', column {column!r}' * (column is not None)}: {fault}")
        self.row, self.column = row, column


class Unanswered(DsagentError):
    """Nothing has gone wrong, but the run needs a person."""


class Note(str):
    """A remark that each batch of a file can repeat with its own counts. Those on one subject are shown once."""

    subject: tuple[str, ...]

    @classmethod
    def on(cls, subject: tuple[str, ...], text: str) -> "Note":
        note = cls(text)
        note.subject = subject
        return note


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def figure(value: float, digits: int = 5) -> str:
    """Writes a score to so many digits, but an error of 137,453 dollars in full and not as 1.3745e+05."""
    return f"{value:.0f}" if 10**digits - 0.5 <= abs(value) < 1e12 else f"{value:.{digits}g}"


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(map(repr, names[:most])) + f" and {len(names) - most} more" * (len(names) > most)


def suggest(wrong: str, known: Iterable[str], most: int = 12) -> str:
    """Words the end of a message about a name that does not exist."""
    names = list(known)
    if close := difflib.get_close_matches(wrong, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {listed(names, most)}."


def one_line(error: object, most: int = 300) -> str:
    """Shortens someone else's error text to fit in the middle of one of our messages."""
    text = " ".join(str(error).split()) or type(error).__name__
    return text[:most].rstrip(".")


def explain(error: Exception) -> str:
    if isinstance(error, DsagentError):
        return without_passwords(str(error))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full ({one_line(error)}). Make room, and go on."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or give fewer rows or columns."
    if isinstance(error, OSError):
        return f"{one_line(error)}. Check the disk and its permissions."
    return f"{type(error).__name__}: {one_line(error)}. This is a fault in dsagent; DSAGENT_DEBUG=1 shows where."


def without_passwords(message: str) -> str:
    """A database's URL that is typed in the place of a file would come back in the message about that file."""
    message = re.sub(r"(\w\w:/+[^\s:/]*:)\S*@", r"\1***@", message)
    return re.sub(r"(?i)([?&;](?:password|pwd)=)[^\s&;]+", r"\1***", message)


def without_secrets(url: str) -> str:
    """Makes a URL safe to show and store. It loses its user, password and query, except for Azure's version."""
    version = re.search(r"[?&](api-version=[\w-]+)", url)
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", url) + (f"?{version[1]}" if version else "")
