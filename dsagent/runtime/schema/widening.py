"""Reshapes a file with a row for each step into one with a row for each sequence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..formats.reading import Table
from ..formats.spelling import TEXT, as_text
from .column import Column
from .conversion import as_written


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
        sequence = cells.groupby([as_text(cells[key]) for key in self.keys], sort=False).ngroup()
        time = self.time and as_written(table, self.time, "")
        order = time.convert(cells[time.name]) if time else cells.index.to_series()
        step = order.groupby(sequence).rank(method="first", na_option="bottom").astype(int) - 1
        if step.max() >= self.length:
            notes.append(f"{table.path.name}: sequences are cut to the longest in training, {self.length} steps.")
        first = cells[~sequence.duplicated()].drop(columns=needed[len(self.keys) :])
        rows, kept = np.full((self.length, len(first)), -1), np.flatnonzero(step < self.length)
        rows[step.iloc[kept], sequence.iloc[kept]] = kept
        wide = {}
        for channel in self.channels:
            values = cells[channel].array
            blank = "" if values.dtype in (TEXT, object) else None
            for number, places in enumerate(rows):
                wide[f"{channel}_{number}"] = values.take(places, allow_fill=True, fill_value=blank)
        return replace(table, cells=pd.concat([first, pd.DataFrame(wide, first.index)], axis=1))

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
                # A column can be numbers in one batch and text in the next.
                both = [cells.apply(as_text) for cells in (held.cells[goes_on], table.cells)]
                table = replace(table, cells=pd.concat(both).astype(TEXT).fillna(""))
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
        return pd.util.hash_pandas_object(table.cells[keys].apply(as_text), index=False)
