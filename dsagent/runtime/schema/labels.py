"""Handles class labels, which are strings as the user wrote them here, and may be integers for scripts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, suggest

_YES = ("1", "1.0", "true", "yes", "y", "t", "positive")


def native_labels(classes: list[str]) -> list[Any]:
    """The classes as a script sees them: integers if that is how the user wrote them all."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in classes):
        return [int(name) for name in classes]
    return classes


def classes_in(labels: "pd.Series[str]") -> list[str]:
    """Lists the classes in the order of scikit-learn's `classes_`, which scripts may rely on."""
    return [str(label) for label in sorted(native_labels(labels.dropna().unique().tolist()))]


def positive_labels(y: pd.DataFrame, stated: str | None) -> dict[str, str]:
    """Picks the positive class of each binary target: the stated one, else the one that says yes, else the rarer."""
    positives = {}
    for target in y.columns:
        counts = y[target].value_counts().sort_index()
        if len(counts) != 2:
            continue
        classes = counts.index.tolist()
        if stated is None:
            positives[target] = next((name for name in classes if name.lower() in _YES), str(counts.idxmin()))
            continue
        plain = stated.lower().removesuffix(".0")
        alike = [c for c in classes if c == stated] or [c for c in classes if c.lower().removesuffix(".0") == plain]
        if not alike:
            raise InputError(f"--positive-label {stated!r} is not a class of {target!r}. {suggest(stated, classes)}")
        positives[target] = alike[0]
    if stated is not None and not positives:
        raise InputError("--positive-label needs a target with two classes. Leave it out.")
    return positives


@dataclass(frozen=True)
class Indicators:
    """Several class targets reach a script as columns of 0 and 1: one for a yes-or-no target, else one a class."""

    classes: Mapping[str, list[str]]
    positives: Mapping[str, str]

    @property
    def columns(self) -> dict[str, tuple[str, str]]:
        """The target and the class that each column stands for."""
        columns = {}
        for target, classes in self.classes.items():
            if target in self.positives:
                columns[target] = (target, self.positives[target])
            else:
                columns |= {f"{target}={name}": (target, name) for name in classes}
        return columns

    def encode(self, y: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({name: (y[target] == label).astype(int) for name, (target, label) in self.columns.items()})

    def decode(self, proba: pd.DataFrame) -> pd.DataFrame:
        tables = {}
        for target, classes in self.classes.items():
            if positive := self.positives.get(target):
                yes = proba[target]
                both = dict.fromkeys([*classes, positive])
                tables[target] = pd.DataFrame({name: yes if name == positive else 1 - yes for name in both})
            else:
                table = pd.DataFrame({name: proba[f"{target}={name}"] for name in classes}) + np.finfo(float).tiny
                tables[target] = table.div(table.sum(axis=1), axis=0)
        return pd.concat(tables, axis=1)


def as_scripts_see(labels: "pd.Series[str]") -> "pd.Series":
    classes = classes_in(labels)
    return labels.map(dict(zip(classes, native_labels(classes), strict=True)))
