"""Finds the table among the lines of a file or a sheet: its header, and what is a title or a footer."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

from ..errors import InputError
from ..schema.column import MISSING
from .dialect import Dialect, Line

_HEAD, _LONGEST_FOOTER = 200, 50
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+$€£]?[\d.,]*\d[.%]?([eE][-+]?\d+)?|\d+[-/.]\d+[-/.]\d+([ T][\d:.]+)?")


class Grid:
    """`rows` can be gone through once, and `notes` is complete after that."""

    def __init__(self, path: Path, lines: Iterator[Line], dialect: Dialect, blank_rows: bool, notes: list[str]) -> None:
        self._lines, self._blank_rows, self._notes = lines, blank_rows, notes
        self._head = list(islice(lines, _HEAD + (dialect.header_line or 0)))
        if not (filled := [line for line in self._head if any(line[1])]):
            raise InputError(f"{path} is empty. Give a file with a header and rows.")
        self._width = max(Counter(_filled(cells) for _, cells in filled).items(), key=lambda pair: pair[::-1])[0]
        self._stray, self._asides = _stray_ending(filled), list[int]()
        if self._stray:
            notes.append(f"dropped the stray {self._stray!r} at the end of the lines")
            self._head, self._lines = list(map(self._trimmed, self._head)), map(self._trimmed, lines)
        self._start, self.header, self._has_header = self._find_header(path, filled, dialect)
        self._skipped = [number for number, _ in filled if number < self._start]
        if not self._has_header:
            self.header = [f"column_{number}" for number in range(1, len(self.header) + 1)]
            flag = f"; if line {self._start} is one, pass --header-line {self._start}" * (dialect.header_line is None)
            notes.append(f"no header, so the columns are column_1 to {self.header[-1]}{flag}")

    def rows(self) -> Iterator[Line]:
        held, header, first = deque[Line](), self.header, self._start + self._has_header
        for line in chain((line for line in self._head if line[0] >= first), self._lines):
            if line[1] == header:
                self._skipped += [*self._drop_remarks(held), line[0]]
            elif any(line[1]) or not held or any(held[-1][1]) or self._is_row(line):
                held.append(line)
            if len(held) > _LONGEST_FOOTER and self._is_row(line := held.popleft()):
                yield line
        self._skipped += self._drop_sums(held) + self._drop_remarks(held)
        yield from filter(self._is_row, held)
        if self._asides:
            where = f"{len(self._asides)} line(s), such as line {self._asides[0]}"
            self._notes.append(f"dropped what was typed beyond the stray {self._stray * 2!r} on {where}")
        if self._skipped:
            shown = ", ".join(map(str, sorted(self._skipped)[:8]))
            self._notes.append(f"skipped {len(self._skipped)} title, footer or repeated header line(s): {shown}")

    def _is_row(self, line: Line) -> bool:
        return any(line[1]) or (self._blank_rows and len(line[1]) == len(self.header))

    def _trimmed(self, line: Line) -> Line:
        if cells := line[1]:
            cells[-1], _, aside = cells[-1].rstrip(self._stray).partition(self._stray * 2)
            self._asides += [line[0]] * bool(aside)
        return line

    def _find_header(self, path: Path, filled: list[Line], dialect: Dialect) -> tuple[int, list[str], bool]:
        """The table's first line, and whether that is a header."""
        stated, top = dialect.header_line, filled[:50]
        if stated and dialect.binding:
            if not (cells := dict(filled).get(stated)):
                raise InputError(f"{path} has nothing on line {stated}. Check --header-line.")
            return stated, cells, True
        full = [line for line in top if not self._is_title(line[1])] or top
        named = max(full if dialect.binding else [*full, *top], key=lambda line: dialect.known(line[1]))
        is_named = bool(dialect.known(named[1])) and not (dialect.binding and stated == 0)
        # Above the header there can be a row that groups the columns. In the data, a name can turn up by chance.
        if is_named and (named is full[0] or not any(map(_NUMBER.fullmatch, chain(named[1], full[0][1])))):
            return *named, True
        if not dialect.binding and dialect.known(named[1]) > 1:
            return *named, True
        is_data = stated == 0 or _is_like_the_rest(full[0][1], [cells for n, cells in filled if n > full[0][0]])
        return *full[0], not (is_data or (not dialect.binding and _are_numbered(dialect.target)))

    def _is_title(self, cells: list[str]) -> bool:
        """Also a comment or a `sep=` line. It fills far fewer cells than the rows do."""
        is_comment = cells[0].startswith("# ") and len(cells) < self._width
        return self._width > 1 and (_filled(cells) <= min(2, self._width / 2) or is_comment)

    def _drop_remarks(self, held: deque[Line]) -> list[int]:
        """The numbers of the lines at the end that are no data. The blank rows around them go too."""
        filled, dropped = [line for line in held if any(line[1])], []
        while filled and self._is_remark(filled):
            dropped.append(filled.pop()[0])
        while dropped and held and not (filled and held[-1] is filled[-1]):
            held.pop()
        return dropped

    def _is_remark(self, lines: list[Line]) -> bool:
        cells, width = lines[-1][1], self._width
        first = next(cell for cell in cells if cell)
        if _TOTAL.fullmatch(first) and width > 1:
            return not any(first in row for _, row in lines[:-1])
        if cells[0].startswith("#") and len(cells) < width:
            return True
        return _filled(cells) == 1 and width > 1 and (len(cells) == 1 or (width > 2 and " " in cells[0]))

    def _drop_sums(self, held: deque[Line]) -> list[int]:
        """Mostly empty lines that a blank one sets apart from the table. Among rows to predict they are rows."""
        sparse: list[int] = []
        dropped: list[int] = []
        for number, cells in reversed(held) if not self._blank_rows else ():
            if _filled(cells) > self._width / 2:
                break
            sparse, dropped = ([*sparse, number], dropped) if any(cells) else (sparse, sparse)
        while dropped and held and held[-1][0] >= dropped[-1]:
            held.pop()
        return dropped


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _stray_ending(lines: list[Line]) -> str:
    """A spreadsheet that took the file's separator for text pads the lines with its own."""
    mark = lines[0][1][-1][-1:]
    return mark if mark in (",", ";") and sum(cells[-1].endswith(mark) for _, cells in lines) > len(lines) / 2 else ""


def _are_numbered(names: tuple[str, ...]) -> bool:
    return len(names) > 1 and all(re.fullmatch(r"column_\d+", name) for name in names)


def _is_like_the_rest(first: list[str], rest: list[list[str]]) -> bool:
    """A header has words above numbers, or else numbers that rise, as years and steps do."""
    if not (rest := [cells for cells in rest if len(cells) == len(first)]):
        return False
    numbers = []
    for cell, below in zip(first, zip(*rest, strict=True), strict=True):
        present = [value for value in below if value.lower() not in MISSING]
        if _NUMBER.fullmatch(cell):
            numbers.append(cell)
        elif cell.lower() not in MISSING and sum(bool(_NUMBER.fullmatch(v)) for v in present) > len(present) / 2:
            return False
    rising = (
        len(numbers) > 2 and all(map(str.isdecimal, numbers)) and all(int(a) < int(b) for a, b in pairwise(numbers))
    )
    return bool(numbers) and not rising
