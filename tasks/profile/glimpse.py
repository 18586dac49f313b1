"""A look at the data itself, for a strong model: what the columns' summaries cannot tell.

Single rows and values come from the first fold's training rows, so that they give away few validation labels.
"""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from dsagent.runtime.schema.labels import as_scripts_see
from dsagent.runtime.schema.rows import Rows
from dsagent.runtime.schema.timeline import SERIES, STEP, Forecast
from dsagent.tasks.scoring.splits import Split
from dsagent.tasks.task import Task

ROWS, CELL_CHARACTERS, MOST_CHARACTERS = 6, 400, 3000
POINTS, CHANNELS, SERIES_SHOWN, RECENT_STEPS = 24, 3, 3, 52


def glimpse(task: Task, split: Split) -> list[str]:
    """As many lines as fit."""
    early = split.development.take(split.folds[0][0])
    if task.forecast:
        lines = _histories(task.forecast, split.development, early)
    else:
        early = replace(early, y=early.y.apply(as_scripts_see)) if task.is_classification else early
        shown = _spread(early, task.is_classification)
        lines = _sequences(task, early, shown) if task.channels else _records(shown)
    ends = np.cumsum([len(line) for line in lines])
    return [line for line, end in zip(lines, ends, strict=True) if end <= MOST_CHARACTERS]


def _spread(rows: Rows, by_class: bool) -> Rows:
    """Of each class in turn, or from the least target to the greatest."""
    target = rows.y.iloc[:, 0].reset_index(drop=True).sample(frac=1, random_state=0)
    if by_class:
        return rows.take(target.groupby(target).cumcount().sort_values(kind="stable").index[:ROWS].to_numpy())
    places = np.unique(np.linspace(0.03, 0.97, ROWS) * len(target) // 1).astype(int)
    return rows.take(target.sort_values(kind="stable").index[places].to_numpy())


def _records(rows: Rows) -> list[str]:
    records = (table.to_dict("records") for table in (rows.X, rows.y))
    return [f"{_as_json(X)} -> {_as_json(y)}" for X, y in zip(*records, strict=True)]


def _as_json(record: "dict[object, object]") -> str:
    def short(value: object) -> object:
        if isinstance(value, float):
            return None if np.isnan(value) else float(f"{value:.6g}")
        return value[:CELL_CHARACTERS] + "..." * (len(value) > CELL_CHARACTERS) if isinstance(value, str) else value

    return json.dumps({str(name): short(value) for name, value in record.items()}, ensure_ascii=False, default=str)


def _sequences(task: Task, rows: Rows, shown: Rows) -> list[str]:
    channels, lines = dict(list(task.channels.items())[:CHANNELS]), []
    for name, steps in channels.items():
        values = rows.X[steps].head(2000)
        means, spreads = values.mean(axis=1), values.std(axis=1)
        lengths = (values.diff(axis=1).abs() > 0).cumsum(axis=1).to_numpy().argmax(axis=1) + 1
        lines.append(
            f"Channel {json.dumps(name, ensure_ascii=False)}, over the rows: mean {_range(means)}, "
            f"standard deviation {_range(spreads)}, length until it stops changing {_range(pd.Series(lengths))}."
        )
    for place, target in enumerate(shown.y.to_dict("records")):
        sketches = {name: shown.X[steps[:: -(-len(steps) // POINTS)]].iloc[place] for name, steps in channels.items()}
        parts = [f"{json.dumps(name, ensure_ascii=False)} {_numbers(values)}" for name, values in sketches.items()]
        lines.append(f"At even steps, {'; '.join(parts)} -> {_as_json(target)}")
    return lines


def _histories(forecast: Forecast, rows: Rows, early: Rows) -> list[str]:
    """Of the largest series, a middling one and the smallest."""
    whole, start = (
        part.y.iloc[:, 0].set_axis(part.X[STEP]).groupby(part.X[SERIES].to_numpy()) for part in (rows, early)
    )
    names, lines = start.mean().sort_values(ascending=False).index, []
    for name in names[np.unique(np.linspace(0, len(names) - 1, SERIES_SHOWN).astype(int))]:
        past = whole.get_group(name).sort_index()
        recent = start.get_group(name).sort_index().tail(min(max(2 * forecast.season, POINTS), RECENT_STEPS))
        means = past.groupby(np.arange(len(past)) * min(POINTS, len(past)) // len(past)).mean()
        title = f"Series {json.dumps(str(name), ensure_ascii=False)}" if forecast.series_columns else "The series"
        lines.append(
            f"{title}, steps {past.index[0]:g} to {past.index[-1]:g}, as means of equal stretches: {_numbers(means)}. "
            f"Each value from step {recent.index[0]:g} to {recent.index[-1]:g}: {_numbers(recent)}."
        )
    return lines


def _numbers(values: "pd.Series") -> str:
    return "[" + " ".join(f"{float(f'{value:.3g}'):g}" for value in values) + "]"


def _range(values: "pd.Series") -> str:
    return f"{values.min():.3g} to {values.max():.3g}"
