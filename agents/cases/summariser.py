"""Collection: puts a script's technique into words."""

import textwrap

from dsagent.agents import prompts
from dsagent.agents.models.base import LanguageModel, Progress, Request
from dsagent.agents.scripts import replies

PART_CHARACTERS = {True: 5000, False: 12_000}
"""By whether the model is small. Some endpoints drop in silence what exceeds 4,000 tokens."""
MOST_PARTS = 12
LINE_CHARACTERS = 300
"""A longer line is data."""


def parts_of(code: str, small: bool) -> list[str]:
    parts = [""]
    for line in code.splitlines():
        line = line if len(line) <= LINE_CHARACTERS else textwrap.shorten(line, LINE_CHARACTERS, placeholder=" ...")
        if len(parts[-1]) + len(line) > PART_CHARACTERS[small]:
            parts.append("")
        parts[-1] += line + "\n"
    return [part for part in parts if part.strip()]


def summarise(parts: list[str], model: LanguageModel, progress: Progress) -> str:
    """A paragraph a part. Empty if the model said nothing."""
    paragraphs = []
    for number, code in enumerate(parts, 1):
        progress(f"summarising, part {number} of {len(parts)}")
        values = {"small": model.small, "code": code, "part": number, "parts": len(parts)}
        request = Request(
            system=prompts.render("summarise_system", **values),
            user=prompts.render("summarise", **values),
            start="The script trains",
            stop=("```",),
            max_tokens=140,
        )
        reply = model.complete(request, lambda activity: None)
        if (text := replies.prose(reply.text, reply.cut)) not in ("", request.start):
            paragraphs.append(text)
    return "\n\n".join(paragraphs)
