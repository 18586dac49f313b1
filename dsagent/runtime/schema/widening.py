"""Reshapes a file with a row for each step into one with a row for each sequence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from ..errors import InputError
from ..formats.reading import Table
from .column import Column


@dataclass
class Layout:
    keys: list[str]
    time: Column | None
    """It orders the steps. Without it, the file does."""
    channels: list[str]
    fixed: list[str]
    """The columns that do not change within a sequence."""
    length: int

    def widen(self, table: Table, notes: list[str]) -> Table:
        needed = [*self.keys, *self.channels, *([self.time.name] if self.time else [])]
        found = {table.require(name, "part of a sequence"): name for name in needed}
        found |= {own: name for name in self.fixed if (own := table.find(name))}
        cells = table.cells[list(found)].rename(columns=found)
        sequence = cells.groupby(self.keys, sort=False).ngroup()
        order = self.time.convert(cells[self.time.name]) if self.time else cells.index.to_series()
        step = order.groupby(sequence).rank(method="first", na_option="bottom").astype(int) - 1
        if step.max() >= self.length:
            notes.append(f"{table.path.name}: sequences are cut to the longest in training, {self.length} steps.")
        wide = cells[self.channels].set_axis(pd.MultiIndex.from_arrays([sequence, step])).unstack()
        wide = pd.DataFrame(wide).reindex(columns=pd.MultiIndex.from_product([self.channels, range(self.length)]))
        first = cells[~sequence.duplicated()].drop(columns=needed[len(self.keys) :])
        names = [f"{channel}_{number}" for channel in self.channels for number in range(self.length)]
        wide = wide.fillna("").set_axis(names, axis=1).set_axis(first.index)
        return replace(table, cells=pd.concat([first, wide], axis=1))

    def whole_sequences(self, batches: Iterable[Table]) -> Iterator[Table]:
        """Yields the same rows, in batches that cut no sequence in two."""
        done, held = set[int](), None
        for table in batches:
            if held is not None:
                names = self._names(held)
                goes_on = names.isin(self._names(table))
                if not goes_on.all():
                    done.update(names[~goes_on])
                    yield replace(held, cells=held.cells[~goes_on])
                table = replace(table, cells=pd.concat([held.cells[goes_on], table.cells]).fillna(""))
            if len(late := table.cells.index[[name in done for name in self._names(table)]]):
                raise InputError(
                    f"{table.path}, line {late[0]}: this row belongs to a sequence far above it. "
                    f"Sort the file by {', '.join(self.keys)}."
                )
            held = table
        if held is not None:
            yield held

    def _names(self, table: Table) -> "pd.Series[int]":
        keys = [table.require(name, "part of a sequence") for name in self.keys]
        return pd.util.hash_pandas_object(table.cells[keys], index=False)
