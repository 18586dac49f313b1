"""Recognises sequences. Scripts get one in each row, in columns `<channel>_<step>` that are blank after its end."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.reading import Table
from dsagent.runtime.schema.column import Column
from dsagent.runtime.schema.inference import decimal_mark, infer_column
from dsagent.runtime.schema.widening import Layout
from dsagent.tasks.spec import TaskSpec

_STEP = re.compile(r"(.*?)[_. -]?(\d+)")
SHORTEST, SHORTEST_TO_INFER = 3, 8
SMOOTH = 0.5


def find_channels(columns: list[Column]) -> dict[str, list[str]]:
    steps: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for column in columns:
        if column.type in ("number", "empty") and (match := _STEP.fullmatch(column.name)):
            steps[match[1] or "value"].append((int(match[2]), column.name))
    used = {column.name for column in columns if column.type == "number"}
    channels = {channel: [name for _, name in sorted(found) if name in used] for channel, found in steps.items()}
    return {channel: names for channel, names in channels.items() if len(names) >= SHORTEST}


def look_like_sequences(channels: dict[str, list[str]], X: pd.DataFrame) -> bool:
    """Numbered columns are often mere features. In a sequence, neighbours are more alike than distant steps."""
    long = [names for names in channels.values() if len(names) >= SHORTEST_TO_INFER]
    if sum(map(len, long)) < X.shape[1] / 2:
        return False
    X = X.head(2000)
    blank = X[long[0]].isna().to_numpy()
    if blank.any() and not (blank[:, :-1] & ~blank[:, 1:]).any():
        return True

    def distance(values: pd.DataFrame, lag: int) -> float:
        return float(((values.iloc[:, lag:] - values.to_numpy()[:, :-lag]) ** 2).mean().mean())

    sample = [(X[names].head(500) - X[names].mean()) / X[names].std() for names in long]
    near = np.nansum([distance(values, 1) for values in sample])
    far = np.nansum(
        [distance(values, lag) / 3 for values in sample for lag in np.array([2, 3, 4]) * values.shape[1] // 8]
    )
    return bool(near < SMOOTH * far)


def are_classed(table: Table, columns: list[Column], spec: TaskSpec) -> bool:
    """Tells whether these are sequences with a few consecutive whole numbers as targets, which are then classes."""
    cells = table.text(spec.target[0])
    if len(spec.target) > 1 or spec.modality == "tabular" or not cells.str.fullmatch(r"\d{0,3}").all():
        return False
    codes = cells[cells != ""].astype(int)
    if (
        codes.min() > 1
        or not codes.max() <= codes.nunique() <= len(codes) / 3
        or not (channels := find_channels(columns))
    ):
        return False
    sample = {c.name: c.convert(table.cells[c.name].head(500)) for c in columns if c.type not in ("id", "empty")}
    return look_like_sequences(channels, pd.DataFrame(sample))


def find_layout(train: Table, spec: TaskSpec, notes: list[str]) -> Layout:
    """Works out how files with a row for each step are turned into a row for each sequence."""
    keys, decimal = list(spec.series_column), decimal_mark(train)
    columns = {
        name: infer_column(name, train.cells[name], decimal, train.dialect.date_order, name == spec.time_column)
        for name in train.cells.columns
    }
    cells = train.cells.drop(columns=[c for c in (spec.time_column, *spec.drop) if c])
    sequences = cells.apply(lambda column: pd.factorize(column)[0]).groupby(keys)
    varying = sequences.nunique().max() > 1
    if changing := [target for target in spec.target if varying[target]]:
        raise InputError(
            f"{changing[0]!r} changes within a series, so these are not sequences with one class each. "
            "To classify each row, use --group-column in place of --series-column."
        )
    channels = [name for name in varying.index[varying] if columns[name].type == "number"]
    if not channels:
        raise InputError("No column of numbers changes within a series. Check --series-column.")
    time = columns[spec.time_column] if spec.time_column else None
    if unused := ", ".join(name for name in varying.index[varying] if name not in channels):
        notes.append(f"These columns are not used, since they change within a sequence and are not numbers: {unused}.")
    return Layout(keys, time, channels, list(varying.index[~varying]), int(sequences.size().max()))
