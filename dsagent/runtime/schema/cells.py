"""Looks at a column's cells as a whole, through Arrow. No other file need care how the column was stored."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..formats.spelling import TEXT, spelt

Texts = Any
"""An Arrow array of strings, with no nulls."""

MOSTLY = 0.95
"""A column is numbers or dates if this share of its cells are. The others are reported."""
SAMPLE, MANY = 20_000, 2000
MISSING = {
    *("", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "nil", "missing", "inf", "-inf", "\\n"),
    *("?", "-", "--", "\u2013", "\u2014", ".", ".."),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    *(day + time for day in ("0000-00-00", "0001-01-01") for time in ("", " 00:00:00", "t00:00:00")),
}
"""Missing marks, in columns of numbers or dates. Among words, `NA` and `None` are values."""
_MARKS = pa.array(sorted(MISSING), pa.large_string())


def stored(cells: "pd.Series[Any]") -> Any:
    """Returns the column as one Arrow array, of the type that it was stored in."""
    values = pa.array(cells.array, from_pandas=True)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def texts_of(cells: "pd.Series[Any]") -> Texts:
    return stored(cells).fill_null("") if cells.dtype == TEXT else spelt(stored(cells))


def matches(texts: Texts, pattern: str) -> NDArray[np.bool_]:
    """Marks the texts in which the pattern is found. Its syntax is RE2's, which takes linear time."""
    return np.asarray(pc.match_substring_regex(texts, pattern))


def are_marks(texts: Texts) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(pc.ascii_lower(texts), _MARKS))


def is_missing(cells: "pd.Series[Any]") -> NDArray[np.bool_]:
    return are_marks(texts_of(cells))


def once_each(texts: Texts, read: Callable[[Texts], NDArray[Any]]) -> NDArray[Any]:
    """Reads each different text once, and gives every cell its value."""
    coded = texts.dictionary_encode()
    return read(coded.dictionary).take(np.asarray(coded.indices))


class Tally(NamedTuple):
    """The different cells of a column, and how often each is there."""

    texts: Texts
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, cells: "pd.Series[Any]", whole: bool = False) -> "Tally":
        """Blanks are left out. Unless `whole` is set, a sample stands for a long column of many values."""
        values = pa.array(cells.array, from_pandas=True)
        if len(values) > SAMPLE and not whole:
            sample = values.take(np.sort(np.random.default_rng(0).choice(len(values), SAMPLE, replace=False)))
            values = sample if len(sample.unique()) > MANY else values
        distinct, counts = values.value_counts().flatten()
        texts = spelt(distinct)
        return cls(texts, np.asarray(counts)).where(np.asarray(pc.binary_length(texts)) > 0)

    @property
    def present(self) -> "Tally":
        """The same without missing marks."""
        return self.where(~are_marks(self.texts))

    def where(self, mask: NDArray[np.bool_]) -> "Tally":
        return self if mask.all() else Tally(self.texts.filter(mask), self.counts[mask])

    def share(self, mask: NDArray[np.bool_]) -> float:
        return float(self.counts[mask].sum() / max(1, self.counts.sum()))
