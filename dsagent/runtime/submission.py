"""Reads what a competition's sample submission says about the task, and plans a submission in its format."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .errors import InputError
from .formats.reading import Table
from .schema.labels import classes_in
from .schema.quantities import to_numbers

_RANKING_METRICS = ("roc_auc", "average_precision", "log_loss")


@dataclass(frozen=True)
class Submission:
    cells: pd.DataFrame
    """The rows to write, with the sample's header and the keys filled in."""
    rows: NDArray[np.intp]
    """The position of each of those rows in the test file."""
    sources: dict[str, tuple[str, str | None]]
    """For each other column, its target, and the class if it holds a probability."""
    separator: str


class Sample:
    def __init__(self, table: Table, train: Table, test: Table, targets: tuple[str, ...]) -> None:
        self._table = table
        names = list(table.cells.columns)
        withheld = [name for name in train.cells.columns if not _filled(test, name)]
        named = [found for name in names if (found := train.find(name)) in withheld and found]
        by_class = [name for name in withheld if self._classes_for(names[1:], train.text(name))]
        self.targets = targets or tuple(named or by_class[:1] or (withheld if len(withheld) == 1 else ()))
        labels = train.text(self.targets[0]) if len(self.targets) == 1 else None
        keys = [name for name in names if _filled(test, name) and train.find(name) not in self.targets]
        others = [name for name in names if name not in keys]
        # A class can have the name of one of the test file's columns, and is then no key.
        self._by_class = {} if labels is None else self._classes_for(others, labels) or self._classes_for(names, labels)
        rest = [name for name in names if name not in self._by_class]
        first = [name for name in names[:1] if name in rest and len(names) > 1 and not train.find(name)]
        self._keys = [name for name in keys if name in rest] or first
        self._outputs = [name for name in names if name not in self._keys]
        self.id_column = train.find(self._keys[0]) if len(self._keys) == 1 else None

    @property
    def has_class_columns(self) -> bool:
        return bool(self._by_class)

    def default_metric(self, y: pd.DataFrame) -> str | None:
        """Returns the metric that the sample suggests for a classification task, if any."""
        if self._by_class:
            return "log_loss"
        if len(self._outputs) != 1 or y.shape[1] != 1:
            return None
        shown, classes = set(self._table.text(self._outputs[0])), set(y.iloc[:, 0])
        return "accuracy" if shown <= classes and (len(shown) > 1 or not shown <= {"0", "1"}) else None

    def plan(
        self, test: Table, y: pd.DataFrame, positives: Mapping[str, str], metric: str, notes: list[str]
    ) -> Submission:
        sources: dict[str, tuple[str, str | None]] = {}
        targets = [*y.columns, *(target for target in self.targets if target not in y)]
        for name in self._outputs:
            target = next((target for target in targets if self._table.find(target) == name), None)
            target = target or (self.targets[0] if len(self._outputs) == len(self.targets) == 1 else None)
            if name in self._by_class:
                sources[name] = (self.targets[0], self._by_class[name])
            elif target is None:
                raise InputError(
                    f"The column {name!r} of {self._table.path.name} is not a key, a target or a class. "
                    "Check --target, or name another file with --sample-submission."
                )
            else:
                as_number = target in positives and self._holds_probabilities(name, set(y[target]), metric)
                sources[name] = (target, positives[target] if as_number else None)
        cells, rows = self._rows(test, notes)
        return Submission(cells, rows, sources, self._table.separator)

    def _holds_probabilities(self, name: str, classes: set[str], metric: str) -> bool:
        cells = self._table.text(name)
        numbers = to_numbers(cells, ".")
        if set(cells) <= classes or (numbers % 1 == 0).all():
            return metric in _RANKING_METRICS and bool(numbers.between(0, 1).all())
        return bool(numbers.between(0, 1).all())

    def _rows(self, table: Table, notes: list[str]) -> tuple[pd.DataFrame, NDArray[np.intp]]:
        sample, test = _texts(self._table, self._table.cells.columns), table.cells
        in_test = {name: found for name in self._keys if (found := table.find(name))}
        in_order = np.arange(len(test))
        if not in_test:
            if len(sample) != len(test):
                raise InputError(
                    f"{self._table.path.name} has {len(sample)} rows and the test file {len(test)}, and they share "
                    "no id. Check --test and --sample-submission."
                )
            return sample, in_order
        keys = _texts(table, in_test.values()).set_axis(list(in_test), axis=1)
        ours, wanted = (pd.MultiIndex.from_frame(table[list(in_test)]) for table in (keys, sample))
        if ours.is_unique and len(sample) == len(test) and (rows := ours.get_indexer(wanted)).min() >= 0:
            return sample, rows
        if not ours.equals(wanted):
            notes.append(f"{self._table.path.name} lists other rows than the test file, whose rows are submitted.")
        return keys.reindex(columns=sample.columns), in_order

    @staticmethod
    def _classes_for(names: list[str], labels: "pd.Series[str]") -> dict[str, str]:
        """Finds the class of each column, if there is one for each class. They may share a prefix, as in `Status_C`."""
        if labels.nunique() > len(names) + 1 or len(classes := classes_in(labels[labels != ""])) < 2:
            return {}
        for prefix in ("", *(names[-1][: mark.end()] for mark in re.finditer(r"[\W_]|\D(?=\d)", names[-1]))):
            if {prefix + name for name in classes} <= set(names):
                return {prefix + name: name for name in classes}
        return {}


def _texts(table: Table, names: Iterable[str]) -> pd.DataFrame:
    return pd.DataFrame({name: table.text(name) for name in names}, dtype=object)


def _filled(table: Table, name: str) -> bool:
    return (found := table.find(name)) is not None and bool((table.text(found) != "").any())
