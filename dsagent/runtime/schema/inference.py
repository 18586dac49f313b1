"""Works out each column's type from its cells."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..formats.reading import Table
from .categories import categories_in
from .cells import MOSTLY, Tally, Texts, is_missing, matches, stored, texts_of
from .column import Column
from .dating import date_column, date_formats, digit_format
from .quantities import BOUND, Numbers, clock_of, read_numbers

FEW_VALUES = 20

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(index|row|no\.?|unnamed: 0|column_1)$)|[a-z](Id|ID)$")
_CODE_NAME = re.compile(
    r"(?i:(^|[\W_])((bar|zip|post|postal)?code|zip|ean|upc|gtin|isbn|sku|plz|phone)[\W_]?(\d*|no|number)$)|[a-z]Code$"
)
_VERSION_NAME = re.compile(r"(?i:(^|[\W_])(version|ver|firmware)$)|[a-z]Version$")
UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"


def decimal_mark(table: Table, usual: str = ".") -> str:
    """The file's decimal mark, for columns such as `1,234` that read either way."""
    if table.dialect.decimal and table.dialect.binding:
        return table.dialect.decimal
    lead, has_commas = 0, False
    for name, cells in table.cells.items():
        if abs(lead) > 10:
            break
        if name not in table.computed and matches(texts_of(head := cells.iloc[:1000]), r"[.,]\d").any():
            tally = Tally.of(head).present
            point, comma = (tally.share(~np.isnan(read_numbers(tally.texts, mark))) for mark in ".,")
            lead += ((comma > point) - (point > comma)) * (max(point, comma) > 0.5)
            has_commas |= bool(matches(tally.texts, r"^-?\d+,\d+$").any())
    if lead:
        return "," if lead > 0 else "."
    return table.dialect.decimal or ("," if has_commas and table.separator == ";" else usual)


def infer_column(
    name: str, cells: "pd.Series[Any]", decimal: str, order: str | None = None, is_time: bool = False
) -> Column:
    if not len((filled := Tally.of(cells)).texts):
        return Column(name, "empty")
    texts, counts = present = filled.present
    if not len(texts):
        return category_column(name, cells, filled)
    number, numbers = _as_numbers(name, present, decimal)
    may_be_id = ID_NAME.search(name) and not is_time and counts.max() == 1 and not (numbers % 1 > 0).any()
    if may_be_id and len(stored(cells).unique()) == len(cells) > 1 and not is_missing(cells).any():
        return Column(name, "id")
    if form := digit_format(name, texts, is_time):
        return date_column(name, cells, texts, form)
    if are_numbers(present, numbers):
        return category_column(name, cells, filled) if are_codes(name, present) and not is_time else number
    if not _VERSION_NAME.search(name) and (formats := date_formats(texts, order)):
        return date_column(name, cells, texts, formats[0])
    # Texts recur where they come in pairs or are quoted, and then only their length tells them from categories.
    fewest_words = 2.5 if len(texts) > counts.sum() / 2 else 6
    if len(texts) > FEW_VALUES and np.average(_words_in(texts[:2000]), weights=counts[:2000]) >= fewest_words:
        return Column(name, "text")
    return category_column(name, cells, filled)


def category_column(name: str, cells: "pd.Series[Any]", tally: Tally | None = None) -> Column:
    return Column(name, "category", categories=categories_in(cells, tally or Tally.of(cells)))


def word_counts(texts: "pd.Series[str]") -> "pd.Series[float]":
    return pd.Series(_words_in(stored(texts).cast("large_string")), texts.index)


def _words_in(texts: Texts) -> Any:
    """In scripts that are written without spaces, two characters count as a word."""
    words, characters = (np.asarray(pc.count_substring_regex(texts, part)) for part in (r"[^\s\pZ]+", UNSPACED))
    return words + characters / 2


def are_numbers(present: Tally, numbers: Numbers) -> bool:
    share = present.share(~np.isnan(numbers))
    return share == 1 or (share >= MOSTLY and len(numbers) > FEW_VALUES)


