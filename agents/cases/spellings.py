"""Finds the numbers and the dates in a text, in each of the ways that they could be read."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import pairwise

Span = tuple[int, int]

DATE_GAP = 50
"""This many characters may lie between the parts of a date, as they do in code that tests each part."""

# Each way to write a number, with its decimal mark: 48213.77 or 4.8e4, then 48,213.77, then 48.213,77.
_WAYS = (
    (r"(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d{1,2}(?!\d))?", "."),
    (r"\d{1,3}(?:[,_'\u2019 \xa0\u202f\u2009]\d{2,3})+(?:\.\d+)?", "."),
    (r"\d{1,3}(?:[. \xa0\u202f\u2009]\d{3})+(?:,\d+)?|\d+,\d+", ","),
)
_UNITS = {"k": 3, "thousand": 3, "m": 6, "million": 6, "bn": 9, "billion": 9, "%": -2}
_UNIT = rf"(?: ?((?a:{'|'.join(_UNITS)}))(?![a-z]))?"
_START = r"(?<!\d)(?!(?<=[a-z])\d{1,3}(?![\d.,]))"
"""The digits in a word such as float32 are no number."""
_NUMBERS = [(re.compile(rf"{_START}({way})(?!\d){_UNIT}", re.I), mark) for way, mark in _WAYS]
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_PART = re.compile(rf"(\d+)(?:st|nd|rd|th)?|(?<![a-z])((?a:{'|'.join(_MONTHS)}))[a-z]{{0,6}}(?![a-z])", re.I)
_TIME = re.compile(r"(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)?")


@dataclass(frozen=True)
class Number:
    value: float
    """The value has no sign."""
    digits: int
    """This counts only the significant digits."""
    step: float
    """This is the worth of the last digit, and so how far the number may have been rounded."""


def numbers_in(text: str) -> Iterator[tuple[Number, Span]]:
    for pattern, mark in _NUMBERS:
        for match in pattern.finditer(text):
            written = Decimal(re.sub(rf"[^\deE+{mark}-]", "", match[1]).replace(",", "."))
            yield _number(written), match.span(1)
            if match[2]:
                yield _number(written.scaleb(_UNITS[match[2].casefold()])), match.span()


def _number(written: Decimal) -> Number:
    step = Decimal(1).scaleb(int(written.as_tuple().exponent))
    return Number(float(written), len(written.normalize().as_tuple().digits), float(step))


def dates_in(text: str) -> Iterator[tuple[date, Span]]:
    """Yields dates written as three parts in any usual order, or as eight digits. A span includes the time."""
    parts = list(_DATE_PART.finditer(text))
    for number, first in enumerate(parts):
        three = parts[number : number + 3]
        gaps = [after.start() - before.end() for before, after in pairwise(three)]
        readings: list[tuple[list[str], int]] = []
        if len(digits := first[1] or "") in (8, 12, 14):
            readings += [([digits[:4], digits[4:6], digits[6:8]], first.end())]
            readings += [([digits[:2], digits[2:4], digits[4:8]], first.end())]
        if len(three) == 3 and max(gaps) <= DATE_GAP:
            written = [part[1] or str(_MONTHS.index(part[2].casefold()) + 1) for part in three]
            # Without a whole year or a month's name, three numbers are a date only if they are joined like 14/03/87.
            if max(gaps) == 1 or any(part[2] or len(part[1]) == 4 for part in three):
                readings.append((written, three[-1].end()))
        for (a, b, c), end in readings:
            time = _TIME.match(text, end)
            for year, month, day in ((a, b, c), (c, b, a), (c, a, b)):
                for century in {2: (1900, 2000), 4: (0,)}.get(len(year), ()):
                    with contextlib.suppress(ValueError, OverflowError):
                        yield (
                            date(century + int(year), int(month), int(day)),
                            (first.start(), time.end() if time else end),
                        )
