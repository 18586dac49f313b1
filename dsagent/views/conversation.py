"""This module draws the conversation in the terminal."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.segment import Segment, Segments

from dsagent.runtime.quoting import printable
from dsagent.views.console import code, labelled, plain
from dsagent.views.turns import Turn
from dsagent.views.wording import Part

_COLOURS = {
    "Analyst": "bright_blue",
    "Ranker": "magenta",
    "Planner": "blue",
    "Programmer": "cyan",
    "Adapter": "cyan",
    "Researcher": "cyan",
    "Debugger": "yellow",
    "Logger": "green",
    "Reviewer": "red",
    "Adviser": "red",
    "Hint": "red",
    "User": "red",
}
_STYLES = {"strong": "bold", "aside": "dim", "output": "dim", "tool": "dim", "warning": "yellow", "error": "red"}


def describe(turn: Turn, prompts: bool = False) -> list[RenderableType]:
    colour = _COLOURS.get(turn.role, "")
    # A name can be too long for the column of the roles.
    body: list[RenderableType] = [plain(", ".join(turn.names), f"bold {colour}")] if turn.names else []
    body += [*(Padding.indent(draw(part, prompts), 2) for part in turn.inner), *map(draw, turn.parts)]
    drawn = [labelled(turn.role + " (human)" * turn.is_human, Group(*body), colour)] if turn.parts else []
    for title, text in turn.exchanges * prompts:
        # Segments are not wrapped, so a prompt can be copied as it was.
        drawn += [Rule(plain(title, "dim"), characters="·", style="dim"), Segments([Segment(printable(text) + "\n")])]
    return drawn


def draw(part: Part, whole: bool = False) -> RenderableType:
    if part.style == "diff":
        return code("\n".join(line for line in part.text.splitlines() if line[1:].strip()), "diff")
    text = "\n".join(part.text.splitlines()[-5:])[:600] if part.style == "output" else part.text
    if part.style == "tool" and not whole and (start := "\n".join(text.splitlines()[:8])[:600]) != text.rstrip("\n"):
        text = f"{start} ..."
    return plain(text, _STYLES.get(part.style, ""))


def heading(text: str) -> RenderableType:
    return Group("", Rule(plain(text, "bold"), align="left", style="dim"))
