"""Splits a long case into passages, since the embedder reads about 256 tokens and a prompt has little room."""

import textwrap

from dsagent.casebank.case import Case, Hit

PASSAGE_CHARACTERS = 900
GAP = "\n\n[...]\n\n"


def split(text: str) -> list[str]:
    """Keeps paragraphs whole where they fit. A heading starts a passage, unless the one before has barely begun."""
    passages: list[str] = []
    for paragraph in filter(str.strip, text.split("\n\n")):
        fits = len(paragraph) <= PASSAGE_CHARACTERS
        for piece in [paragraph] if fits else textwrap.wrap(paragraph, PASSAGE_CHARACTERS, replace_whitespace=False):
            room = PASSAGE_CHARACTERS // 5 if piece.startswith("#") else PASSAGE_CHARACTERS - len(piece)
            if passages and len(passages[-1]) <= max(room, 80):
                passages[-1] += f"\n\n{piece}"
            else:
                passages.append(piece)
    return passages


def keys(case: Case) -> list[str]:
    """Returns the texts that are embedded, each of which becomes a point."""
    passages = split(case.text) if case.origin == "added" else []
    return [f"{case.title}. {passage}" for passage in passages] if len(passages) > 1 else [case.key]


def excerpt(hit: Hit, room: int) -> str:
    """Returns the whole text if it fits, or else the nearest passages, nearest first, as a prompt may cut the end."""
    text = hit.case.text
    if len(text) <= room:
        return text
    passages = split(text)
    chosen, *others = (passages[number] for number in hit.passages or range(len(passages)))
    for passage in others:
        if len(chosen + GAP + passage) > room:
            break
        chosen += GAP + passage
    return chosen
