"""The errors that dsagent reports to people. Each message is one line: the cause, then the fix."""

import difflib
import errno
import re
from collections.abc import Iterable


class DsagentError(Exception):
    """A run could not go on."""


class InputError(DsagentError):
    """The data or the settings are wrong, and the user can mend them."""


class Unanswered(DsagentError):
    """Nothing has gone wrong, but the run needs a person."""


def suggest(wrong: str, known: Iterable[str], most: int = 12) -> str:
    """The end of a message about a name that does not exist."""
    names = list(known)
    if close := difflib.get_close_matches(wrong, names, n=1):
        return f"Did you mean {close[0]!r}?"
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return f"Choose from {', '.join(map(repr, names[:most]))}{more}."


def one_line(error: object, most: int = 300) -> str:
    """Someone else's error text, fit for the middle of one of our messages."""
    text = " ".join(str(error).split()) or type(error).__name__
    return text[:most].rstrip(".")


def explain(error: Exception) -> str:
    if isinstance(error, DsagentError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full ({one_line(error)}). Make room, and go on."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or give fewer rows or columns."
    if isinstance(error, OSError):
        return f"{one_line(error)}. Check the disk and its permissions."
    return f"{type(error).__name__}: {one_line(error)}. This is a fault in dsagent; DSAGENT_DEBUG=1 shows where."


def without_secrets(url: str) -> str:
    """A URL that can be shown and stored: no user, password or query, but for the version that Azure needs."""
    version = re.search(r"[?&](api-version=[\w-]+)", url)
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", url) + (f"?{version[1]}" if version else "")
