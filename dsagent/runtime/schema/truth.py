"""Reads the targets' cells."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..errors import InputError
from ..formats.reading import Table
from ..formats.spelling import as_text
from .cells import Tally, is_missing, matches
from .column import Column
from .inference import are_codes, category_column, decimal_mark, number_column
from .rows import ColumnRoles

MOST_TAGS = 500


class Targets:
    """Reads targets from any file in the way that the training file set."""

    def __init__(self, train: Table, spec: ColumnRoles, decimal: str) -> None:
        self.decimal, self._separator = decimal, spec.label_separator
        self._columns: list[Column] = []
        self._spellings: dict[str, dict[float, str]] = {}
        for name in spec.target:
            present = Tally.of(train.cells[name]).present
            column = number_column(name, present, decimal)
            if spec.problem == "classification":
                column = replace(column, open_ended=False)
                numbers, texts = column.read_numbers(present.texts), present.texts
                are_apart = matches(texts, r"^0\d").any() or (matches(texts, r"\.").any() and are_codes(name, present))
                # Among numeric classes `1` and `1.0` are one class, and `NA` is none. `1` and `01` are two codes.
                if len(numbers) and not (np.isnan(numbers).any() or are_apart):
                    self._spellings[name] = dict(zip(numbers[::-1], texts[::-1].to_pylist(), strict=True))
                else:
                    column = category_column(name, train.cells[name])
            self._columns.append(column)
        self._tags: list[str] = []
        if self._separator:
            lists = Tally.of(train.cells[spec.target[0]], whole=True).texts
            tags = pc.utf8_trim_whitespace(pc.split_pattern(lists, self._separator).flatten())
            self._tags = sorted(set(tags.unique().to_pylist()) - {""})
            if len(spec.target) > 1 or not 2 <= len(self._tags) <= MOST_TAGS:
                raise InputError(f"--label-separator needs one target that lists 2 to {MOST_TAGS} tags. Check both.")

    def read(self, table: Table) -> pd.DataFrame:
        if not self._separator:
            return pd.DataFrame({column.name: self._read(table, column).to_numpy() for column in self._columns})
        codes, distinct = pd.factorize(as_text(_cells(table, self._columns[0].name)))
        lists = [tags_in(cell, self._separator) for cell in distinct]
        y = pd.DataFrame({tag: ["1" if tag in tags else "0" for tags in lists] for tag in self._tags})
        y = y.iloc[codes].reset_index(drop=True)
        # A blank cell lists no tag, unless the whole file is without labels.
        return y if any(lists) else y.mask(y == "0")

    def _read(self, table: Table, column: Column) -> "pd.Series":
        cells = _cells(table, column.name)
        if column.type == "number" and not table.dialect.binding:
            own = number_column("", Tally.of(cells).present, decimal_mark(table, column.decimal))
            column = replace(column, decimal=own.decimal)
        values = column.convert(cells)
        if column.type == "category":
            return values
        if spellings := self._spellings.get(column.name):
            values = values.map(spellings).astype(object)
        others = as_text(cells[values.isna()])
        others = others[~is_missing(others)]
        if spellings:
            return values.mask(values.index.isin(others.index), others.astype(object))
        if len(others):
            raise InputError(
                f"{table.path}, line {others.index[0]}: the target {column.name!r} is {others.iloc[0][:40]!r}, not a "
                "number. Mend that cell, name it with --missing, or use --problem classification with a metric "
                "for classes."
            )
        return values


def _cells(table: Table, name: str) -> "pd.Series[Any]":
    return table.cells[found] if (found := table.find(name)) else pd.Series("", index=table.cells.index)


def tags_in(cell: str, separator: str) -> set[str]:
    return {tag.strip() for tag in cell.split(separator)} - {""}
