"""Reads numbers and durations from text."""

import re
import unicodedata
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .cells import Texts, matches, once_each, texts_of

Numbers = NDArray[np.float64]

_SIGNS = "$€£¥₹₩₽₺₪₫₱฿₦₴円元"
CURRENCY = (
    rf"(?:US|AU?|CA?|HK|NZ|MX|R|S)?[{_SIGNS}]"
    r"|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR|kr|zł|Kč|Rs\.?"
)
BOUND = r"^[<>≤≥]|\+$"
_SPACES = " \t\u00a0\u202f"
_AROUND = f"{_SIGNS}{_SPACES}%()+-\u2013<>=≤≥łčABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_SCALES = {3: "k", 6: "m|mn|mm|million", 9: "b|bn|billion"}

_CLOCK = (
    r"(?i)^(?P<minus>-?)(?:(?P<days>\d+) ?d(?:ays?)?,? \+?)?(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?"
    r"(?P<fraction>\.\d+)?(?: ?(?P<half>[ap])m)?$"
)
_UNITS = {"d(?:ays?)?": 86_400, "h(?:ours?|rs?)?": 3600, "m(?:inutes?|ins?)?": 60, "s(?:econds?|ecs?)?": 1}
_WORDS = "(?i)^P?" + "".join(rf"(?:T?(?P<in{n}>\d+(?:\.\d+)?) ?{unit},? ?)?" for unit, n in _UNITS.items()) + "$"


def to_numbers(cells: "pd.Series[Any]", decimal: str) -> "pd.Series[float]":
    return pd.Series(read_numbers(texts_of(cells), decimal), cells.index, name=cells.name)


def read_numbers(texts: Texts, decimal: str, scaled: bool = False, bounds: bool = False, percent: int = 100) -> Numbers:
    """What is no number becomes NaN. The options are the fields of a Column."""
    numbers = _plain(texts, decimal)
    if numbers is None:
        numbers = once_each(texts, partial(_dressed, decimal=decimal, scaled=scaled, bounds=bounds, percent=percent))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _plain(texts: Texts, decimal: str) -> Numbers | None:
    """Most columns hold bare numbers and blanks, which one cast reads."""
    if decimal == ",":
        texts = pc.replace_substring(pc.replace_substring(texts, ".", " "), ",", ".")
    with suppress(pa.ArrowInvalid):
        # A cast that fails is slow, so a few cells are tried first.
        first = _floats(texts[:1000])
        return first if len(first) == len(texts) else _floats(texts)
    return None


def _floats(texts: Texts) -> Numbers:
    is_filled = np.asarray(pc.binary_length(texts)) > 0
    return np.asarray((texts if is_filled.all() else pc.if_else(is_filled, texts, None)).cast(pa.float64()))


def _dressed(texts: Texts, decimal: str, scaled: bool, bounds: bool, percent: int) -> Numbers:
    """Reads numbers with separators, currencies, scales, percent signs and accountants' minus signs."""
    numbers, texts = np.full(len(texts), np.nan), _in_ascii(texts)
    # The full pattern takes longer to compile than a short column takes to read.
    is_money = matches(texts, CURRENCY)
    if not (is_money.any() or matches(texts, r"^[^A-Za-z]*\d").any()):
        return numbers
    beside = rf"(?:{CURRENCY}|[%{_SPACES}])*" if is_money.any() else f"[%{_SPACES}]*"
    grouping, point = " '\u2019\u00a0\u202f" + ".,".replace(decimal, ""), re.escape(decimal)
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}})"
    ending = rf"(?:[eE][+-]?\d+|{beside}(?i:{'|'.join(_SCALES.values())}))?"
    number = rf"{beside}(?:{whole}(?:{point}\d*)?|{point}\d+){ending}{beside}"
    signed = rf"{beside}(?:[-+{chr(0x2013)}]?{number}|\({number}\){beside}|{number}-{beside})"
    fits = matches(texts, rf"^(?:(?:[<>≤≥]=?)?{signed}|{number}\+)$" if bounds else f"^{signed}$")
    if not len(texts := texts.filter(fits)):
        return numbers
    digits = pc.utf8_trim(pc.replace_substring(texts, "Rs.", ""), _AROUND)
    for mark in grouping:
        digits = pc.replace_substring(digits, mark, "")
    values = _floats(pc.replace_substring(digits, decimal, "."))
    powers = np.where(matches(texts, "%"), -2 * (percent == 1), 0)
    if matches(texts, "[kKmMbB]").any():
        # With no currency, `m` and `mm` are more often lengths.
        may_scale = is_money[fits] | (scaled & matches(texts, r"\d.?[kKMB]\)?-?$"))
        for power, words in _SCALES.items():
            has_it = matches(texts, rf"[\d.,](?:{CURRENCY}|[%{_SPACES}])*(?i:{words})(?:{CURRENCY}|[^\pL])*$")
            powers, values = powers + power * has_it, np.where(has_it & ~may_scale, np.nan, values)
    numbers[fits] = shifted(values, powers) * np.where(matches(texts, "^\\D*[-(\u2013]|-\\D*$"), -1, 1)
    return numbers


