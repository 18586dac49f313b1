"""From lines of text to cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

from ..errors import InputError
from .dialect import LONGEST_CELL, Dialect, Line

SEPARATORS = ",;\t|"
OPENING = 100_000
"""So many characters decide how the rest is read."""


def separator_of(opening: str, dialect: Dialect) -> str:
    if dialect.separator and dialect.binding:
        return dialect.separator
    if declared := re.match(r'"?sep=(.)"?\s', opening):
        return declared[1]

    def fit(separator: str) -> tuple[int, float, int]:
        text = io.StringIO(opening[:OPENING], newline="")
        rows = [row for row in islice(csv.reader(text, delimiter=separator, skipinitialspace=True), 200) if row]
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)
        known = max(map(dialect.known, rows[:10]), default=0)
        return (known, round(count / len(rows), 2), width) if width > 1 else (known, 0, 0)

    fits = {separator: fit(separator) for separator in (dialect.separator or "") + SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    # Spaces are common within cells, so they count only where nothing else does and every line agrees.
    if not any(fits[best]) and fit(" ")[1] == 1:
        return " "
    return best if any(fits[best]) else ","


def split(path: Path, text: Iterable[str], separator: str, opening: list[str]) -> Iterator[Line]:
    csv.field_size_limit(LONGEST_CELL)
    quoting: Literal[0, 3] = csv.QUOTE_NONE if separator == "\t" and _is_unquoted(opening) else csv.QUOTE_MINIMAL
    rows, number = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True, quoting=quoting), 1
    try:
        for row in rows:
            yield number, list(map(str.strip, row))
            number = rows.line_num + 1
    except csv.Error as error:
        cause = f"a cell is over the limit of {LONGEST_CELL:,} characters" if "limit" in str(error) else error
        raise InputError(f"{path}, line {number}: {cause}. Look there for a stray quotation mark.") from None


def _is_unquoted(lines: list[str]) -> bool:
    """Many programs write tabs between cells, and leave a quotation mark in a cell as it is."""
    if len({line.count("\t") for line in lines if line.strip()}) > 1:
        return False
    quoted = (cell for line in lines for cell in map(str.strip, line.split("\t")) if cell.startswith('"'))
    return any(not re.fullmatch(r'"[^"]*(""[^"]*)*"', cell) for cell in quoted)
