"""Reduces each side table to one row for each key, and joins it alike to training, test and later rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError, counted, listed
from ..formats.dialect import Dialect
from ..formats.reading import Table, read_table
from ..formats.spelling import TEXT, as_text
from .categories import BETWEEN, respelt, spellings_in
from .cells import Tally, Texts, stored, texts_of
from .column import Column
from .conversion import as_written, read_features
from .dates import ISO, NO_END
from .inference import decimal_mark, infer_column

COUNTED_VALUES = 8
"""A category with no more values than this gets a count for each."""
FEWEST_LATER = 0.01
"""Fewer rows than this share with a later date in a side table are taken for slips of the pen."""


@dataclass(frozen=True)
class Join:
    name: str
    """The name of the file."""
    keys: list[Column]
    """The key columns of the main table."""
    cells: pd.DataFrame
    """Text, indexed by the keys."""
    columns: list[Column]
    unmatched: dict[str, str]
    """What a row without a match gets in place of a blank."""
    aggregated: bool
    dropped: list[str]
    """What `--drop` named in the side table."""
    later: str | None = None
    """Which of its dates come after those of the rows. Empty if none do, and None if either table has no dates."""
    sources: Sequence[Column] = ()
    """The columns of the side table that were aggregated. A newer side table is read by them."""
    on_events: bool = False
    """It is joined to the table of events before it, and not to the rows."""
    prefix: str = ""
    """What the columns that share a name with the rows' own begin with, once a newer file has taken its place."""

    @property
    def added(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def named_after_cells(self) -> set[str]:
        counts = {name for name in self.unmatched if name.endswith("_count")}
        return counts - {min(self.unmatched, key=len, default="")}

    @property
    def holding(self) -> str:
        """Says what of the user's data is saved with a model."""
        what = f"{'a summary' if self.aggregated else 'a copy'} of {self.name}"
        return f"{what}: its {counted(len(self.cells), 'key')}, with {listed(self.added, 12)}"

    def stored(self) -> dict[str, Any]:
        """Returns its entry in model.json."""
        keys, sources = ([asdict(column) for column in columns] for columns in (self.keys, self.sources))
        plain = {"unmatched": self.unmatched, "on_events": self.on_events, "prefix": self.prefix}
        return {"keys": keys, "sources": sources} | plain

    def doubts(self, table: Table) -> list[str]:
        """Notes anything but a missing key that is amiss with rows to which it has been applied."""
        return []

    def apply(self, table: Table) -> Table:
        added = self.cells.reindex(self._key(table)).astype(TEXT).set_axis(table.cells.index)
        added = added.fillna(self.unmatched).fillna("")
        own = table.cells.drop(columns=added.columns, errors="ignore")
        return replace(table, cells=pd.concat([own, added], axis=1))

    def matches(self, table: Table) -> bool:
        return bool(self._are_known(self._key(table)).any())

    def misses(self, table: Table, must_match: bool = True) -> list[str]:
        """A note on the rows that have no match. If none has, the keys are misspelt or the side table is too old."""
        key = self._key(table)
        count = int((~self._are_known(key)).sum())
        if must_match and count == len(key) and key.notna().any():
            raise InputError(
                f"No key of {table.path.name} is in {self.name}: {', '.join(k.name for k in self.keys)} looks like "
                f"{key.dropna().iloc[0]!r} here and {self._known[0]!r} there. Write the keys alike, or give a "
                "side table that has them with --join. If a row is meant to have no match, leave its key blank."
            )
        return [f"{table.path.name}: {count} of {len(key)} row(s) have no match in {self.name}."] * bool(count)

    @property
    def _known(self) -> "pd.Index[str]":
        return self.cells.index

    def _are_known(self, key: "pd.Series[str]") -> NDArray[np.bool_]:
        """The index keeps its hash table, so a few rows do not pay for a large side table."""
        return self._known.get_indexer(pd.Index(key)) >= 0

    def _key(self, table: Table) -> "pd.Series[str]":
        if self._are_known(key := _keys(table, self.keys))[key.notna()].all():
            return key.where(key.notna())
        return _respelt(key, stored(self._known.to_series()).cast(pa.large_string()))


def _keys(table: Table, columns: Sequence[Column]) -> "pd.Series[str]":
    """Makes keys that are equal where two files mean the same, as with `7` and `7.0`. A blank part gives no key."""
    parts = []
    for column in columns:
        cells = table.cells[table.require(column.name, "a key of --join")]
        if column.type == "date":
            dates = as_written(table, column, "").convert(cells).to_numpy("datetime64[s]")
            parts.append(pa.array(dates).cast(pa.large_string()))
        else:
            texts = pc.replace_substring_regex(texts_of(cells), r"^(\d+)\.0+$", r"\1")
            parts.append(pc.if_else(pc.equal(texts, ""), None, texts))
    keys = pc.binary_join_element_wise(*parts, pa.scalar(BETWEEN, pa.large_string()))
    return pd.Series(np.asarray(keys), table.cells.index)


def _respelt(key: "pd.Series[str]", known: Texts) -> "pd.Series[str]":
    return pd.Series(np.asarray(respelt(texts_of(key), known)), key.index).where(key.notna())


def _side_keys(side: Table, names: list[str], ours: Sequence[Column]) -> "pd.Series[str]":
    """Leaves out the rows without a key. Where keys recur, all the spellings of one are the same key."""
    columns = []
    for name, our in zip(names, ours, strict=True):
        own = infer_column(name, side.cells[name], ".", side.dialect.date_order) if our.type == "date" else our
        columns.append(replace(own if own.type == "date" else our, name=name, zone=our.zone))
    key = _keys(side, columns).dropna()
    return key if key.is_unique else _respelt(key, pa.array(spellings_in(Tally.of(key, True)), pa.large_string()))


def coded_keys(side: Table, names: list[str], ours: Sequence[Column], known: Sequence[str] = ()) -> pd.Categorical:
    """Gives every row's key, and spells each different one only once. The `known` keys keep their spelling."""
    groups = np.zeros(len(side.cells), np.int64)
    for name in names:
        coded = stored(side.cells[name]).dictionary_encode(null_encoding="encode")
        groups = pd.factorize(groups * len(coded.dictionary) + np.asarray(coded.indices))[0]
    firsts = np.flatnonzero(~pd.Index(groups).duplicated())
    key = _side_keys(replace(side, cells=side.cells[names].iloc[firsts].reset_index(drop=True)), names, ours)
    for spellings in (sorted(spellings_in(Tally.of(key.sort_values(), True))), known) if len(key) else ():
        key = _respelt(key, pa.array(spellings, pa.large_string()))
    return pd.Categorical(key.reindex(range(len(firsts))))[groups]


def split_join(join: str) -> tuple[Path, str]:
    """FILE and KEY. A key may hold colons, and so may a path on Windows."""
    match = re.fullmatch(r"(.+?\.\w{1,8}):(.+)", join) or re.fullmatch(r"(.+):([^/\\]+)", join)
    if not match:
        raise InputError(f"--join {join} names no key. Write FILE:KEY, such as stores.csv:store_id.")
    return Path(match[1]), match[2]


def side_table_meant(file: str, names: Collection[str]) -> str | None:
    """Says which of a model's side tables a newer file replaces. Its format may differ, as after a database."""
    alike = [name for name in names if len(names) == 1 or Path(name).stem == Path(file).stem]
    return file if file in names else alike[0] if len(alike) == 1 else None


def read_side(path: Path, keys: str, dialect: Dialect) -> Table:
    return read_table(path, replace(dialect, header_line=None).for_others([keys, *re.split("[,=@]", keys)]))


def key_pairs(named: str, main: Table, side: Table, targets: Collection[str]) -> tuple[list[str], list[str]]:
    """Several keys have commas between them, and one with two names is MAIN=SIDE."""
    pairs = [[named]] if main.find(named) else [pair.split("=", 1) for pair in named.split(",")]
    ours = [main.require(pair[0].strip(), "a key of --join") for pair in pairs]
    theirs = [side.require(pair[-1].strip(), "a key of --join") for pair in pairs]
    if set(ours) & set(targets):
        raise InputError(f"{side.path.name} cannot be joined on the target, which new rows lack. Name another key.")
    return ours, theirs


def read_join(
    join: str, main: Table, targets: Collection[str], drop: Collection[str], notes: list[str], side: Table | None = None
) -> Join:
    """`join` is FILE:KEY, and `side` is that file if it has been read already."""
    path, named = split_join(join)
    order, side = main.dialect.date_order, side or read_side(path, named, main.dialect)
    notes += side.notes
    ours, theirs = key_pairs(named, main, side, targets)
    decimal, main_decimal = decimal_mark(side), decimal_mark(main)
    # A key is matched against the side table's, so the main table's categories are of no use.
    keys = [replace(infer_column(name, main.cells[name], main_decimal, order), categories=()) for name in ours]
    key = _side_keys(side, theirs, keys)
    if not key.isin(wanted := _respelt(_keys(main, keys), texts_of(key).unique()).dropna()).any():
        examples = " and ".join(repr(next(iter(values.dropna()), "")) for values in (wanted, key))
        raise InputError(f"No key of {main.path.name} is in {path.name}: they look like {examples}. Check --join.")
    if answers := [name for target in targets if (name := side.find(target))]:
        notes.append(f"{path.name}: left out {answers[0]!r}, which has the target's name.")
    dropped = [name for name in drop if side.find(name) and not main.find(name)]
    left_out = {*theirs, *answers, *map(side.find, dropped)}
    cells = side.cells.loc[key.index]
    columns = [infer_column(name, cells[name], decimal, order) for name in cells.columns if name not in left_out]
    columns = [column for column in columns if column.type != "id"]
    later = _later_dates(replace(side, cells=cells.drop(columns=theirs)), key, main, wanted)
    if key.is_unique:
        names = {c.name: f"{path.stem}_{c.name}" if main.find(c.name) else c.name for c in columns}
        notes.append(f"{path.name}: joined {counted(len(columns), 'column')} by {', '.join(ours)}.")
        table = pd.DataFrame({to: as_text(cells[name]).array for name, to in names.items()}, pd.Index(key))
        columns = [replace(column, name=names[column.name]) for column in columns]
        later = later and _later_dates(replace(side, cells=cells[list(names)]), key, main, wanted)
        return Join(path.name, keys, table, columns, {}, False, dropped, later)
    sources = [column for column in columns if column.type in ("number", "date", "category")]
    summary, counts = _aggregate(read_features(replace(side, cells=cells), sources, []), key, sources, path.stem)
    count = counted(summary.shape[1], "column")
    notes.append(f"{path.name} has several rows for each {', '.join(ours)}, which are summarised in {count}.")
    kinds = {"M": Column("", "date", date_format=ISO), "O": Column("", "category")}
    columns = [
        replace(kinds.get(summary[name].dtype.kind, Column("", "number")), name=name) for name in summary.columns
    ]
    text = summary.apply(as_text)
    return Join(path.name, keys, text, columns, dict.fromkeys(counts, "0"), True, dropped, later, sources)


def _later_dates(side: Table, key: "pd.Series[str]", main: Table, wanted: "pd.Series[str]") -> str | None:
    """Compares each key's last dates with the rows' own latest date column, which is the likeliest to be their time."""
    if not (theirs := _dates(side)) or not (ours := _dates(main)):
        return None
    time = max(ours, key=lambda name: ours[name].median())
    own = ours[time][wanted.index]
    # An event on the row's own day may have a time of day where the row has none.
    ends = own + pd.Timedelta("23:59:59") if (own.dropna() == own.dropna().dt.normalize()).all() else own
    for name, dates in theirs.items():
        if (share := (dates.groupby(key).max().reindex(wanted).to_numpy() > ends).mean()) >= FEWEST_LATER:
            return f"for {share:.0%} of the rows, it has a {name!r} that is later than their {time!r}"
    return ""


def _dates(table: Table) -> dict[str, "pd.Series[pd.Timestamp]"]:
    """Gives each date column on its own clocks. A date that stands for no end says nothing of the future."""
    own = table.cells.drop(columns=list(table.computed))
    columns = [infer_column(str(name), cells, ".", table.dialect.date_order) for name, cells in own.items()]
    dates = {column.name: column.convert(table.cells[column.name]) for column in columns if column.type == "date"}
    return {name: values.where(values < NO_END) for name, values in dates.items()}


def _aggregate(
    X: pd.DataFrame, key: "pd.Series[str]", columns: list[Column], prefix: str, like: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """The summary, and those of its columns that count rows. `like` has the columns of an earlier summary."""
    key = key.reset_index(drop=True)
    counts = {f"{prefix}_count": key.groupby(key).size()}
    others: dict[str, pd.Series] = {}
    for column in columns:
        values, name = X[column.name], f"{prefix}_{column.name}"
        ways = {"number": ("mean", "min", "max", "sum"), "date": ("min", "max")}.get(column.type, ())
        others |= {f"{name}_{way}": values.groupby(key).agg(way) for way in ways}
        if column.type != "category":
            continue
        counts[f"{name}_distinct"] = values.groupby(key).nunique()
        if f"{name}_commonest" not in like if like else values.nunique() <= COUNTED_VALUES:
            shown = [value for value in values.dropna().unique() if not like or f"{name}_{value}_count" in like]
            counts |= {f"{name}_{value}_count": (values == value).groupby(key).sum() for value in shown}
        else:
            pairs = pd.DataFrame({"key": key, "value": values}).groupby(["key", "value"], as_index=False).size()
            commonest = pairs.sort_values("size", kind="stable").drop_duplicates("key", keep="last")
            others[f"{name}_commonest"] = commonest.set_index("key")["value"]
    return pd.DataFrame(counts | others), list(counts)


def read_newer(old: Join, join: str, file: Path, dialect: Dialect, used: Collection[str], notes: list[str]) -> Join:
    """Reads `file` into the columns that the side table `join` gave, however few rows or values it has."""
    path, named = split_join(join)
    side = read_side(file, named, dialect)
    notes += side.notes
    pairs = [named] if side.find(named) else [pair.split("=", 1)[-1].strip() for pair in named.split(",")]
    key = _side_keys(side, [side.require(name, "a key of --join") for name in pairs], old.keys)
    if key.empty:
        raise InputError(f"{file} has no row with a key. Give a side table in which {named} is filled.")
    side, stem = replace(side, cells=side.cells.loc[key.index]), old.prefix or f"{path.stem}_"
    if old.aggregated:
        for column in old.sources:
            side.require(column.name, "part of the side table")
        X = read_features(side, list(old.sources), notes)
        # A refit may have given the side table another name than the one that its columns begin with.
        prefix = min(old.unmatched, key=len).removesuffix("_count")
        cells = _aggregate(X, key, list(old.sources), prefix, list(old.cells.columns))[0].apply(as_text)
    elif key.is_unique:
        # A side column that shares its name with one of the rows' own got a prefix in training.
        names = {
            name: name if side.find(name) else name.removeprefix(stem) for name in old.cells.columns if name in used
        }
        cells = pd.DataFrame(
            {to: side.text(side.require(name, "part of the side table")) for to, name in names.items()}
        )
        cells = cells.reindex(key.index).set_axis(pd.Index(key))
    else:
        twice = key[key.duplicated()].iloc[0]
        raise InputError(f"{file} has several rows for {twice!r}, where {old.name} had one for each key. Keep one.")
    return replace(old, name=file.name, prefix=stem, cells=cells.reindex(columns=old.cells.columns).astype(TEXT))
