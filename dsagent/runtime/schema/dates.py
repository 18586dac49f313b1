"""Reads dates from text, and writes them back in the same way. The formats are strftime's, and %q is a quarter."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .cells import Texts, matches
from .quantities import read_numbers

Dates = NDArray[np.datetime64]

OR = " | "
"""Between the formats of a column that has several."""
ISO, SERIAL = "ISO8601", "serial"
"""A serial is a spreadsheet's count of days."""
OFFSET = r":\d\d(?:\.\d+)? ?(?:[AP]M )?(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)(?: \d{4})?$"
FAR = r"(^|[^\d:.+]|\d\.\d\d?\.)(?:2[3-9]\d\d|[3-9]\d{3})(\D|$|1231$)"
NO_END = np.datetime64("2150-01-01", "ns")
"""This stands for 9999-12-31 and the like. pandas can hold no later year than 2262, and no span over 292 years."""

_FIRST_SERIAL, _NAT = pd.Timestamp("1899-12-30"), np.datetime64("NaT", "ns")


def read_dates(texts: Texts, formats: str, zone: str | None = None, last_year: int = 2068, far: bool = True) -> Dates:
    """Gives the time on the zone's clocks, or NaT. A year of two digits is `last_year` or one of the 99 before it."""
    dates, has_offset = np.full(len(texts), _NAT), matches(texts, OFFSET)
    for form in formats.split(OR):
        for is_zoned in (False, True):
            if (left := np.isnat(dates) & (has_offset == is_zoned)).any():
                found = _in_century(_parsed(texts.filter(left), form, is_zoned), form, last_year)
                dates[left] = on_clocks(found, zone) if is_zoned else found
        if far and (left := np.isnat(dates)).any() and (left := left & matches(texts, FAR)).any() and form != SERIAL:
            near = pc.replace_substring_regex(texts.filter(left), FAR, r"\12000\2", max_replacements=1)
            dates[left] = np.where(np.isnat(_parsed(near, form, False)), _NAT, NO_END)
    return dates


def stored_dates(values: Any, zone: str | None, far: bool) -> Dates:
    """Does the same for an Arrow array of timestamps or dates."""
    coarse = np.asarray(values).astype("datetime64[us]")
    is_late, is_early = coarse >= np.datetime64("2262"), coarse < np.datetime64("1678")
    dates = np.where(is_late | is_early, np.datetime64("NaT"), coarse).astype("datetime64[ns]")
    return np.where(is_late & far, NO_END, on_clocks(dates, zone) if getattr(values.type, "tz", None) else dates)


def on_clocks(utc: Dates, zone: str | None) -> Dates:
    return pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy() if zone else utc


def _parsed(texts: Texts, form: str, is_zoned: bool) -> Dates:
    if form == SERIAL:
        days = read_numbers(pc.replace_substring(texts, ",", "."), ".")
        seconds = np.where((days >= 10_000) & (days < 80_000), days * 86_400, np.nan).round()
        return (_FIRST_SERIAL + pd.to_timedelta(seconds, "s")).to_numpy()
    if "%q" in form:
        texts, form = pc.utf8_upper(texts), form.upper().replace("%Q", "%q") if "%y" not in form else form
        around = [re.sub("%Y", r"\\d{4}", re.escape(part)).replace("%y", r"\d\d") for part in form.split("%q")]
        fits = matches(texts, "^{}[1-4]{}$".format(*around))
        for quarter in (4, 3, 2, 1):
            texts = pc.replace_substring_regex(
                texts, f"^({around[0]}){quarter}({around[1]})$", rf"\1<{quarter * 3 - 2}>\2"
            )
        texts, form = pc.if_else(fits, texts, ""), form.replace("%q", "<%m>")
    if "%V" in form:
        texts, form = pc.replace_substring_regex(texts, "^(.+)$", r"\1 1"), f"{form} %u"
    dates: Dates = np.full(len(texts), _NAT)
    # Arrow is many times quicker than pandas, but takes fewer formats, and turns the 30th of February into March.
    if form == ISO:
        with suppress(pa.ArrowInvalid):
            return np.asarray(texts.cast(pa.timestamp("ns", "UTC" if is_zoned else None)))
    elif re.fullmatch(r"(%[YmdHMS]([-/.: ]+|$))+", form):
        quick = pc.strptime(texts, form, "s", error_is_null=True)
        dates = stored_dates(pc.if_else(pc.greater(pc.day(quick), 3), quick, None), None, far=False)
    if (left := np.isnat(dates)).any():
        slow = pd.to_datetime(np.asarray(texts.filter(left)), format=form, errors="coerce", utc=True)
        dates[left] = slow.tz_localize(None).to_numpy()
    return dates


def _in_century(dates: Dates, form: str, last_year: int) -> Dates:
    if "%y" not in form:
        return dates
    times, century = pd.Series(dates), pd.DateOffset(years=100)
    times = times.mask(times.dt.year > last_year, times - century)
    return times.mask(times.dt.year <= last_year - 100, times + century).to_numpy()


def write_dates(times: "pd.Series[pd.Timestamp]", spelling: str) -> "pd.Series[str]":
    """Beside %q, a spelling can have %-d and %-m for no padding, %3f for milliseconds and %:z for +01:00."""
    if spelling == SERIAL:
        return ((times - _FIRST_SERIAL) / pd.Timedelta(days=1)).map("{:.11g}".format)
    texts = pd.Series("", times.index, object, times.name)
    for piece in filter(None, re.split("(%q|%-[dmHI]|%3f|%:z)", spelling)):
        part = times.dt.quarter.astype(str) if piece == "%q" else times.dt.strftime(re.sub("^%[-3:]", "%", piece))
        if piece == "%:z":
            part = part.str[:3] + ":" + part.str[3:]
        texts += part.str[:3] if piece == "%3f" else part.str.removeprefix("0") if piece.startswith("%-") else part
    return texts
