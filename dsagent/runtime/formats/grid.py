"""Finds the table among the lines of a file or a sheet: its header, and what is a title or a footer."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from statistics import multimode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError, counted
from ..schema.cells import MISSING
from .dialect import Dialect

NUMBER = re.compile(r"[-+$€£]?[\d.,]{0,40}\d[.%]?([eE][-+]?\d+)?|\d+[-/.]\d+[-/.]\d+([ T][\d:.]+)?")
_REMARK = re.compile(r"^[^\w$€£+-]|: | \S+ ")
_HEAD, _LONGEST_FOOTER = 200, 50

Line = tuple[int, list[str]]
"""A row's number in its file, and its cells."""
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Block:
    """Some lines of a file or a sheet, as stripped text."""

    lines: NDArray[np.int64]
    widths: NDArray[np.int64]
    """How many cells each line has. An empty line has none, and `,,` has three."""
    columns: list[Any]
    """Arrow arrays, with "" where a line is too short."""

    def row(self, at: int) -> list[str]:
        return [column[at].as_py() for column in self.columns[: self.widths[at]]]

    def column(self, at: int) -> Any:
        return self.columns[at] if at < len(self.columns) else pa.repeat("", len(self.lines)).cast(pa.large_string())

    def followed_by(self, other: "Block") -> "Block":
        width = max(len(self.columns), len(other.columns))
        columns = [pa.concat_arrays([self.column(at), other.column(at)]) for at in range(width)]
        return Block(np.r_[self.lines, other.lines], np.r_[self.widths, other.widths], columns)


class Grid:
    """`rows` can be gone through once, and `notes` is complete after that."""

    def __init__(
        self, path: Path, blocks: Iterable[Block], dialect: Dialect, to_predict: bool, notes: list[str]
    ) -> None:
        self._path, self._to_predict, self._notes = path, to_predict, notes
        self._short = self._first_short = 0
        count = _HEAD + (dialect.header_line or 0)
        rest = _at_least(count, blocks)
        first = next(rest, Block(np.empty(0, int), np.empty(0, int), []))
        head = zip(*(column[:count].to_pylist() for column in first.columns), strict=True)
        lines = zip(first.lines[:count].tolist(), first.widths, head, strict=False)
        if not (filled := [(number, list(cells[:width])) for number, width, cells in lines if any(cells)]):
            raise InputError(f"{path} is empty. Give a file with a header and rows.")
        self._blocks, self._width = chain([first], rest), max(multimode(_filled(cells) for _, cells in filled))
        self._start, self.header, self._has_header = self._find_header(path, filled, dialect)
        self._skipped = [number for number, _ in filled if number < self._start]
        below = [line for line in filled if line[0] > self._start]
        if self._has_header and below and _are_units(below[0][1], [cells for _, cells in below[1:50]], to_predict):
            self._start = below[0][0]
            notes.append(f"skipped line {self._start}, which has units or other marks where the rows have numbers")
        if not self._has_header:
            self.header = [f"column_{number}" for number in range(1, len(self.header) + 1)]
            flag = f"; if line {self._start} is one, pass --header-line {self._start}" * (dialect.header_line is None)
            notes.append(f"no header, so the columns are column_1 to {self.header[-1]}{flag}")

    def rows(self) -> Iterator[tuple[NDArray[np.int64], list[Any]]]:
        """Yields the line numbers and the columns of the table, a block at a time."""
        for block, later in pairwise(chain(self._blocks, [None])):
            assert block
            filled = np.array([pc.binary_length(cells).to_numpy() > 0 for cells in block.columns])
            keep = self._find_rows(block, filled.sum(axis=0), later is None)
            self._check_widths(block, filled, keep)
            columns = [block.column(at) for at in range(len(self.header))]
            yield block.lines[keep], pa.record_batch(columns, self.header).filter(keep).columns
        if self._short:
            where = f"{counted(self._short, 'line')}, such as line {self._first_short}"
            self._notes.append(f"the last cells are left out on {where}, and count as blank")
        if self._skipped:
            shown = ", ".join(map(str, sorted(self._skipped)[:8]))
            self._notes.append(f"skipped {len(self._skipped)} title, footer or repeated header line(s): {shown}")

    def _find_rows(self, block: Block, counts: NDArray[np.int64], is_last: bool) -> Mask:
        body = block.lines >= self._start + self._has_header
        keep = body & ((counts > 0) | (self._to_predict & (block.widths >= len(self.header))))
        if self._to_predict and len(self.header) == 1:
            # In a single column, an empty line between two rows is a row with a blank cell.
            keep |= body & (np.arange(len(keep)) < (np.flatnonzero(keep).max(initial=0) if is_last else len(keep)))
        headers = np.flatnonzero(body)
        for at, name in enumerate(self.header):
            if len(headers):
                headers = headers[pc.equal(block.column(at), name).to_numpy(False)[headers]]
        skipped = headers.tolist()
        for end in [*skipped, *[len(keep)] * is_last]:
            above = [at for at in range(max(0, end - _LONGEST_FOOTER), end) if body[at]]
            skipped += (remarks := self._remarks(block, counts, above))
            # The blank rows that set the remarks apart go with them.
            top = max((at + 1 for at in above if counts[at] and at not in remarks), default=end)
            keep[top if remarks else end : end + 1] = False
        keep[skipped] = False
        self._skipped += block.lines[sorted(set(skipped))].tolist()
        return keep

    def _remarks(self, block: Block, counts: NDArray[np.int64], lines: list[int]) -> list[int]:
        """Finds the lines at the end of these that are no rows of the table."""
        found, sparse, width = list[int](), list[int](), self._width
        for at in reversed(lines):
            first, is_bare = block.columns[0][at].as_py(), block.widths[at] == 1
            if not counts[at]:
                # An empty line sets mostly empty ones apart from the table. Among rows to predict they are rows.
                found, sparse = found + sparse * (not self._to_predict), sparse * self._to_predict
                continue
            if self._to_predict:
                # Only a remark with no separator, among lines that have them all, is certainly no row.
                is_apart = at > 0 and not counts[at - 1]
                is_remark = is_bare and (is_apart or (width > 2 and bool(_REMARK.search(first))))
                is_remark &= set(block.widths[lines][counts[lines] > 1]) == {len(self.header)}
            else:
                is_remark = counts[at] == 1 and (is_bare or (width > 2 and " " in first))
            if width > 1 and not sparse and (is_remark or (first.startswith("# ") and block.widths[at] < width)):
                found.append(at)
            elif counts[at] <= width / 2:
                sparse.append(at)
            else:
                break
        return found

    def _check_widths(self, block: Block, filled: Mask, keep: Mask) -> None:
        """Some programs leave out empty cells at the end of a line. Elsewhere a short line has lost a cell."""
        width, named = len(self.header), max(at for at, name in enumerate(self.header) if name or not at) + 1
        wrong, short = keep & filled[width:].any(axis=0), keep & (block.widths < named) & (block.widths > 0)
        whole = keep & (block.widths >= named)
        if whole.any() and filled[named - 1][whole].all() and short.sum() <= max(1, keep.sum() / 50):
            wrong |= short
        if wrong.any():
            at = int(wrong.argmax())
            raise InputError(
                f"{self._path}, line {block.lines[at]}: {counted(int(block.widths[at]), 'cell')} where the header has "
                f"{width}. Mend that line; a cell that holds the separator needs quotation marks. "
                "Or pass --separator or --header-line."
            )
        self._short += int(short.sum())
        self._first_short = self._first_short or next(iter(block.lines[short]), 0)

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
        if is_named and (named is full[0] or not any(map(NUMBER.fullmatch, chain(named[1], full[0][1])))):
            return *named, True
        if not dialect.binding and dialect.known(named[1]) > 1:
            return *named, True
        is_data = stated == 0 or _is_like_the_rest(full[0][1], [cells for n, cells in filled if n > full[0][0]])
        return *full[0], not (is_data or (not dialect.binding and _are_numbered(dialect.target)))

    def _is_title(self, cells: list[str]) -> bool:
        """Also a comment or a `sep=` line. It fills far fewer cells than the rows do."""
        is_comment = cells[0].startswith("# ") and len(cells) < self._width
        return self._width > 1 and (_filled(cells) <= min(2, self._width / 2) or is_comment)