def are_codes(name: str, present: Tally) -> bool:
    """Tells whether numbers name things, as 007, a barcode and version 1.10 do, so that their digits matter."""
    texts, lengths = present.texts, np.asarray(pc.binary_length(present.texts))
    if not pc.all(pc.ascii_is_decimal(texts)).as_py():
        if _VERSION_NAME.search(name):
            return bool(matches(texts, r"^\d+(\.\d+)?$").all())
        # Nobody writes one quantity both as 1.1 and as 1.10, but 2.5 and 2.50 are usual among prices.
        return len(texts) < 500 and bool(
            matches(texts, r"^\d+\.([12]?\d|30)$").all() and len(set(read_numbers(texts, "."))) < len(texts)
        )
    if (np.asarray(pc.starts_with(texts, "0")) & (lengths > 2)).any():
        return True
    if _CODE_NAME.search(name):
        return bool(lengths.min() >= 3)
    repeats = len(texts) <= present.counts.sum() / 2
    # A float holds 15 digits, so longer numbers that differ only at their end would become one value.
    if repeats and lengths.max() > 15 and len(np.unique(read_numbers(texts, "."))) < MOSTLY * len(texts):
        return True
    # Seconds, and parts of a second, since 1970 are long numbers too.
    if lengths.min() < 8 or matches(texts, r"^1\d{9}(\d{3}){0,3}$").all():
        return len(texts) > 4 and lengths.min() >= 8 and _have_check_digits(texts)
    is_even = lengths.min() == lengths.max() and not matches(texts, "000$").all()
    recurs = repeats and lengths.min() >= 10
    return bool(is_even and (recurs or lengths.min() > 15)) or (len(texts) > 4 and _have_check_digits(texts))


def _have_check_digits(texts: Texts) -> bool:
    """The last digit of a barcode brings a weighted sum of all its digits to a multiple of ten."""
    padded = [text.zfill(14) for text in texts[:50].to_pylist()]
    return all(
        len(text) == 14 and (3 * sum(map(int, text[::2])) + sum(map(int, text[1::2]))) % 10 == 0 for text in padded
    )


def number_column(name: str, present: Tally, decimal: str) -> Column:
    """Finds the reading as numbers that fits most cells. The file's own decimal mark wins a tie."""
    return _as_numbers(name, present, decimal)[0]


def _as_numbers(name: str, present: Tally, decimal: str) -> tuple[Column, Numbers]:
    texts, column = present.texts, Column(name, "number", decimal, open_ended=False)
    if np.isnan(numbers := column.read_numbers(texts)).any() and matches(texts, r"^(?:[^a-z]|kr|Rs)*\d").any():
        readings = [column, replace(column, decimal=".,".replace(decimal, ""))]
        # A few values such as `5K` and `10K` are more likely names, and `<5` beside a few numbers is a class.
        if len(texts) > FEW_VALUES and matches(texts, "[kKMB]$").any():
            readings += [replace(reading, scaled=True) for reading in readings]
        if (bounds := matches(texts, BOUND).sum()) and len(texts) - bounds > max(bounds, FEW_VALUES / 3):
            readings = [replace(reading, open_ended=True) for reading in readings]
        readings += [replace(column, clock=clock)] if (clock := clock_of(texts)) else []
        column = max(readings, key=lambda reading: np.isfinite(reading.read_numbers(texts[:2000])).sum())
        numbers = column.read_numbers(texts)
    if np.isnan(numbers).all():
        return column, numbers
    # Later rows may have bounds, unless the training rows have some that were not read.
    is_open = column.open_ended or not (np.isnan(numbers).any() and matches(texts, BOUND).any())
    column, is_percent = replace(column, open_ended=is_open), np.asarray(pc.match_substring(texts, "%"))
    bare, percents = (np.abs(numbers[kind & ~np.isnan(numbers)]) for kind in (~is_percent, is_percent))
    if present.share(is_percent) < 0.5 or not len(percents):
        return replace(column, percent=1 if len(bare) and np.median(bare) <= 1.5 else 100), numbers
    # As a fraction, a cell is a hundredth of what it is as a percentage. The limit lies between the two.
    limit = float(10.0 ** np.ceil(np.log10(max(percents.max(), 1e-6) / 50)))
    return replace(column, fractions=min(limit, 1) if percents.max() <= 100 else limit), numbers
