"""Finds the rows that add other rows up. A label makes a row suspect, and only its numbers convict it."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..schema.quantities import to_numbers
from .spelling import as_text

_MEAN = "average|avg|mean|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio"
_SUM = (
    r"(?:sub|zwischen|gesamt|end)?(?:tota\pL*|sum|su?[mo]m+[ae]|ergebnis)|(?:ins)?gesamt|all|overall|razem|итого|всего"
)
_LABEL = rf"(?i)(?:^|\PL)(?:{_SUM}|{_MEAN})(?:\PL|$)|[合小总總][计計]|[합소]계"
_MOST_COLUMNS, _PATIENCE = 40, 200

Numbers = NDArray[np.floating]


def without_totals(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    texts = {name: as_text(cells[name].iloc[-_PATIENCE:]) for name in cells.columns[:_MOST_COLUMNS]}
    marks = {name: mark for name, ending in texts.items() if (mark := _decimal_mark(ending))}
    if not marks or len(cells) < 3:
        return cells
    words = [name for name in texts if name not in marks]
    labels, is_named = _suspects(cells, list(dict.fromkeys([cells.columns[0], *words[:3]])))
    ending = np.column_stack([to_numbers(texts[name], mark).to_numpy(float) for name, mark in marks.items()])
    # A last row that towers over those before it is suspect whatever it is called.
    is_new = any(not texts[name].duplicated().iloc[-1] for name in words)
    if is_new and (abs(ending[-1]) > np.nan_to_num(abs(ending[:-1])).max(axis=0)).sum() >= len(marks) / 2:
        labels.setdefault(len(cells) - 1, "")
    if not labels:
        return cells
    numbers = np.column_stack([to_numbers(as_text(cells[name]), mark).to_numpy(float) for name, mark in marks.items()])
    numbers[~np.isfinite(numbers)], last = np.nan, len(cells) - 1
    found = _totals(numbers, labels, is_named)
    # A total can also stand above its rows.
    above = {last - at: label for at, label in labels.items() if is_named[at]}
    found = max(found, [last - at for at in _totals(numbers[::-1], above, is_named[::-1])], key=len)
    if found:
        shown = ", ".join(map(str, cells.index[sorted(found)[:8]]))
        notes.append(f"skipped {len(found)} line(s) whose numbers are totals or averages of other rows: {shown}")
    return cells.drop(index=cells.index[found]) if found else cells


def _decimal_mark(texts: "pd.Series[str]") -> str | None:
    """Returns the mark with which most of the cells are numbers, if there is one."""
    counts = {mark: to_numbers(texts, mark).count() for mark in ".,"}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > (texts != "").sum() / 2 else None


def _suspects(cells: pd.DataFrame, names: list[str]) -> tuple[dict[int, str], NDArray[np.bool_]]:
    """Returns the label of each row that is called a total or has no label, and a mask of the former."""
    labels, is_named = dict[int, str](), np.zeros(len(cells), bool)
    for name in names:
        texts = pa.array(as_text(cells[name]))
        words = texts.filter(pc.match_substring_regex(texts, r"^[-+.,\d]*[^-+.,\d]")).unique()
        words = words.filter(pc.less(pc.binary_length(words), 80))
        named = np.asarray(pc.is_in(texts, words.filter(pc.match_substring_regex(words, _LABEL))))
        blank = np.asarray(pc.equal(texts, ""))
        unlabelled = np.flatnonzero(blank).tolist() if blank.mean() < 1 / 3 else []
        called = dict(zip(np.flatnonzero(named).tolist(), texts.filter(named).to_pylist(), strict=True))
        labels, is_named = dict.fromkeys(unlabelled, "") | labels | called, is_named | named
    return labels, is_named


def _totals(numbers: Numbers, labels: dict[int, str], is_named: NDArray[np.bool_]) -> list[int]:
    """A total adds up the rows since the top or since an earlier total, and leaves out the totals among them."""
    values, uses, found = np.nan_to_num(numbers), Counter(labels.values()), list[int]()
    done, so_far = 0, np.zeros((3, numbers.shape[1]))
    starts, misses, doubtful = [so_far], 0, set[int]()
    for at in sorted(labels):
        is_footer = at >= len(numbers) - 5
        if misses > _PATIENCE and not is_footer:
            continue
        rows, row = values[done:at], numbers[at]
        so_far = so_far + np.array([rows.sum(0), (rows != 0).sum(0), np.isfinite(numbers[done:at]).sum(0)])
        tried = [*range(len(starts) - 1, 0, -1)[:_PATIENCE], 0]
        sums, terms, counts = (so_far - np.array([starts[n] for n in tried])).transpose(1, 0, 2)
        # The total may have been worked out before it and its rows were rounded for the file.
        unit = 10.0 ** -sum(np.round(row, digits) != row for digits in range(7))
        is_sum = abs(sums - row) <= np.where(unit < 1, unit * np.sqrt(counts + 1), 0.5) / 2 + 1e-6 * abs(row)
        is_mean = abs(sums / counts.clip(1) - row) <= unit / 2 + 1e-9
        given, agree = (np.nan_to_num(row) != 0).sum(), is_sum & (terms > 1)
        fits = agree.any(1) & (agree.sum(1) >= given / 2)
        if not is_named[at]:
            # With no word for it, one sum of a few terms can be chance.
            fits &= (agree.sum(1) > given / 2) & ((agree * terms).sum(1) > 5)
        if is_footer and re.search(_MEAN, labels[at], re.IGNORECASE) and uses[labels[at]] == 1:
            fits[-1] |= given > 0 and (is_mean[-1] & (row != 0)).sum() > 0.75 * given
        if not fits.any() and is_named[at] and given and (is_sum[0] | np.isnan(row)).all():
            # The subtotal of a single row looks like any copy of it.
            fits[0], doubtful = True, doubtful | {at}
        done, misses = at + int(fits.any()), 0 if fits.any() else misses + 1
        if fits.any():
            found.append(at)
            starts[tried[fits.argmax()] + 1 :] = [so_far]
    # Rows that share a label, such as a loss that is `total`, add up now and then by chance.
    hits = Counter(labels[at] for at in found)
    found = [at for at in found if hits[labels[at]] > uses[labels[at]] / 2 or at == len(numbers) - 1 > 20]
    return found if set(found) - doubtful else []
