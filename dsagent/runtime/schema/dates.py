"""Finds the formats in which a column's dates are written."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format  # type: ignore[attr-defined]

from .column import MOSTLY, OR, to_dates

_DATE_LIKE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|^\d{4}-\d\d$|[A-Za-z]{3}.*\d{4}|\d-[A-Za-z]{3}-\d|\d年\d+月")
_UNGUESSED = (
    *(f"{day}{time}" for day in ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y") for time in ("", " %H:%M", " %H:%M:%S")),
    *("%m/%d/%y %I:%M %p", "%m-%d-%y", "%d-%m-%y", "%d-%b-%y", "%Y年%m月%d日"),
)


def look_like_dates(cells: "pd.Series[str]") -> bool:
    sample = cells.head(10_000).drop_duplicates().head(200)
    return bool((sample.str.contains(_DATE_LIKE) & (sample.str.len() < 50)).mean() >= MOSTLY)


def date_formats(cells: "pd.Series[str]", order: str | None = None) -> list[str]:
    """Finds the formats that fit best. Two mean that day and month cannot be told apart. `order` is dmy or mdy."""
    if not look_like_dates(cells):
        return []
    sample = cells.drop_duplicates()
    others = sample[to_dates(sample, "ISO8601").isna()]
    if others.empty:
        return ["ISO8601"]
    formats, lost = _guesses(others), {}
    # Nobody who writes points in a date puts the month first.
    usual = ["dmy", "mdy"] if others.str.match(r"\d+\.\d+\.").all() else ["mdy", "dmy"]
    for wanted in [order] if order else usual:
        left, used = others, ["ISO8601"] * (len(others) < len(sample))
        for form in (form for form in formats if order_of(form) in (None, wanted)):
            if (fits := to_dates(left, form).notna()).any():
                left, used = left[~fits], [*used, form]
        lost[OR.join(used)] = len(left)
    return [form for form, count in lost.items() if count == min(lost.values()) <= (1 - MOSTLY) * len(sample)]


def order_of(date_format: str | None) -> str | None:
    """Returns dmy or mdy, or None where the text itself says which is the month."""
    found = re.search(r"(?<!%Y.)%(d.%m|m.%d)", date_format or "")
    return found and ("dmy" if found[1].startswith("d") else "mdy")


def only_in_order(cells: "pd.Series[str]", order: str) -> "pd.Series[str]":
    """The cells that are dates only with day and month in this order, as 20/11/2023 is with dmy."""
    parts = cells.str.extract(r"(?<![\d:./-])(\d\d?)[-/. ](\d\d?)[-/. ]\d\d").astype(float)
    day, month = (parts[0], parts[1]) if order == "dmy" else (parts[1], parts[0])
    return cells[day.between(13, 31) & month.between(1, 12)]


def _guesses(cells: "pd.Series[str]") -> list[str]:
    sample = cells.head(2000)
    shapes = sample.str.replace(r"\d+", "0", regex=True).str.replace(r"[a-z]+", "a", regex=True)
    examples = [*sample.head(5), *sample[~shapes.duplicated()].head(20), *sample.tail(5)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        guesses = [guess_datetime_format(cell, first) for first in (False, True) for cell in examples]
    # `May` is the short and the long name at once.
    guesses += [form.replace(*names) for form in guesses if form for names in (("%B", "%b"), ("%b", "%B"))]
    return [form for form in dict.fromkeys([*guesses, *_UNGUESSED]) if form and not re.match(r"%Y.%d", form)]
