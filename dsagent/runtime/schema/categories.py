"""Knows a category, a label or a key again when it is spelt in another way: `london` for London, 1 for True."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .cells import MANY, Tally, Texts, matches

BETWEEN = " | "
"""Between the parts of a key."""
MOST_CATEGORIES = 50_000


def categories_in(cells: "pd.Series[Any]", tally: Tally) -> tuple[str, ...]:
    """Lists the commonest spelling of each category. Names that hardly recur teach nothing, and are not kept."""
    if len(tally.texts) > max(100, tally.counts.sum() * 0.9):
        return ()
    tally = Tally.of(cells, whole=True) if len(tally.texts) >= MANY else tally
    return tuple(spellings_in(tally)) if len(tally.texts) <= MOST_CATEGORIES else ()


def spellings_in(tally: Tally) -> list[str]:
    texts = tally.texts.take(np.argsort(-tally.counts, kind="stable"))
    keys = _alike(texts, _are_truths(texts))
    if len(keys.unique()) == len(keys):
        return list(texts.to_pylist())
    groups = defaultdict[str, list[str]](list)
    for key, text in zip(keys.to_pylist(), texts.to_pylist(), strict=True):
        groups[key].append(text)
    return [text for key, group in groups.items() for text in (group if _case_matters(key, group) else group[:1])]


def _are_truths(texts: Texts) -> bool:
    return bool(matches(texts, "(?i)^(?:true|yes|y|t|1|false|no|n|f|0)$").all())


def _case_matters(key: str, spellings: Sequence[str]) -> bool:
    """The grades a and A, the genotypes Aa and AA, and the codes aB3x and Ab3X are different things."""
    odd = [text for text in spellings if text not in (text.lower(), text.upper())]
    if len(key) <= 2:
        return key.isalpha() and (len(key) == 1 or bool(odd))
    is_word = not any(map(str.isdigit, key))
    return " " not in key and sum(not (is_word and text in (text.title(), text.capitalize())) for text in odd) > 1


def respelt(texts: Texts, known: Texts) -> Texts:
    """Spells each text as the known one that it stands for. It stays as it is if none fits, or if several do."""
    if not len(known) or pc.all(pc.or_(pc.is_in(texts, known), pc.equal(texts, ""))).as_py():
        return texts
    coded, alike = texts.dictionary_encode(), partial(_alike, letters=_are_truths(known))
    places = pc.index_in(coded.dictionary, known)
    for key in (alike, partial(alike, zeros=True)):
        keys = key(known)
        clear = pc.if_else(pd.Index(keys.dictionary_encode().indices).duplicated(False), None, keys)
        places = pc.coalesce(places, pc.index_in(key(coded.dictionary), clear))
    return pc.coalesce(known.take(places), coded.dictionary).take(coded.indices)


def _alike(texts: Texts, letters: bool, zeros: bool = False) -> Texts:
    """With `letters`, Y and T are true. With `zeros`, 02134 and 1.20 are what a spreadsheet makes of them."""
    lists = pc.split_pattern(pc.utf8_lower(pc.utf8_normalize(texts, "NFKC")), BETWEEN)
    changes = {r"\s\s+|\t": " ", r"^(-?\d+)[.,]0+$": r"\1"}
    changes |= {f"^(?:true|yes{'|y|t' * int(letters)})$": "1", f"^(?:false|no{'|n|f' * int(letters)})$": "0"}
    changes |= {r"^0+(\d+)$": r"\1", r"^(-?\d+\.\d*[1-9])0+$": r"\1"} if zeros else {}
    parts = lists.flatten()
    for pattern, replacement in changes.items():
        parts = pc.replace_substring_regex(parts, pattern, replacement)
    return pc.binary_join(pa.ListArray.from_arrays(lists.offsets, parts), pa.scalar(BETWEEN, parts.type))
