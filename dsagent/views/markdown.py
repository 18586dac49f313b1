"""A conversation as Markdown."""

from collections.abc import Iterable
from itertools import groupby

from dsagent.agents.history import History
from dsagent.orchestration.runs.result import Result
from dsagent.runtime.quoting import fence, markdown_text, printable
from dsagent.views import answer
from dsagent.views.turns import Part, Turn

MARK = "<!-- dsagent show -->\n"
"""Ends each page, so that a later one may replace it."""


def to_markdown(history: History, result: Result, turns: Iterable[Turn], prompts: bool = False) -> str:
    verdict = [*answer.headline(result), *answer.cautions(result, history)]
    verdict += [*(Part(leak.text, "error") for leak in result.leaks), Part(answer.spending(result))]
    rows = [["Validation", result.metric, "95%", ""], *(score.cells for score in answer.validation_scores(result))]
    header, *lines = (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)
    blocks = [
        f"# {markdown_text(result.task)}",
        *map(_block, verdict),
        "\n".join([header, "|---|---|---|---|", *lines]),
    ]
    for chapter, own in groupby((turn for turn in turns if turn.parts), key=lambda turn: turn.chapter):
        blocks.append(f"## {chapter}")
        for turn in own:
            blocks += [f"**{markdown_text(turn.speaker)}**", *map(_block, turn.parts)]
            for call in turn.calls * prompts:
                blocks += [f"Prompt to {markdown_text(call.model)}:", fence(printable(call.request.system))]
                blocks += [fence(printable(call.request.user)), "Reply:", fence(printable(call.reply.text))]
    return "\n\n".join([*blocks, MARK])


def _block(part: Part) -> str:
    if part.style in ("diff", "output"):
        return fence(printable(part.text), "diff" if part.style == "diff" else "")
    lines = [markdown_text(line) for line in part.text.splitlines() if line.strip()]
    # A line of dashes would make a heading of the one above.
    return "  \n".join("\\" * (set(line) <= set("-= ")) + line for line in lines)