def _at_least(count: int, blocks: Iterable[Block]) -> Iterator[Block]:
    """Joins small blocks, so that neither the head of a file nor its footer is cut in two."""
    held = None
    for block, later in pairwise(chain(blocks, [None])):
        assert block
        if held and (len(held.lines) < count or (not later and len(block.lines) < count)):
            block = held.followed_by(block)
        elif held:
            yield held
        held = block
    yield from filter(None, [held])


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _are_numbered(names: tuple[str, ...]) -> bool:
    return len(names) > 1 and all(re.fullmatch(r"column_\d+", name) for name in names)


def _are_units(first: list[str], rest: list[list[str]], to_predict: bool) -> bool:
    """Whether the line under the header has no number, and no value that a row has, but marks above the numbers."""
    if any(map(NUMBER.fullmatch, first)) or len(rest := [cells for cells in rest if len(cells) == len(first)]) < 3:
        return False
    pairs = [(cell, below) for cell, below in zip(first, zip(*rest, strict=True), strict=True) if cell]
    units = [cell for cell, below in pairs if sum(bool(NUMBER.fullmatch(v)) for v in below) > len(below) / 2]
    if to_predict:
        return len(units) == len(pairs) and any(cell.lower() not in MISSING and cell.isalpha() for cell in units)
    return len(units) > len(pairs) / 2 and not any(cell in below for cell, below in pairs)


def _is_like_the_rest(first: list[str], rest: list[list[str]]) -> bool:
    """A header has words above numbers, or else numbers that rise, as years and steps do."""
    if not (rest := [cells for cells in rest if len(cells) == len(first)]):
        return False
    numbers = []
    for cell, below in zip(first, zip(*rest, strict=True), strict=True):
        present = [value for value in below if value.lower() not in MISSING]
        if NUMBER.fullmatch(cell):
            numbers.append(cell)
        elif cell.lower() not in MISSING and sum(bool(NUMBER.fullmatch(v)) for v in present) > len(present) / 2:
            return False
    rising = (
        len(numbers) > 2 and all(map(str.isdecimal, numbers)) and all(int(a) < int(b) for a, b in pairwise(numbers))
    )
    return bool(numbers) and not rising
