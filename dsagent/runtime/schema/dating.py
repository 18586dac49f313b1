"""Finds how a column's dates are written: their formats, their zone and their century."""

import re
import warnings
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format  # type: ignore[attr-defined]

from .cells import MOSTLY, Texts, matches, stored
from .column import Column
from .dates import ISO, NO_END, OFFSET, OR, SERIAL, Dates, read_dates

BIRTH = re.compile(r"(?i)birth|born|(^|[\W_])dob($|[\W_])|built|founded")

_DATE_LIKE = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|^\d{4}[-/]\d\d$|^\d\d?[-/]\d{4}$|[A-Za-z]{3}.*\d{4}|\d[- ][A-Za-z]{3}[- ]\d"
    r"|\d年\d+月|^\d{4}[-/ ]?(?:[Qq][1-4]|[WM]\d\d|[A-Z][a-z]{2})$"
    r"|^(?:[Qq][1-4][-/ ]?|[1-4]Q|[A-Za-z]{3,9}[-/ ])'?\d\d(?:\d\d)?$"
)
_UNGUESSED = (
    *(f"{day}{time}" for day in ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y") for time in ("", " %H:%M", " %H:%M:%S")),
    *("%m/%d/%y %I:%M %p", "%m-%d-%y", "%d-%m-%y", "%d-%b-%y", "%d %b %y", "%Y年%m月%d日", "%Y年%m月", "%YM%m"),
    *(f"{month}{gap}{year}" for month in ("%b", "%B", "Q%q") for gap in (*"-/ ", " '") for year in ("%Y", "%y")),
    *(f"%Y{gap}{part}" for gap in (*"-/ ", "") for part in ("Q%q", "%b")),
    *("Q%q%Y", "%qQ%Y", "%qQ%y", "%m/%Y", "%m-%Y", "%G-W%V", "%GW%V"),
)
_YEAR, _MONTH = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])"
_DIGITS = {
    "%Y%m%d": rf"{_YEAR}{_MONTH}(?:0[1-9]|[12]\d|3[01])|99991231",
    "%Y%m": _YEAR + _MONTH,
    "%m.%Y": rf"{_MONTH}\.{_YEAR}",
    "%G%V": rf"{_YEAR}(?:0[1-9]|[1-4]\d|5[0-3])",
    "%Y%q": _YEAR + "[1-4]",
    SERIAL: r"[1-6]\d{4}(?:[.,]\d+)?",
}
_DAY_NAME = r"(?i:(^|[\W_])(date|datetime|datum|fecha|dob|born)($|[\W_])|^birth_?da|_(at|on)$)|[a-z]Date"
_NAMES = {"%Y%m%d": rf"{_DAY_NAME}|(?i:day)", "%Y%m": "(?i)month|period|date|ym", "%G%V": "(?i)week|wk"}
_NAMES |= {"%Y%q": "(?i)quarter|qtr", "%m.%Y": "(?i)monat|month|period|dat[eu]"}
_USUAL_ZONES = ("Europe/Berlin", "Europe/London", "America/New_York", "America/Chicago", "America/Los_Angeles")
_MOST_TRIED = 2000


def date_column(name: str, cells: "pd.Series[Any]", texts: Texts, formats: str) -> Column:
    """`texts` are the different cells."""
    texts = _spread(texts)
    dates, own = read_dates(texts, formats), getattr(stored(cells.head(0)).type, "tz", None)
    texts, dates = texts.filter(known := dates < NO_END), dates[known]
    if not len(texts):
        return Column(name, "date", date_format=formats)
    spelling = _spelling(texts, formats)
    return Column(
        name,
        "date",
        date_format=formats,
        zone=own or _zone(texts, dates),
        spelling=spelling.replace("%z", "%:z") if own else spelling,
        timestamps=pa.types.is_timestamp(stored(cells.head(0)).type),
        last_year=_last_year(name, pd.DatetimeIndex(dates).year.to_numpy(), "%y" in formats),
    )


