"""These functions draw text, code and tables in the terminal. They read nothing as markup."""

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from dsagent.runtime.quoting import printable


def make_console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    return console


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style, overflow="fold")


def code(text: str, language: str = "python") -> RenderableType:
    from rich.syntax import Syntax

    return Syntax(printable(text.rstrip()), language, theme="ansi_dark", word_wrap=True)


def table(header: list[str], rows: list[list[str]]) -> Table:
    drawn = Table(*header, box=None, pad_edge=False, show_header=any(header), header_style="bold")
    for row in rows:
        drawn.add_row(*map(plain, row))
    return drawn


def labelled(label: str, body: RenderableType, colour: str = "") -> RenderableType:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(width=10)
    grid.add_column(overflow="fold")
    grid.add_row(plain(label, f"bold {colour}"), body)
    return grid
