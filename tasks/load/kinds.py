"""Tells text, sequences and forecasts from plain tables."""

from itertools import combinations

import numpy as np
import pandas as pd

from dsagent.runtime.errors import InputError
from dsagent.runtime.schema.column import Column
from dsagent.runtime.schema.inference import word_counts
from dsagent.runtime.schema.rows import Rows
from dsagent.runtime.schema.timeline import Calendar
from dsagent.tasks.load.sequences import find_channels, look_like_sequences
from dsagent.tasks.spec import Modality, TaskSpec

FEWEST_STEPS, FEWEST_STEPS_TO_PERSIST = 12, 30
DENSE = 0.7
"""The share of a series' steps, from its first to its last, that have a row."""
MOST_KEYS = 3
WORDS_A_COLUMN = 1.5
"""Text is the main thing if it has this many words for each other column."""


def infer_kind(spec: TaskSpec, columns: list[Column], train: Rows, test: Rows | None, notes: list[str]) -> TaskSpec:
    """The spec with its modality, and for a forecast with its time and series columns."""
    asked = [f"--{key.replace('_', '-')}" for key in ("horizon", "season", "known") if getattr(spec, key)]
    asked += ["--series-column"] * (bool(spec.series_column) and spec.problem == "regression")
    if asked and (spec.problem != "regression" or spec.modality not in (None, "time_series")):
        raise InputError(f"{asked[0]} is for forecasting a quantity, which this task is not. Leave it out.")
    wanted = bool(asked) or spec.modality == "time_series"
    has_text = any(column.type == "text" for column in columns)
    if spec.problem == "regression" and (wanted or not (spec.modality or spec.group_column or has_text)):
        grid = find_grid(spec, columns, train.X, strict=not wanted)
        if grid and (wanted or _is_forecast(*grid, train, test, spec, notes)):
            return spec.model_copy(update={"modality": "time_series", "time_column": grid[0], "series_column": grid[1]})
        if wanted:
            raise InputError(
                "A forecast needs one row for each time and series, and no columns were found that give this. "
                "Name them with --time-column and --series-column."
            )
    return spec.model_copy(update={"modality": _modality(spec, columns, train.X, notes)})


def _modality(spec: TaskSpec, columns: list[Column], X: pd.DataFrame, notes: list[str]) -> Modality:
    texts = [column.name for column in columns if column.type == "text"]
    channels = find_channels(columns)
    if spec.modality == "text" and not texts:
        raise InputError("No column looks like free text. Name one with --text-column.")
    if spec.modality == "time_series" and not channels:
        raise InputError(
            "No sequences were found. Give columns such as x_0, x_1, x_2, or a row a step with --series-column."
        )
    if spec.modality:
        return spec.modality
    if look_like_sequences(channels, X):
        if spec.problem == "classification":
            return "time_series"
        notes.append("The columns look like sequences. With a quantity to predict, they are treated as a table.")
    words = sum(word_counts(X[name].dropna().head(2000)).sum() / min(len(X), 2000) for name in texts)
    return "text" if words > WORDS_A_COLUMN * (X.shape[1] - len(texts)) else "tabular"


def find_grid(
    spec: TaskSpec, columns: list[Column], X: pd.DataFrame, strict: bool
) -> tuple[str, tuple[str, ...]] | None:
    """A time column, and the fewest other columns that leave one row at each time."""
    times = [spec.time_column] if spec.time_column else [column.name for column in columns if column.type == "date"]
    if spec.series_column and len(times) == 1:
        return times[0], spec.series_column
    for time in times:
        if X[time].nunique() < (FEWEST_STEPS if strict else 2) or (strict and X[time].isna().any()):
            continue
        others = [c for c in columns if c.type in ("category", "number") and c.name not in (time, *spec.known)]
        others = [c for c in others if c.type == "category" or (X[c.name] % 1 == 0).all()]
        names = [c.name for c in sorted(others, key=lambda c: c.type) if X[c.name].nunique() <= len(X) / 4][:8]
        choices = [keys for count in range(MOST_KEYS + 1) for keys in combinations(names, count)]
        for keys in [spec.series_column] if spec.series_column else choices:
            if not X.duplicated([time, *keys]).any() and (not strict or _is_regular(X, time, keys)):
                return time, keys
    return None


def _series(X: pd.DataFrame, keys: tuple[str, ...]) -> "pd.Series[int]":
    return X.groupby(list(keys), dropna=False).ngroup() if keys else pd.Series(0, index=X.index)


def _is_regular(X: pd.DataFrame, time: str, keys: tuple[str, ...]) -> bool:
    positions = pd.Series(Calendar.of(X[time]).positions(X[time]))
    steps = positions.groupby(_series(X, keys))
    on_grid = ((positions - positions.round()).abs() < 0.05).mean() > 0.95
    return bool(
        on_grid and steps.size().median() >= FEWEST_STEPS and len(X) >= DENSE * (steps.max() - steps.min() + 1).sum()
    )


def varying_columns(X: pd.DataFrame, time: str, keys: tuple[str, ...]) -> list[str]:
    """Those that change within a series."""
    counts = X.groupby(_series(X, keys)).nunique(dropna=False).max()
    return [name for name in X.columns if counts[name] > 1 and name != time]


def _is_forecast(
    time: str, keys: tuple[str, ...], train: Rows, test: Rows | None, spec: TaskSpec, notes: list[str]
) -> bool:
    """Rows on a regular grid can also be a table, whose other columns are at hand whenever one predicts."""
    if test and not test.X[time].median() > train.X[time].quantile(0.9):
        return False
    varying = varying_columns(train.X, time, keys)
    if not varying or (test and any(test.X[name].isna().all() for name in varying)):
        return True
    order = np.argsort(train.X[time].to_numpy(), kind="stable")
    target = train.y.iloc[order, 0]
    earlier = target.groupby(_series(train.X, keys)).shift()
    persists = train.X[time].nunique() >= FEWEST_STEPS_TO_PERSIST and target.corr(earlier, method="spearman") > 0.5
    if persists and not spec.time_column and len(varying) <= 3:
        notes.append("This looks like a forecast. To predict each row from its own columns, pass --modality tabular.")
        return True
    notes.append(
        f"The rows are regular in {time!r}, but are predicted from their own columns. To forecast, pass --horizon."
    )
    return False