def look_like_dates(texts: Texts) -> bool:
    sample = texts[:200]
    is_short = np.asarray(pc.binary_length(sample)) < 60
    return bool(len(sample) and (matches(sample, _DATE_LIKE) & is_short).mean() >= MOSTLY)


def digit_format(name: str, texts: Texts, is_time: bool) -> str | None:
    """Finds the format of dates that are written as numbers. Chance gives few of 20240131 or 202410, but any serial."""
    if not len(texts) or not re.match(r"\d[\d.]{4}", texts[0].as_py()):
        return None
    for form, pattern in _DIGITS.items():
        if matches(texts, f"^(?:{pattern})$").all():
            is_named = re.search(_NAMES.get(form, _DAY_NAME), name)
            is_plain = "%m" in form and (len(texts) >= 12 or matches(texts, "^9999").any())
            # The serials that start with 3 or 4 are the days from 1982 to 2036.
            is_recent = form == SERIAL and matches(texts, "^[34]").all()
            is_day = is_recent and re.search(r"(?i)(^|[\W_])(day|week|month)$", name)
            if is_named or is_plain or is_day or (is_time and form != SERIAL):
                return form
    return None


def date_formats(texts: Texts, order: str | None = None) -> list[str]:
    """Finds the formats that fit best. Two mean that day and month cannot be told apart. `order` is dmy or mdy."""
    # A spreadsheet shows a date as its serial in any cell that has lost its format.
    is_serial = matches(texts, f"^{_DIGITS[SERIAL]}$")
    if not look_like_dates(texts := _spread(texts.filter(~is_serial))):
        return []
    others, serial = texts.filter(np.isnat(read_dates(texts, ISO))), [SERIAL] * int(is_serial.any())
    formats, lost = _guesses(others), {}
    # Nobody who writes points in a date puts the month first.
    usual = ["dmy", "mdy"] if matches(others, r"^\d+\.\d+\.").all() else ["mdy", "dmy"]
    for wanted in [order] if order else usual:
        left, used = others, [ISO] * (len(others) < len(texts))
        for form in formats:
            if len(left) and order_of(form) in (None, wanted) and (fits := ~np.isnat(read_dates(left, form))).any():
                left, used = left.filter(~fits), [*used, form]
        lost[OR.join(used + serial)] = len(left)
    best = [form for form, count in lost.items() if count == min(lost.values()) <= (1 - MOSTLY) * len(texts)]
    return _monthly_first(others, best) if len(best) > 1 else best


def _monthly_first(texts: Texts, formats: list[str]) -> list[str]:
    """01/01, 01/02 and 01/03 are likelier the starts of months than days of January. Over several years, they are."""
    for form in formats:
        dates = pd.DatetimeIndex(read_dates(texts, form)).dropna()
        if dates.day.nunique() == 1 and dates.month.nunique() > 1:
            if dates.year.nunique() > 1 and dates.month.nunique() > 2:
                return [form]
            if dates.day[0] == 1 and dates.month.nunique() > 2:
                return sorted(formats, key=form.__ne__)
    return formats


def order_of(date_format: str | None) -> str | None:
    """Returns dmy or mdy, or None where the text itself says which is the month."""
    found = re.search(r"(?<!%Y.)%(d.%m|m.%d)", date_format or "")
    return found and ("dmy" if found[1].startswith("d") else "mdy")


def only_in_order(texts: Texts, order: str) -> Any:
    """Marks the texts that are dates only with day and month in this order, as 20/11/2023 is with dmy."""
    parts = ["(?:1[3-9]|2\\d|3[01])", "(?:0?[1-9]|1[0-2])"][:: 1 if order == "dmy" else -1]
    return matches(texts, r"(?:^|[^\d:./-]){}[-/. ]{}[-/. ]\d\d".format(*parts))


