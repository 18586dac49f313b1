"""What each message looks like in the terminal."""

from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.segment import Segment, Segments

from dsagent.agents.history import History
from dsagent.runtime.quoting import printable
from dsagent.views.console import code, labelled, plain
from dsagent.views.turns import Part, Turn, last_turn

_COLOURS = {
    "Ranker": "magenta",
    "Planner": "blue",
    "Programmer": "cyan",
    "Adapter": "cyan",
    "Researcher": "cyan",
    "Debugger": "yellow",
    "Logger": "green",
    "Reviewer": "red",
}
_STYLES = {"strong": "bold", "aside": "dim", "output": "dim", "warning": "yellow", "error": "red"}


def describe_last(history: History) -> list[RenderableType]:
    turn, before = last_turn(history), history.messages[:-1]
    opens = not before or (last_turn(History(before)).chapter != turn.chapter != "Ending")
    return [heading(turn.chapter)] * opens + describe(turn)


def describe(turn: Turn, prompts: bool = False) -> list[RenderableType]:
    source = turn.message.source
    label = source + "\n(human)" * turn.message.human
    drawn = [labelled(label, Group(*map(draw, turn.parts)), _COLOURS.get(source, ""))] if turn.parts else []
    for call in turn.calls * prompts:
        texts = {
            "System message": call.request.system,
            f"Prompt to {call.model}": call.request.user,
            "Reply": call.reply.text,
        }
        for title, text in texts.items():
            drawn += [Rule(plain(title, "dim"), characters="·", style="dim"), _unwrapped(text)]
        drawn.append("")
    return drawn


def _unwrapped(text: str) -> RenderableType:
    """So that a prompt can be copied as it was."""
    return Segments([Segment(printable(text) + "\n")])


def draw(part: Part) -> RenderableType:
    if part.style == "diff":
        return code("\n".join(line for line in part.text.splitlines() if line[1:].strip()), "diff")
    text = "\n".join(part.text.splitlines()[-5:])[:600] if part.style == "output" else part.text
    return plain(text, _STYLES.get(part.style, ""))


def heading(text: str) -> RenderableType:
    return Group("", Rule(plain(text, "bold"), align="left", style="dim"))
