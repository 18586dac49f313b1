"""From a file in any format to a table of strings. Nothing is converted here."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import pandas as pd

from ..errors import InputError, suggest
from .delimited import OPENING, separator_of, split
from .dialect import LONGEST_CELL, MOST_COLUMNS, Dialect, Line, loosely
from .files import read_lines
from .grid import Grid
from .packing import Format, check_size, unpacked
from .records import is_json, json_records, parquet_records
from .sheets import sheet_lines
from .spelling import as_text

_CELL = 8
"""What a cell counts for in a batch, beside its characters."""
_PIECE = 20_000_000
"""A whole file is gathered in pieces of this size, in each of which equal cells share their memory."""


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame
    """Stripped strings, indexed by line number."""
    separator: str
    notes: list[str]
    dialect: Dialect = field(default_factory=Dialect)

    def text(self, name: str) -> "pd.Series[str]":
        """Gives a column of any type as Arrow-backed text, with "" for a blank."""
        return as_text(self.cells[name])

    def find(self, name: str) -> str | None:
        """The column of that name, forgiving letter case and spacing where only one fits."""
        if name in self.cells:
            return name
        alike = [column for column in self.cells.columns if loosely(column) == loosely(name)]
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str, role: str) -> str:
        if (found := self.find(name) or self.find(f"column_{name}")) is None:
            hint = suggest(name, self.cells.columns)
            if self.cells.shape[1] == 1:
                hint += " If there are more columns, pass --separator or --header-line."
            raise InputError(f"{self.path} has no column {name!r} to use as {role}. {hint}")
        return found


@dataclass(frozen=True)
class _Source:
    header: list[str]
    rows: Iterator[Line]
    dialect: Dialect
    separator: str = ","


def read_table(path: Path, dialect: Dialect | None = None) -> Table:
    return next(read_batches(path, math.inf, dialect=dialect))


def read_batches(path: Path, size: float, blank_rows: bool = False, dialect: Dialect | None = None) -> Iterator[Table]:
    """Yields tables of about `size` characters, the last with the notes. `blank_rows` keeps lines such as `,,`."""
    notes, whole = list[str](), size == math.inf
    with unpacked(path) as (file, form):
        if whole:
            check_size(file.stat().st_size, path)
        source = _open(file, form, path, dialect or Dialect(), blank_rows, whole, notes)
        pieces = _pieces(path, source, min(size, _PIECE))
        if (last := next(pieces, None)) is None:
            raise InputError(f"{path} has a header but no rows. Give a file with data in it.")
        if whole:
            last = pd.concat([last, *pieces])
        for piece in pieces:
            yield _table(path, last, source, [])
            last = piece
    yield _table(path, last, source, [f"{path.name}: {note}." for note in notes])


def _open(
    file: Path, form: Format, path: Path, dialect: Dialect, blank_rows: bool, whole: bool, notes: list[str]
) -> _Source:
    # These formats store numbers as numbers, and are read with a point whatever the text files have.
    typed = dialect if dialect.decimal and dialect.binding else replace(dialect, decimal=".")
    if form == "parquet":
        return _Source(*parquet_records(file, path, whole), typed)
    if form == "workbook":
        lines, has_fractions = sheet_lines(file, path, dialect, notes)
        grid = Grid(path, lines, dialect, blank_rows, notes)
        return _Source(grid.header, grid.rows(), typed if has_fractions else dialect)
    text, encoding = read_lines(file, dialect.encoding, dialect.binding, path)
    if encoding != "utf-8" and not dialect.encoding:
        notes.append(f"read as {encoding}" + "; if letters look wrong, pass --encoding" * ("utf" not in encoding))
    opening, length = list[str](), 0
    while length < OPENING and (more := next(text, None)) is not None:
        opening.append(more)
        length += len(more)
    if is_json("".join(opening)):
        return _Source(*json_records(lambda: read_lines(file, encoding, True, path)[0], path), typed)
    separator = separator_of("".join(opening), dialect)
    grid = Grid(path, split(path, chain(opening, text), separator, opening), dialect, blank_rows, notes)
    return _Source(grid.header, grid.rows(), dialect, separator)


def _pieces(path: Path, source: _Source, size: float) -> Iterator[pd.DataFrame]:
    names, body, length = _names(path, source.header), list[Line](), 0
    width, named = len(names), max(i for i, name in enumerate(source.header) if name or not i) + 1
    for number, cells in source.rows:
        if len(cells) != width:
            if len(cells) < named or any(cells[width:]):
                raise InputError(
                    f"{path}, line {number}: {len(cells)} cells where the header has {width}. Mend that line; a cell "
                    "that holds the separator needs quotation marks. Or pass --separator or --header-line."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        body.append((number, cells))
        length += (characters := sum(map(len, cells))) + _CELL * width
        if characters > LONGEST_CELL and max(map(len, cells)) > LONGEST_CELL:
            raise InputError(f"{path}, line {number}: a cell is over the limit of {LONGEST_CELL:,} characters. Cut it.")
        if length > size:
            yield _frame(names, body, source.dialect)
            body, length = [], 0
    if body:
        yield _frame(names, body, source.dialect)


def _names(path: Path, header: list[str]) -> list[str]:
    if not 0 < len(header) <= MOST_COLUMNS:
        raise InputError(f"{path} has {len(header):,} columns, and the limit is {MOST_COLUMNS:,}. Give 1 to that many.")
    names = [unicodedata.normalize("NFC", name.strip()) or f"column_{i + 1}" for i, name in enumerate(header)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{path} has two columns called {twice[0]!r}. Rename one, or if there is no header, pass --header-line 0."
        )
    return names


def _frame(names: list[str], body: list[Line], dialect: Dialect) -> pd.DataFrame:
    numbers, rows = zip(*body, strict=True)
    cells = pd.DataFrame(list(rows), dtype=object).to_numpy()
    codes, distinct = pd.factorize(cells.ravel())
    if dialect.missing:
        distinct[pd.Index(distinct).isin([f"{mark}{end}" for mark in dialect.missing for end in ("", ".0")])] = ""
    return pd.DataFrame(distinct[codes].reshape(cells.shape), index=list(numbers), columns=names, dtype=object)


def _table(path: Path, cells: pd.DataFrame, source: _Source, notes: list[str]) -> Table:
    unnamed = [name for name, given in zip(cells.columns, source.header, strict=True) if not given]
    unused = [name for name in unnamed if not cells[name].any()]
    return Table(path, cells.drop(columns=unused) if unused else cells, source.separator, notes, source.dialect)