def shifted(values: Numbers, powers: NDArray[Any]) -> Numbers:
    """Multiplies by powers of ten, with the result that writing the number out would give: 0.07 becomes exactly 7."""
    if not powers.any():
        return values
    texts = pa.array(values).cast(pa.string())
    is_simple = ~matches(texts, "[a-z]")
    written = pc.binary_join_element_wise(pc.if_else(is_simple, texts, "0"), pa.array(powers).cast(pa.string()), "e")
    return np.where(is_simple, _floats(written), values * 10.0**powers)


def _in_ascii(texts: Texts) -> Texts:
    """Replaces the true minus sign, full-width forms and the digits of other scripts."""
    odd = texts.filter(pc.invert(pc.string_is_ascii(texts)))
    odd = odd.filter(matches(odd, r"[^\P{Nd}0-9]|[\x{2212}\x{ff01}-\x{ff5e}]")) if len(odd) else odd
    for sign in set("".join(odd.to_pylist())):
        if sign == "\u2212" or "\uff01" <= sign <= "\uff5e":
            texts = pc.replace_substring(texts, sign, unicodedata.normalize("NFKC", sign).replace("\u2212", "-"))
        elif sign.isdecimal() and not sign.isascii():
            texts = pc.replace_substring(texts, sign, str(int(sign)))
    return texts


def read_durations(texts: Texts, clock: int) -> Numbers:
    """Reads 1:30:16, `2 days 01:30:16`, `1h 30m` and PT1H30M as seconds. The 30 of 1:30 is so many times `clock`."""
    parts = _groups(texts, _CLOCK)
    days, first, second, third, fraction = (
        _floats(parts[name]) for name in ("days", "first", "second", "third", "fraction")
    )
    is_short, has_half = np.isnan(third), matches(parts["half"], ".")
    first = np.where(has_half, first % 12 + 12 * matches(parts["half"], "[pP]"), first)
    seconds = (first * 60 + second) * np.where(is_short & ~has_half, clock, 60) + np.nansum([third, fraction], axis=0)
    sign = np.where(matches(parts["minus"], "-"), -1, 1)
    seconds = np.where(np.isnan(days), sign * seconds, sign * days * 86_400 + seconds)
    words = np.array([_floats(part) * int(name[2:]) for name, part in _groups(texts, _WORDS).items()])
    return np.where(np.isnan(words).all(axis=0), seconds, np.nansum(words, axis=0))


def clock_of(texts: Texts) -> int:
    """Returns 1 if 1:30 is minutes and seconds here, 60 if it is hours and minutes, and 0 if these are no durations."""
    # `5m` alone may be metres.
    if not matches(texts, r"(?i)\d:\d\d|^PT?\d|\d ?[dhm][a-z]*,? ?\d+ ?[hms]").any():
        return 0
    short, long = matches(texts, r"^\d+:\d\d(\.\d+)?$"), matches(texts, r"^\d+:\d\d:")
    # A race's times lose their hours below one hour. Times of day go on far beyond the first few hours.
    is_race = long.any() and matches(texts.filter(long), "^0?[1-4]:").mean() > 0.5
    return 1 if short.any() and (is_race or matches(texts.filter(short), r"\.").any()) else 60


def _groups(texts: Texts, pattern: str) -> dict[str, Texts]:
    found = pc.extract_regex(texts, pattern)
    return {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}
