"""Handles sequences to classify. Each is one row, with a column for each step of each channel."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dsagent.runtime.schema.rows import Rows
from dsagent.tasks.modalities.table import POINTS, as_json, as_list, examples
from dsagent.tasks.task import Modality, Task

CHANNELS = 3
STRETCHES = 6
"""To measure importance, a lone channel is cut into so many stretches, which then stand for columns."""


@dataclass(frozen=True)
class Sequences(Modality):
    channels: dict[str, list[str]]
    """Each channel's columns, in order."""

    def told(self) -> dict[str, Any]:
        return {"channels": self.channels}

    summarised = told

    def plain_columns(self, X: pd.DataFrame) -> list[str]:
        steps = {name for names in self.channels.values() for name in names}
        return [name for name in X.columns if name not in steps]

    def traits(self, task: Task, rows: Rows) -> dict[str, bool]:
        uneven = bool(rows.X[[names[-1] for names in self.channels.values()]].isna().any(axis=None))
        return {"channels": len(self.channels) > 1, "uneven": uneven, "other_columns": bool(self.plain_columns(rows.X))}

    def shuffled_together(self, X: pd.DataFrame) -> dict[str, list[str]]:
        groups = self.channels
        if len(groups) == 1:
            (steps,) = groups.values()
            stretches = [part.tolist() for part in np.array_split(steps, min(STRETCHES, len(steps)))]
            groups = {f"{part[0]} to {part[-1]}": part for part in stretches}
        return groups | {name: [name] for name in self.plain_columns(X)}

    def glimpse(self, task: Task, rows: Rows, early: Rows) -> list[str]:
        shown = examples(task, early)
        channels, lines = dict(list(self.channels.items())[:CHANNELS]), []
        for name, steps in channels.items():
            values = early.X[steps].head(2000)
            means, spreads = values.mean(axis=1), values.std(axis=1)
            lengths = (values.diff(axis=1).abs() > 0).cumsum(axis=1).to_numpy().argmax(axis=1) + 1
            lines.append(
                f"Channel {json.dumps(name, ensure_ascii=False)}, over the rows: mean {_range(means)}, "
                f"standard deviation {_range(spreads)}, length until it stops changing {_range(pd.Series(lengths))}."
            )
        for place, target in enumerate(shown.y.to_dict("records")):
            sketches = {
                name: shown.X[steps[:: -(-len(steps) // POINTS)]].iloc[place] for name, steps in channels.items()
            }
            parts = [f"{json.dumps(name, ensure_ascii=False)} {as_list(values)}" for name, values in sketches.items()]
            lines.append(f"At even steps, {'; '.join(parts)} -> {as_json(target)}")
        return lines


def _range(values: "pd.Series") -> str:
    return f"{values.min():.3g} to {values.max():.3g}"
