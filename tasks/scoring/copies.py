"""Finds rows that are copies or near copies of each other, so that no split separates them."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dsagent.runtime.schema.rows import Positions

Pairs = tuple[Positions, Positions]

MOST_COLUMNS, ROUNDS = 60, 24
"""Near copies are sought in the columns with the most different values, in so many random two thirds of them."""
BY_CHANCE = 0.01
"""Rows count as near copies only if chance would give fewer than this share of the rows such a partner."""
CLOSE = 0.02
"""Two numbers are close if fewer than this share of their column lies between them."""
OWN_SPREAD = 0.35
"""A column counts if at least this share of its spread does not follow from the others."""
FEWEST_DOUBTFUL = 10
"""Doubtful pairs count only if chance would give so many of them different targets."""
SCREENED = 40_000


def find_copies(X: pd.DataFrame, y: pd.DataFrame, texts: list[str], near: bool) -> Positions:
    """Gives each row a number, which it shares with its copies. `y` has the targets of the first rows of `X`."""
    X = X.assign(**{name: X[name].str.casefold().str.replace(r"[\s.,;:!?\"']+", " ", regex=True) for name in texts})
    codes = np.array([pd.factorize(X[name].str.strip() if name in texts else X[name])[0] + 1 for name in X.columns])
    hashes = np.array([pd.util.hash_array(column + (number << 32)) for number, column in enumerate(codes)])
    whole, random = hashes.sum(axis=0), np.random.default_rng(0)
    exact = _same_hash(whole)
    # A few columns of few values repeat by chance, in new rows as much as in these.
    chance = 0 if texts else len(_same_hash(random.permuted(hashes, axis=1).sum(axis=0))[0])
    found = [exact] if len(exact[0]) > 2 * chance else []
    if near:
        varied = np.argsort(-codes.max(axis=1), kind="stable")[:MOST_COLUMNS]
        candidates = [*_mostly_equal(codes[varied], hashes[varied], random)]
        candidates += [(pairs, False) for pairs in _close(X.iloc[:, varied], y)]
        for (first, second), is_doubtful in candidates:
            differ = whole[first] != whole[second]
            shared = _share_targets((first[differ], second[differ]), y, is_doubtful)
            if shared and _are_few(linked(len(X), [(first, second)])):
                found.append((first, second))
    return linked(len(X), found)


def same_value(values: "NDArray[np.generic] | pd.Series") -> Pairs:
    """Pairs each row with the first that has its value. A missing value is equal to none."""
    codes = pd.factorize(values)[0]
    present = np.flatnonzero(codes >= 0)
    firsts = present[np.unique(codes[present], return_index=True)[1]][codes[present]]
    return present[firsts != present], firsts[firsts != present]


def _same_hash(hashes: NDArray[np.uint64]) -> Pairs:
    """Does the same for hashes. Sorting shows much sooner than a hash table that few of them, or none, are repeated."""
    ordered = np.sort(hashes)
    rows = np.flatnonzero(pd.Index(hashes).isin(ordered[1:][ordered[1:] == ordered[:-1]]))
    first, second = same_value(hashes[rows])
    return rows[first], rows[second]


def linked(count: int, pairs: Iterable[Pairs]) -> Positions:
    """Numbers the sets of rows that the pairs connect, in the order of their first rows."""
    first, second = np.concatenate([np.empty((2, 0), np.intp), *map(np.array, pairs)], axis=1)
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.intp)


def _mostly_equal(
    codes: NDArray[np.intp], hashes: NDArray[np.uint64], random: np.random.Generator
) -> Iterator[tuple[Pairs, bool]]:
    """Finds rows that differ in a few cells only, such as the time of an export, and says whether they are doubtful.

    Columns depend on each other, as age and marital status do, so only a very rare agreement is beyond doubt.
    Doubtful pairs must agree on nearly every column whose values recur.
    """
    columns, count = codes.shape
    rarity = [np.log(count / np.bincount(column).clip(1), dtype=np.float32) for column in codes]
    recurring = codes.max(axis=1) < 0.99 * count
    subsets = {tuple(sorted(random.permutation(columns)[: columns * 2 // 3])) for _ in range(ROUNDS)}
    for subset in map(list, subsets - {()}):
        first, second = _same_hash(sum((hashes[n] for n in subset[1:]), hashes[subset[0]]))
        surprise = np.sum([rarity[n][codes[n, first]] for n in subset], axis=0) / np.log(count / BY_CHANCE)
        yield (first[surprise > 2], second[surprise > 2]), False
        first, second = first[surprise > 1], second[surprise > 1]
        alike = (codes[:, first] != codes[:, second])[recurring].sum(axis=0) <= max(1, columns // 10)
        yield (first[alike], second[alike]), True


def _close(X: pd.DataFrame, y: pd.DataFrame) -> Iterator[Pairs]:
    """Finds rows whose numbers differ only by a little noise or by rounding."""
    numbers = X.select_dtypes("number")
    if len(y) > 4 * SCREENED and numbers.shape[1]:
        # Such rows are neighbours in every column, so a few slices of one column show whether there are any.
        order = np.argsort(numbers.iloc[: len(y), 0].to_numpy())
        rows = np.concatenate([part[len(part) // 2 :][: SCREENED // 4] for part in np.array_split(order, 4)])
        if not any(_share_targets(pairs, y.iloc[rows]) for pairs in _close(X.iloc[rows], y.iloc[rows])):
            return
    ranks = numbers.rank(pct=True).fillna(-1).to_numpy()
    fine, room = _independent(ranks[:, numbers.nunique().to_numpy() > 1 / CLOSE])
    if fine.shape[1] < 3 or numbers.shape[1] < X.shape[1] / 3:
        return
    radius = min(CLOSE, (BY_CHANCE * room / len(X)) ** (1 / fine.shape[1]) / 2)
    distinct = np.flatnonzero(~pd.DataFrame(fine).duplicated())
    nearest = KDTree(fine[distinct]).query(fine[distinct], k=[2, 3, 4], p=np.inf, distance_upper_bound=radius)[1]
    rows, places = np.nonzero(nearest < len(distinct))
    first, second = distinct[rows], distinct[nearest[rows, places]]
    alike = (np.abs(ranks[first] - ranks[second]) <= CLOSE).mean(axis=1) >= 0.9
    yield first[alike], second[alike]


def _independent(ranks: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """Keeps up to eight columns that do not follow from each other, and says what share of their space the rows fill.

    Where columns move together, rows that are close in one are close in all of them without being copies.
    """
    sample = pd.DataFrame(ranks[:: max(1, len(ranks) // 5000)])
    correlations, kept, room = sample.where(sample >= 0).corr().fillna(0).to_numpy(), list[int](), 1.0
    for column in range(ranks.shape[1]):
        wider = max(0.0, float(np.linalg.det(correlations[[*kept, column]][:, [*kept, column]]))) ** 0.5
        if len(kept) < 8 and wider > OWN_SPREAD * room:
            kept, room = [*kept, column], wider
    return ranks[:, kept], room


def _share_targets(pairs: Pairs, y: pd.DataFrame, is_doubtful: bool = False) -> bool:
    """Copies have the same target far more often than two rows drawn at random. Rows that are merely alike do not.

    Doubtful pairs are compared with each other, since they may all come from a kind of row that has one target.
    """
    known = np.maximum(*pairs) < len(y)
    if known.sum() < (FEWEST_DOUBTFUL if is_doubtful else 3):
        return False
    target = y.iloc[:, 0].to_numpy()
    first, second = target[pairs[0][known]], target[pairs[1][known]]
    pool = first if is_doubtful else target
    others = np.random.default_rng(0).permutation(pool)
    if target.dtype != object:
        return bool(np.abs(first - second).mean() < 0.05 * np.abs(pool - others).mean())
    usual = (pool != others).mean()
    return bool((first != second).mean() <= 0.2 * usual and (not is_doubtful or usual * len(pool) >= FEWEST_DOUBTFUL))


def _are_few(sets: Positions) -> bool:
    """A large part of the table is a kind of row, and not one row that was saved many times."""
    return bool(np.bincount(sets).max() <= max(10, len(sets) / 20))
