"""Passes tables in and out of Python. They are stored as Parquet, so that a model treats them as it treats files."""

import csv
import hashlib
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.records import STATED_DIGEST
from dsagent.runtime.formats.spelling import spelt
from dsagent.runtime.framed_images import with_packed_images
from dsagent.runtime.frames import as_arrow, as_file, as_frame, as_history, with_index, write_parquet
from dsagent.runtime.predictor import Predictor
from dsagent.tasks.databases.copying import to_predict
from dsagent.tasks.databases.selection import Selection


def store_task(data: Any, options: dict[str, Any], folder: Path) -> None:
    """Makes a task folder of the data and of the tables among the options, and changes those to suit it."""
    table = as_arrow(data)
    if isinstance(data, pd.DataFrame):
        categories = {str(name): "category" for name in data.select_dtypes("category")}
    else:
        categories = {field.name: "category" for field in table.schema if pa.types.is_dictionary(field.type)}
    if is_column(options.get("target")):
        table, options["target"] = _with_target(table, data, options["target"])
    elif isinstance(data, pd.DataFrame):
        # Retained cases and records know a DataFrame by the digest of this text, which no library's version changes.
        text = with_index(data).to_csv(index=False, quoting=csv.QUOTE_ALL).encode(errors="replace")
        table = table.replace_schema_metadata(table.schema.metadata | {STATED_DIGEST: hashlib.sha256(text).hexdigest()})
    images = options.get("image_columns") or ()
    images = [images] if isinstance(images, str) else images
    write_parquet(with_packed_images(table, data, images, folder / "train.parquet"), folder / "train.parquet")
    for key in ("test", "valid"):
        if not isinstance(options.get(key, ""), str | os.PathLike):
            rows, file = options.pop(key), folder / f"{key}.parquet"
            write_parquet(with_packed_images(as_arrow(rows), rows, images, file), file)
    if (folder / "valid.parquet").exists():
        (folder / "task.yaml").write_text("valid: valid.parquet\n")
    texts = options.get("text_columns", ())
    if isinstance(types := options.get("types", {}), Mapping):
        listed = [texts] if isinstance(texts, str) else texts
        options["types"] = {name: kind for name, kind in categories.items() if name not in listed} | dict(types)
    options.setdefault("name", "table")


def is_column(target: Any) -> bool:
    """Whether a `target` holds the values themselves, and not the names of columns."""
    return hasattr(target, "__array__") and not isinstance(target, pd.Index | np.generic)


def _with_target(table: Any, data: Any, target: Any) -> tuple[Any, str]:
    name = "target" if getattr(target, "name", None) in (None, "") else str(target.name)
    if np.shape(target) != (len(table),):
        raise InputError(
            f"The target has the shape {np.shape(target)}, and the data {len(table):,} rows. Give one value a row."
        )
    if isinstance(data, pd.DataFrame) and isinstance(target, pd.Series) and not target.index.equals(data.index):
        if not (target.index.is_unique and data.index.isin(target.index).all()):
            raise InputError("The target's index is not the data's. To pair them by position, pass target.to_numpy().")
        target = target.loc[data.index]
    if hasattr(target, "__arrow_c_stream__") and not isinstance(target, pd.Series):
        values = pa.chunked_array(target)
    else:
        values = as_arrow(pd.Series(target).reset_index(drop=True).to_frame(name))[name]
    if name not in table.column_names:
        return table.append_column(name, values), name
    if spelt(table[name]) != spelt(values):
        raise InputError(f"The data has a column {name!r} that differs from the target of that name. Drop the column.")
    return table, name


def predict(
    predictor: Predictor,
    rows: Any,
    horizon: int | None,
    threshold: float | None,
    joins: Sequence[Path | str],
    selection: Selection,
    history: Any = None,
    explain: bool = False,
) -> pd.DataFrame:
    model, notes = predictor.model, list[str]()
    with tempfile.TemporaryDirectory() as folder:
        file = as_file(rows, model.intake.columns, Path(folder))
        past = as_history(history, model.intake.columns, Path(folder))
        with to_predict(file, selection, joins, model.intake.joins, notes.append) as (path, newer):
            table = pd.concat(
                predictor.tables(
                    path, notes, horizon=horizon, threshold=threshold, joins=newer, history=past, explain=explain
                )
            )
    return as_frame(table, rows, model, notes)
