"""This module writes a run's results and conversation as Markdown."""

import textwrap
from collections.abc import Iterable

from dsagent.agents.history import History
from dsagent.orchestration.runs.result import Result
from dsagent.runtime.quoting import fence, markdown_text, printable
from dsagent.views import answer
from dsagent.views.turns import Turn, chapters
from dsagent.views.wording import Part

MARK = "<!-- dsagent show -->\n"
"""This comment ends each page, so that a later `dsagent show` knows that it may replace the file."""


def to_markdown(history: History, result: Result, turns: Iterable[Turn], prompts: bool = False) -> str:
    verdict = [*answer.headline(result), *answer.cautions(result, history), Part(answer.spending(result))]
    header, *lines = (f"| {' | '.join(map(markdown_text, row))} |" for row in answer.validation_table(result))
    table = "\n".join([header, "|---|---|---|---|", *lines])
    blocks = [f"# {markdown_text(result.task)}", *map(_block, verdict), table]
    for chapter, own in chapters(turns):
        blocks.append(f"## {markdown_text(chapter)}")
        for turn in own:
            inner = [textwrap.indent("\n\n".join(map(_block, turn.inner)), "> ", lambda line: True)] * bool(turn.inner)
            blocks += [f"**{markdown_text(turn.speaker)}**", *inner, *map(_block, turn.parts)]
            for title, text in turn.exchanges * prompts:
                blocks += [f"{markdown_text(title)}:", fence(printable(text))]
    return "\n\n".join([*blocks, MARK])


def _block(part: Part) -> str:
    if part.style in ("diff", "output", "findings", "tool"):
        return fence(printable(part.text), "diff" if part.style == "diff" else "")
    lines = [markdown_text(line) for line in part.text.splitlines() if line.strip()]
    # A line of dashes would make a heading of the one above.
    return "  \n".join("\\" * (set(line) <= set("-= ")) + line for line in lines)
