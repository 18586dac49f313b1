"""Reduces each side table to one row for each key, and joins it alike to training, test and later rows."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ..errors import InputError, counted
from ..formats.dialect import Dialect
from ..formats.reading import Table, read_table
from .column import Column, is_missing, join_key
from .conversion import read_features
from .dates import date_formats
from .inference import as_strings, decimal_mark, infer_column, number_column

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
    """Strings, indexed by `join_key`."""
    columns: list[Column]
    unmatched: dict[str, str]
    """What a row without a match gets in place of a blank."""
    aggregated: bool
    dropped: list[str]
    """What `--drop` named in the side table."""
    later: str | None = None
    """Which of its dates come after those of the rows. Empty if none do, and None if either table has no dates."""

    def apply(self, table: Table) -> Table:
        added = self.cells.reindex(self._key(table)).fillna(self.unmatched).fillna("").set_axis(table.cells.index)
        own = table.cells.drop(columns=added.columns, errors="ignore")
        return replace(table, cells=pd.concat([own, added], axis=1))

    def matches(self, table: Table) -> bool:
        return bool(self._key(table).isin(self.cells.index).any())

    def misses(self, table: Table, must_match: bool = True) -> list[str]:
        """A note on the rows that have no match. If none has, the keys are misspelt or the side table is too old."""
        key = self._key(table)
        count = int((~key.isin(self.cells.index)).sum())
        if must_match and count == len(key) and key.notna().any():
            raise InputError(
                f"No key of {table.path.name} is in {self.name}: {', '.join(k.name for k in self.keys)} looks like "
                f"{key.dropna().iloc[0]!r} here and {self.cells.index[0]!r} there. Write the keys alike, or give a "
                "side table that has them with --join. If a row is meant to have no match, leave its key blank."
            )
        return [f"{table.path.name}: {count} of {len(key)} row(s) have no match in {self.name}."] * bool(count)

    def _key(self, table: Table) -> "pd.Series[str]":
        return join_key([(key, table.cells[table.require(key.name, "a key of --join")]) for key in self.keys])


def split_join(join: str) -> tuple[Path, str]:
    """FILE and KEY. A key may hold colons, and so may a path on Windows."""
    match = re.fullmatch(r"(.+?\.\w{1,8}):(.+)", join) or re.fullmatch(r"(.+):([^/\\]+)", join)
    if not match:
        raise InputError(f"--join {join} names no key. Write FILE:KEY, such as stores.csv:store_id.")
    return Path(match[1]), match[2]


def read_join(join: str, main: Table, targets: Collection[str], drop: Collection[str], notes: list[str]) -> Join:
    """`join` is FILE:KEY. Several keys have commas between them, and one with two names is MAIN=SIDE."""
    path, named = split_join(join)
    order, keyed = main.dialect.date_order, [named, *re.split("[,=]", named)]
    side = read_table(path, replace(main.dialect, header_line=None).for_others(keyed))
    side = as_strings(side)
    notes += side.notes
    pairs = [[named]] if main.find(named) else [pair.split("=", 1) for pair in named.split(",")]
    ours = [main.require(pair[0].strip(), "a key of --join") for pair in pairs]
    theirs = [side.require(pair[-1].strip(), "a key of --join") for pair in pairs]
    if set(ours) & set(targets):
        raise InputError(f"{path.name} cannot be joined on the target, which new rows lack. Name another key.")
    decimal, main_decimal = decimal_mark(side), decimal_mark(main)
    keys = [infer_column(name, main.cells[name], main_decimal, order) for name in ours]
    key = join_key([(infer_column(name, side.cells[name], decimal, order), side.cells[name]) for name in theirs])
    if not key.isin(wanted := join_key([(column, main.cells[column.name]) for column in keys]).dropna()).any():
        examples = " and ".join(repr(next(iter(values.dropna()), "")) for values in (wanted, key))
        raise InputError(f"No key of {main.path.name} is in {path.name}: they look like {examples}. Check --join.")
    if answers := [name for target in targets if (name := side.find(target))]:
        notes.append(f"{path.name}: left out {answers[0]!r}, which has the target's name.")
    dropped = [name for name in drop if side.find(name) and not main.find(name)]
    left_out = {*theirs, *answers, *map(side.find, dropped)}
    cells, key = side.cells[key.notna()], key.dropna()
    columns = [infer_column(name, cells[name], decimal, order) for name in cells.columns if name not in left_out]
    columns = [column for column in columns if column.type != "id"]
    later = _later_dates(replace(side, cells=cells.drop(columns=theirs)), key, main, wanted)
    if key.is_unique:
        names = {c.name: f"{path.stem}_{c.name}" if main.find(c.name) else c.name for c in columns}
        notes.append(f"{path.name}: joined {counted(len(columns), 'column')} by {', '.join(ours)}.")
        table = cells[list(names)].rename(columns=names).set_axis(pd.Index(key))
        columns = [replace(column, name=names[column.name]) for column in columns]
        later = later and _later_dates(replace(side, cells=cells[list(names)]), key, main, wanted)
        return Join(path.name, keys, table, columns, {}, False, dropped, later)
    summary, counts = _aggregate(cells, key, columns, path.stem)
    count = counted(summary.shape[1], "column")
    notes.append(f"{path.name} has several rows for each {', '.join(ours)}, which are summarised in {count}.")
    kinds = {"M": Column("", "date", date_format="ISO8601"), "O": Column("", "category")}
    columns = [
        replace(kinds.get(summary[name].dtype.kind, Column("", "number")), name=name) for name in summary.columns
    ]
    text = summary.astype(str).where(summary.notna(), "")
    return Join(path.name, keys, text, columns, dict.fromkeys(counts, "0"), True, dropped, later)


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
    samples = {name: cells[cells != ""].head(2000) for name, cells in table.cells.items()}
    columns = [infer_column(str(name), cells, ".", table.dialect.date_order) for name, cells in samples.items()]
    return {column.name: column.convert(table.cells[column.name]) for column in columns if column.type == "date"}


def _aggregate(
    cells: pd.DataFrame, key: "pd.Series[str]", columns: list[Column], prefix: str, like: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """The summary, and those of its columns that count rows. `like` has the columns of an earlier summary."""
    counts = {f"{prefix}_count": key.groupby(key).size()}
    others: dict[str, pd.Series] = {}
    for column in columns:
        values, name = column.convert(cells[column.name]), f"{prefix}_{column.name}"
        ways = {"number": ("mean", "min", "max", "sum"), "date": ("min", "max")}.get(column.type, ())
        others |= {f"{name}_{way}": values.groupby(key).agg(way) for way in ways}
        if column.type != "category":
            continue
        counts[f"{name}_distinct"] = values.groupby(key).nunique()
        if f"{name}_commonest" not in like if like else values.nunique() <= COUNTED_VALUES:
            counted = [value for value in values.dropna().unique() if not like or f"{name}_{value}_count" in like]
            counts |= {f"{name}_{value}_count": (values == value).groupby(key).sum() for value in counted}
        else:
            pairs = pd.DataFrame({"key": key, "value": values}).groupby(["key", "value"], as_index=False).size()
            commonest = pairs.sort_values("size", kind="stable").drop_duplicates("key", keep="last")
            others[f"{name}_commonest"] = commonest.set_index("key")["value"]
    return pd.DataFrame(counts | others), list(counts)


def read_newer(old: Join, join: str, file: Path, dialect: Dialect, used: Collection[str], notes: list[str]) -> Join:
    """Reads `file` into the columns that the side table `join` gave, however few rows or values it has."""
    path, named = split_join(join)
    side = read_table(file, replace(dialect, header_line=None).for_others([named, *re.split("[,=]", named)]))
    side = as_strings(side)
    notes += side.notes
    pairs = [named] if side.find(named) else [pair.split("=", 1)[-1].strip() for pair in named.split(",")]
    keys = [side.cells[side.require(name, "a key of --join")] for name in pairs]
    key = join_key([(infer_column(str(cells.name), cells, ".", dialect.date_order), cells) for cells in keys]).dropna()
    if key.empty:
        raise InputError(f"{file} has no row with a key. Give a side table in which {named} is filled.")
    side, stem = replace(side, cells=side.cells.loc[key.index]), f"{path.stem}_"
    if old.aggregated:
        columns = _summed_up(old, side, stem)
        # This refuses a column that is mostly unreadable.
        read_features(side, columns, notes)
        cells = pd.DataFrame({c.name: side.cells[side.require(c.name, "part of the side table")] for c in columns})
        summary = _aggregate(cells, key, columns, path.stem, list(old.cells.columns))[0]
        cells = summary.astype(str).where(summary.notna(), "")
    elif key.is_unique:
        # A side column that shares its name with one of the rows' own got a prefix in training.
        names = {
            name: name if side.find(name) else name.removeprefix(stem) for name in old.cells.columns if name in used
        }
        cells = pd.DataFrame(
            {to: side.cells[side.require(name, "part of the side table")] for to, name in names.items()}
        )
        cells = cells.reindex(key.index).set_axis(pd.Index(key))
    else:
        twice = key[key.duplicated()].iloc[0]
        raise InputError(f"{file} has several rows for {twice!r}, where {old.name} had one for each key. Keep one.")
    return replace(old, name=file.name, cells=cells.reindex(columns=old.cells.columns).astype(object))


def _summed_up(old: Join, side: Table, stem: str) -> list[Column]:
    """The side table's columns, with the types that the names in the earlier summary show them to have had."""
    columns, decimal = [], decimal_mark(side)
    for summed in old.cells.columns:
        name, _, way = summed.removeprefix(stem).rpartition("_")
        if way not in ("distinct", "max"):
            continue
        cells = side.cells[side.require(name, "part of the side table")]
        present = cells[~is_missing(cells)]
        if way == "distinct":
            columns.append(Column(name, "category"))
        elif f"{stem}{name}_mean" in old.cells:
            columns.append(number_column(name, present, decimal))
        else:
            formats = date_formats(present, side.dialect.date_order) or ["ISO8601"]
            # If the earlier table left the order open too, the same guess is made again.
            if len(formats) > 1 and (old.cells[summed].str[8:10] > "12").any():
                raise InputError(f"{side.path}: in {name!r}, day and month cannot be told apart. Write 2024-12-31.")
            columns.append(Column(name, "date", date_format=formats[0]))
    return columns
