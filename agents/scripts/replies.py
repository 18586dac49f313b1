"""Reads what a model wrote."""

import ast
import re
import textwrap
import warnings

MOST_PROSE = 6000
"""The characters that are kept of a plan, a log or advice. The prompts ask for a sixth of that."""

_BLOCK = re.compile(r"^[ \t]*(`{3,}|~{3,})[ \t]*([\w+-]*)[^\n`]*\n(.*?)(?:^[ \t]*\1[ \t]*$|\Z)", re.M | re.S)
# A tag in quotation marks is part of a script.
_THINKING = re.compile(r"(?<!['\"])(?:<(?:think|thinking|thought|reasoning)>|\[THINK\])")
_THOUGHT = re.compile(
    r"(?:</(?:think|thinking|thought|reasoning)>|\[/THINK\])(?!['\"])|<\|channel\|>final<\|message\|>"
)
_DEFINITION = re.compile(r"^def (\w+)", re.M)
_IMPORTS = re.compile(r"\s*(?:import|from) (?!.*\b(?:fit|predict)\()", re.S)
_START = re.compile(r"^(?:import \w|from [\w.]+ import |def \w+\(|class \w+[(:]|[A-Z_]+ = |@\w)", re.M)
_PROSE = re.compile(r"[A-Z*`>-]\S* ")
_CHAIN = re.compile(r"\[\d{1,4}\](?:\s*[>,]\s*\[\d{1,4}\])+|\d{1,4}(?:\s*>\s*\d{1,4})+")


def answer(text: str) -> str:
    """The reply without the thinking that some models put before it."""
    return _THINKING.split(_THOUGHT.split(text)[-1])[0].strip()


def prose(text: str, cut: bool) -> str:
    """A reply that ran out of room, or runs on and on, ends with its last whole sentence."""
    text = answer(text)
    text, cut = text[:MOST_PROSE], cut or len(text) > MOST_PROSE
    ends = list(re.finditer(r"[.!?](?=\s)", text))
    if cut and text:
        return text[: ends[-1].end()] if ends else text + " ..."
    return text


def ranking(text: str, count: int) -> list[int]:
    """The positions, from 0, that the reply names. Repeats and numbers out of range are left out."""
    text = answer(text)
    chains = _CHAIN.findall(text)
    numbers = re.findall(r"\d+", chains[-1]) if chains else re.findall(r"\[(\d{1,4})\]", text)
    return [number - 1 for number in dict.fromkeys(map(int, numbers)) if 1 <= number <= count]


def script(text: str) -> str | None:
    """The last fenced block that defines a function, or else the code that stands in the reply with no fence.

    Where the contract's two functions stand in separate blocks, the blocks are parts of one script.
    """
    text = answer(text).replace("\r\n", "\n")
    blocks = [textwrap.dedent(body) for _, language, body in _BLOCK.findall(text) if language[:2].lower() in ("", "py")]
    if not blocks:
        return _unfenced(text)
    parts = [block for block in blocks if _DEFINITION.search(block)]
    names = [name for block in parts for name in _DEFINITION.findall(block)]
    if len(parts) > 1 and len(set(names)) == len(names) and not {"fit", "predict"} <= {*_DEFINITION.findall(parts[-1])}:
        return "\n\n".join(block for block in blocks if block in parts or _IMPORTS.match(block))
    return (parts or blocks)[-1]


def _unfenced(text: str) -> str | None:
    """From the first line of code to the last, without the prose around them."""
    if not (first := _START.search(text)):
        return None
    for start in (0, first.start()):
        lines = text[start:].split("\n")
        while _DEFINITION.search(code := "\n".join(lines)):
            try:
                with warnings.catch_warnings(action="ignore"):
                    ast.parse(code)
            except SyntaxError as error:
                # Prose comes after a blank line and has no indent. Any other slip is the Debugger's.
                wrong = (error.lineno or 0) - 1
                if 0 < wrong < len(lines) and not lines[wrong - 1].strip() and _PROSE.match(lines[wrong]):
                    lines = lines[:wrong]
                    continue
                if start < first.start():
                    break
            except (ValueError, RecursionError, MemoryError):
                pass
            return code
    return None
