"""Turns cells of text into typed columns, the same way for training, test and later rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

ColumnType = Literal["number", "category", "text", "date", "id", "empty"]

MOSTLY = 0.95
"""A column is numbers or dates if this share of its cells are. The others are reported."""
OR = " | "
"""Between the formats of a column that has several."""
MISSING = {
    *("", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "nil", "missing", "inf", "-inf", "\\n"),
    *("?", "-", "--", "\u2013", "\u2014", ".", ".."),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
"""Missing marks, in columns of numbers or dates. Among words, `NA` and `None` are values."""

_PLAIN = r"^-?[0-9]+(\.[0-9]+)?$"
CURRENCY = re.compile(
    r"(?:\b(?:US|AU?|CA?|HK|NZ|MX|R|S))?[$€£¥₹₩₽₺₪₫₱฿₦₴円元]"
    r"|(?<![^\W\d])(?:USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR|kr|zł|Kč|Rs\.?)(?![^\W\d])"
)
_SCALES = {"k": 3, "m": 6, "mn": 6, "mm": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_SCALED = re.compile(rf"(.*\d)\s?({'|'.join(_SCALES)})", re.IGNORECASE)
_ASCII = {0x2212: ord("-")} | {0xFEE0 + code: code for code in range(0x21, 0x7F)}
"""The true minus sign, and the full-width forms."""
_GROUPING = " '\u2019\u00a0\u202f"


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    decimal: str = "."
    date_format: str | None = None
    scaled: bool = False
    """`12K` is 12,000 even without a currency."""
    truths: Sequence[str] = ()
    """How the training file spells true and false. Each program that saves a file has its own way."""

    def convert(self, cells: "pd.Series[str]") -> "pd.Series":
        """Cells that do not fit the column's type become missing."""
        if self.type == "number":
            return to_numbers(cells, self.decimal, self.scaled)
        if self.type == "date":
            return to_dates(cells, self.date_format)
        return respelt(cells, self.truths).where(cells != "", np.nan)


def truths_in(cells: "pd.Series[str]") -> tuple[str, ...]:
    """Returns the first spelling of true and of false, if the cells hold nothing else."""
    distinct = [cell for cell in cells.unique() if cell][:8]
    spellings = {cell.lower(): cell for cell in reversed(distinct)}
    return tuple(spellings.values()) if spellings.keys() <= {"true", "false"} else ()


def respelt(cells: "pd.Series[str]", truths: Sequence[str]) -> "pd.Series[str]":
    for truth in truths:
        cells = cells.mask(cells.str.lower() == truth.lower(), truth)
    return cells


def is_missing(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return cells.isin([cell for cell in cells.unique() if len(cell) < 8 and cell.lower() in MISSING])


def to_numbers(cells: "pd.Series[str]", decimal: str, scaled: bool = False) -> "pd.Series[float]":
    grouping = _GROUPING + ("," if decimal == "." else ".")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}})"
    point = re.escape(decimal)
    pattern = re.compile(rf"[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?")
    plain = str.maketrans(decimal, ".", grouping)

    def parse(cell: str) -> float:
        if len(cell) > 400:
            return np.nan
        cell, currencies = CURRENCY.subn("", cell.translate(_ASCII))
        cell, power = cell.replace("%", "").strip(), 0
        # Accountants' ways of writing a negative number.
        if cell.endswith("-") or (cell.startswith("(") and cell.endswith(")")):
            cell = "-" + cell[:-1].removeprefix("(").strip()
        cell = "-" + cell[1:].lstrip() if cell.startswith(("-", "\u2013")) else cell
        # With no currency, `m` and `mm` are more often lengths.
        if (short := _SCALED.fullmatch(cell)) and (currencies or (scaled and short[2] in "kKMB")):
            cell, power = short[1], _SCALES[short[2].lower()]
        if not pattern.fullmatch(cell):
            return np.nan
        number = cell.translate(plain)
        return float(f"{number}e{power}" if "e" not in number.lower() else number)

    codes, distinct = pd.factorize(cells)
    texts, values = pa.array(distinct.to_numpy(object), pa.large_string()), np.full(len(distinct), np.nan)
    is_plain = pc.match_substring_regex(texts, _PLAIN if decimal == "." else r"^-?[0-9]+$").to_numpy(False)
    values[is_plain] = texts.filter(is_plain).cast(pa.float64()).to_numpy()
    values[~is_plain] = [parse(cell) for cell in distinct[~is_plain]]
    numbers = values[codes]
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan), index=cells.index, name=cells.name)


def to_dates(cells: "pd.Series[str]", date_format: str | None) -> "pd.Series[pd.Timestamp]":
    first, _, others = (date_format or "").partition(OR)
    dates = pd.to_datetime(cells, format=first or None, errors="coerce", utc=True).dt.tz_localize(None)
    return dates.where(dates.notna(), to_dates(cells, others)) if others else dates


def join_key(parts: "list[tuple[Column, pd.Series[str]]]") -> "pd.Series[str]":
    """Makes keys that are equal where two files mean the same, as with `7` and `7.0`. A blank part gives no key."""
    texts = []
    for column, cells in parts:
        if column.type == "date":
            cells = column.convert(cells).dt.strftime("%Y-%m-%d %H:%M:%S")
        texts.append(cells.str.replace(r"^(\d+)\.0+$", r"\1", regex=True).where(cells != ""))
    return combined(texts)


def combined(parts: "list[pd.Series[str]]") -> "pd.Series[str]":
    """Makes one key from several."""
    return reduce(lambda first, second: first.str.cat(second, sep=" | "), parts)
