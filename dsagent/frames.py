"""Passes DataFrames in and out. They go through the same reader as files, so that a model treats both alike."""

import csv
import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd

from dsagent import api
from dsagent.orchestration.runs.observer import Observer
from dsagent.runtime.errors import InputError
from dsagent.runtime.saved import load_model
from dsagent.runtime.serving import Order


def write_frame(table: pd.DataFrame, path: Path) -> Path:
    """An index with a name, or of dates, becomes a column."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"The data is a {type(table).__name__}. Give a path or a pandas DataFrame.")
    if table.columns.nlevels > 1 or table.columns.astype(str).has_duplicates:
        raise InputError("The DataFrame's columns have several levels, or a name twice. Give each a name of its own.")
    if table.empty:
        raise InputError("The DataFrame is empty. Give one with rows and columns.")
    if isinstance(table.index, pd.DatetimeIndex) and table.index.name is None and "time" not in table:
        table = table.rename_axis("time")
    named = [name for name in table.index.names if name is not None and name not in table]
    table = table.reset_index(named) if named else table
    if path.suffix == ".parquet":
        # Unlike CSV, Parquet says that a point is the decimal mark, whatever the training file had.
        table.astype(str).where(table.notna(), "").rename(columns=str).to_parquet(path, index=False)
    else:
        table.to_csv(path, index=False, quoting=csv.QUOTE_ALL)
    return path


def categories(table: pd.DataFrame) -> dict[str, str]:
    """Returns the categorical columns, whose type would be lost in a CSV file."""
    return {str(name): "category" for name, kind in table.dtypes.items() if isinstance(kind, pd.CategoricalDtype)}


def predict(run: Path, rows: pd.DataFrame | Path | str | None, order: Order, sandbox: str) -> pd.DataFrame:
    """The order's `out` lies in a scratch folder, to which a DataFrame of rows is written too."""
    if rows is not None:
        file = Path(rows) if isinstance(rows, Path | str) else write_frame(rows, order.out.with_name("rows.parquet"))
        order = replace(order, rows=file)
    for note in api.predict(run, order, Observer(), sandbox=sandbox).notes:
        warnings.warn(note, stacklevel=3)
    table, model = pd.read_parquet(order.out), load_model(run)
    for target, classes in model.members[0].coding.classes.items():
        if target in table and set(classes) == {"False", "True"}:
            table[target] = table[target] == "True"
        elif target in table and all(
            label.removesuffix(".0").lstrip("-").isdigit() and label.endswith(".0") for label in classes
        ):
            table[target] = table[target].astype(float)
    if not isinstance(rows, pd.DataFrame) or model.intake.layout:
        return table
    if len(table) != len(rows):
        warnings.warn("Not every row got a prediction, so the index is not kept.", stacklevel=3)
        return table
    table = table.set_axis(rows.index)
    keys = list(table.columns[: list(table.columns).index(model.intake.spec.target[0])])
    own = {name: rows[name] for name in keys if name in rows}
    return table.drop(columns=[name for name in keys if name not in own]).assign(**own)