def _spread(texts: Texts) -> Texts:
    return texts[:: len(texts) // _MOST_TRIED + 1]


def _guesses(texts: Texts) -> list[str]:
    if not len(texts := texts.filter(np.asarray(pc.binary_length(texts)) < 60)):
        return []
    shapes = pc.replace_substring_regex(pc.replace_substring_regex(texts, r"\d+", "0"), "[a-z]+", "a")
    examples = texts.take(pc.index_in(shapes.unique()[:20], shapes)).to_pylist() + texts[1:3].to_pylist()
    examples += texts[-2:].to_pylist()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        guesses = [guess_datetime_format(cell, first) for first in (False, True) for cell in examples]
    # `May` is the short and the long name at once.
    guesses += [form.replace(*names) for form in guesses if form for names in (("%B", "%b"), ("%b", "%B"))]
    signs = set("".join(examples).upper())
    formats = [form for form in guesses if form and re.search("%[YyG]", form) and not re.match(r"%Y.%d", form)]
    formats += [form for form in _UNGUESSED if set(re.sub("%.", "", form)) <= signs]
    # Mar-19 is a day of March where the numbers run through a whole month.
    numbers = pc.utf8_slice_codeunits(texts, -2).unique()
    are_days = matches(numbers, "[0-2].|3[01]").all() and all(matches(numbers, end).any() for end in ("0.", "2[89]|3."))
    return [form for form in dict.fromkeys(formats) if not (are_days and re.fullmatch("%[bB].%y", form))]


def _spelling(texts: Texts, formats: str) -> str:
    longest = texts.take([int(np.argmax(pc.binary_length(texts)))])
    example, form = longest[0].as_py(), next(f for f in formats.split(OR) if not np.isnat(read_dates(longest, f))[0])
    if form == ISO:
        form = guess_datetime_format(example) or (f"%Y{example[4]}%m" if len(example) == 7 else "%Y-%m-%d")
    if offset := re.search(OFFSET, example):
        form = form.replace("%z", "Z" if offset["offset"] == "Z" else "%:z" if ":" in offset["offset"] else "%z")
    if re.search(r":\d\d\.\d{3}(?!\d)", example):
        form = form.replace("%f", "%3f")
    if form != SERIAL and matches(texts, r"^(?:\d+[-/.])?\d[-/. ]").any():
        form = form.replace("%d", "%-d").replace("%m", "%-m")
    return form


def _zone(texts: Texts, utc: Dates) -> str | None:
    """Offsets that change with the seasons name no zone, so one is sought that has the same offsets at those times."""
    if not (has_offset := matches(texts, OFFSET)).any():
        return None
    written = pc.extract_regex(texts.filter(has_offset), OFFSET).field("offset").to_pylist()
    offsets = [f"{text[:3]}{text[3:].lstrip(':') or '00'}" if text[0] in "+-" else "+0000" for text in written]
    if len(set(offsets)) == 1:
        return "UTC" if offsets[0] == "+0000" else f"{offsets[0][:3]}:{offsets[0][3:]}"
    times = pd.DatetimeIndex(utc[has_offset], tz="UTC").floor("s").to_pydatetime()
    for name in (*_USUAL_ZONES, *sorted(name for name in available_timezones() if "/" in name)):
        zone = ZoneInfo(name)
        if all(f"{time.astimezone(zone):%z}" == offset for time, offset in zip(times, offsets, strict=True)):
            return name
    return "UTC"


def _last_year(name: str, years: Any, are_short: bool) -> int:
    """Ends the hundred years that two digits can mean, as far from the column's own years as it can."""
    now = date.today().year
    if BIRTH.search(name):
        return now
    first, last = int(years.min()), int(years.max())
    if are_short:
        # The years start after the longest run of unused ones, and in the latest century that is not far ahead.
        used = np.unique(years % 100)
        gaps = np.diff(used, prepend=used[-1] - 100)
        span = 100 - int(gaps.max())
        latest_start = min(now + 10, now + 40 - span)
        first = latest_start - (latest_start - int(used[gaps.argmax()])) % 100
        last = first + span
    return last + max(0, 99 - (last - first)) // 2
