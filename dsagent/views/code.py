"""Python, coloured for the page."""

from functools import lru_cache

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from dsagent.runtime.quoting import printable


@lru_cache(maxsize=256)
def coloured(code: str) -> Markup:
    """Pygments escapes all that it is given."""
    return Markup(highlight(printable(code), PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)).rstrip("\n"))


def diff_lines(diff: str) -> list[tuple[str, Markup]]:
    """Each line's sign and its code. Line by line, since a diff can begin in the middle of a string."""
    return [(line[:1], coloured(line[1:])) for line in diff.split("\n")]
