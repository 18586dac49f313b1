"""Reads the targets' cells."""

from dataclasses import replace

import pandas as pd

from ..errors import InputError
from ..formats.reading import Table
from .column import Column, is_missing, respelt, truths_in
from .inference import decimal_mark, number_column
from .rows import ColumnRoles

MOST_TAGS = 500


class Targets:
    """Reads targets from any file in the way that the training file set."""

    def __init__(self, train: Table, spec: ColumnRoles, decimal: str) -> None:
        self.decimal, self._problem, self._separator = decimal, spec.problem, spec.label_separator
        self._columns = [number_column(name, train.cells[name], decimal) for name in spec.target]
        self._spellings: dict[str, dict[float, str]] = {}
        self._truths = {name: truths_in(train.cells[name]) for name in spec.target}
        self._tags: list[str] = []
        if self._separator:
            self._tags = sorted({tag for cell in train.cells[spec.target[0]] for tag in tags_in(cell, self._separator)})
            if len(spec.target) > 1 or not 2 <= len(self._tags) <= MOST_TAGS:
                raise InputError(f"--label-separator needs one target that lists 2 to {MOST_TAGS} tags. Check both.")
        for column in self._columns if spec.problem == "classification" else ():
            cells = train.cells[column.name]
            cells = cells[~is_missing(cells)].drop_duplicates()
            numbers = column.convert(cells)
            # Among numeric classes `1` and `1.0` are one class, and `NA` is none. `1` and `01` are two codes.
            if numbers.notna().all() and not cells.str.match(r"0\d").any():
                self._spellings[column.name] = dict(zip(numbers[::-1], cells[::-1], strict=True))

    def read(self, table: Table) -> pd.DataFrame:
        if not self._separator:
            return pd.DataFrame({column.name: self._read(table, column) for column in self._columns}).reset_index(
                drop=True
            )
        lists = [tags_in(cell, self._separator) for cell in _cells(table, self._columns[0].name)]
        y = pd.DataFrame({tag: ["1" if tag in tags else "0" for tags in lists] for tag in self._tags})
        # A blank cell lists no tag, unless the whole file is without labels.
        return y if any(lists) else y.mask(y == "0")

    def _read(self, table: Table, column: Column) -> "pd.Series":
        cells = _cells(table, column.name)
        if not table.dialect.binding:
            column = replace(column, decimal=number_column("", cells, decimal_mark(table, column.decimal)).decimal)
        if self._problem == "classification":
            if not (spellings := self._spellings.get(column.name)):
                return respelt(cells, self._truths[column.name]).where(cells != "")
            known = column.convert(cells).map(spellings).astype(object)
            return known.where(known.notna(), cells.where(~is_missing(cells)))
        numbers = column.convert(cells)
        if len(wrong := cells[numbers.isna() & ~is_missing(cells)]):
            raise InputError(
                f"{table.path}, line {wrong.index[0]}: the target {column.name!r} is {wrong.iloc[0]!r}, not a "
                "number. Mend that cell, name it with --missing, or use --problem classification with a metric "
                "for classes."
            )
        return numbers


def _cells(table: Table, name: str) -> "pd.Series[str]":
    return table.cells[found] if (found := table.find(name)) else pd.Series("", index=table.cells.index)


def tags_in(cell: str, separator: str) -> set[str]:
    return {tag.strip() for tag in cell.split(separator)} - {""}
