"""Works out each column's type from its cells."""

import re
from dataclasses import replace

import pandas as pd

from ..formats.reading import Table
from .column import MOSTLY, Column, is_missing, to_numbers
from .dates import date_formats

FEW_VALUES = 20

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(index|row|no\.?|unnamed: 0|column_1)$)|[a-z](Id|ID)$")
_CODE = re.compile(r"0\d{2,}")
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"


def as_strings(table: Table) -> Table:
    """Gives every column as Python strings, whatever it was stored as."""
    return replace(table, cells=pd.DataFrame({name: table.text(name).astype(object) for name in table.cells.columns}))


def decimal_mark(table: Table, usual: str = ".") -> str:
    """The file's decimal mark, for columns such as `1,234` that read either way."""
    if table.dialect.decimal and table.dialect.binding:
        return table.dialect.decimal
    lead, head = 0, as_strings(replace(table, cells=table.cells.head(1000))).cells
    for name in head.columns:
        if abs(lead) > 10:
            break
        if re.search("[.,]", "".join(cells := head[name])):
            point, comma = (int(to_numbers(cells, mark).count()) for mark in ".,")
            lead += ((comma > point) - (point > comma)) * (max(point, comma) > (~is_missing(cells)).sum() / 2)
    if lead:
        return "," if lead > 0 else "."
    if not table.dialect.decimal and table.separator == ";":
        return "," if any(head[name].str.fullmatch(r"-?\d+,\d+").any() for name in head) else usual
    return table.dialect.decimal or usual


def infer_column(name: str, cells: "pd.Series[str]", decimal: str, order: str | None = None) -> Column:
    if not cells.any():
        return Column(name, "empty")
    present = cells[~is_missing(cells)]
    if present.empty:
        return Column(name, "category")
    distinct = present.nunique()
    number = number_column(name, present, decimal)
    numbers = number.convert(present)
    if distinct == len(cells) > 1 and _ID_NAME.search(name) and not (numbers % 1 > 0).any():
        return Column(name, "id")
    share = numbers.notna().mean()
    if share == 1 or (share >= MOSTLY and distinct > FEW_VALUES):
        is_code = all(map(str.isdigit, present)) and any(map(_CODE.fullmatch, present.unique()))
        return Column(name, "category") if is_code else number
    if formats := date_formats(present, order):
        return Column(name, "date", date_format=formats[0])
    # Texts recur where they come in pairs or are quoted, and then only their length tells them from categories.
    fewest_words = 2.5 if distinct > len(present) / 2 else 6
    is_text = distinct > FEW_VALUES and word_counts(present.head(2000)).mean() >= fewest_words
    return Column(name, "text" if is_text else "category")


def word_counts(texts: "pd.Series[str]") -> "pd.Series[float]":
    """In scripts that are written without spaces, two characters count as a word."""
    return texts.str.count(r"\S+") + texts.str.count(_UNSPACED) / 2


def number_column(name: str, cells: "pd.Series[str]", decimal: str) -> Column:
    """The reading as numbers that fits most cells. The file's own decimal mark wins a tie."""
    readings = [Column(name, "number", mark) for mark in (decimal, ".,".replace(decimal, ""))]
    sample = cells.drop_duplicates().head(10_000)
    if (readings[0].convert(sample).notna() | is_missing(sample)).all():
        return readings[0]
    # A few values such as `5K` and `10K` are more likely names.
    if len(sample) > FEW_VALUES and sample.str.endswith(("k", "K", "M", "B")).any():
        readings += [replace(reading, scaled=True) for reading in readings]
    return max(readings, key=lambda column: column.convert(sample).count())
