"""Translates between the user's targets and what a script sees and returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from .predictions import as_chances, as_probabilities, as_values
from .schema.labels import Indicators, native_labels


@dataclass(frozen=True)
class Coding:
    targets: list[str]
    classes: Mapping[str, list[str]]
    """The classes of each target. A regression has none."""
    positives: Mapping[str, str]
    metric: str

    @property
    def told(self) -> dict[str, Any]:
        """The part of a script's `task` that depends on the classes."""
        if self._indicators:
            return {"targets": list(self._indicators.columns)}
        if not (native := self._native):
            return {"targets": self.targets}
        positive = native.get(self.positives.get(self.targets[0], ""))
        return {"targets": self.targets, "classes": list(native.values()), "positive_label": positive}

    def encode(self, y: pd.DataFrame) -> pd.DataFrame:
        if self._indicators:
            return self._indicators.encode(y)
        return y.map(self._native.get) if self._native else y

    def decode(self, values: NDArray[Any], names: list[str], rows: int) -> pd.DataFrame:
        """Raises BadPredictions if they break the contract."""
        if self._indicators:
            return self._indicators.decode(as_chances(values, names, rows, list(self._indicators.columns)))
        if self._native:
            return as_probabilities(values, names, rows, list(self._native))
        table = as_values(values, names, rows, self.targets)
        return table.clip(lower=0) if self.metric == "rmsle" else table

    @property
    def _indicators(self) -> Indicators | None:
        return Indicators(self.classes, self.positives) if len(self.classes) > 1 else None

    @property
    def _native(self) -> dict[str, Any]:
        labels = self.classes[self.targets[0]] if len(self.classes) == 1 else []
        return dict(zip(labels, native_labels(labels), strict=True))
