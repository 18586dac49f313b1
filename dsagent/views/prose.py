"""This module draws code and a reply's Markdown as HTML that can run nothing, fetch nothing and lead nowhere."""

from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from dsagent.runtime.quoting import printable

KEPT = 2**14
"""The report is drawn again after each message, so a long run's every reply and line of a diff must fit."""


@lru_cache(maxsize=KEPT)
def coloured(code: str) -> Markup:
    """Pygments escapes all that it is given."""
    return Markup(highlight(printable(code), *_highlighters()).rstrip("\n"))


@lru_cache(maxsize=KEPT)
def rendered(text: str) -> Markup:
    # An entity can spell a control character.
    return Markup(printable(_parser().render(printable(text.replace("\r\n", "\n")))))


@cache
def _highlighters() -> tuple[PythonLexer, "HtmlFormatter[str]"]:
    return PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)


@cache
def _parser() -> MarkdownIt:
    """Tags, links and images stay as they were written, so the reader sees where they point."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": _fenced})
    parser.enable(["table", "strikethrough"]).disable(["link", "image", "autolink", "reference"])
    # A reply's headings must not pass for those of the report.
    parser.add_render_rule("heading_open", lambda *_: '<p class="strong">')
    parser.add_render_rule("heading_close", lambda *_: "</p>\n")
    return parser


def _fenced(code: str, language: str, attributes: str) -> str:
    """Given nothing, the parser escapes the code itself."""
    return str(coloured(code)) if language.lower().startswith("py") else ""
