"""Gives each column its role and type."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from dsagent.runtime.errors import InputError, suggest
from dsagent.runtime.formats.reading import Table
from dsagent.runtime.schema.column import Column, is_missing, truths_in
from dsagent.runtime.schema.dates import date_formats, order_of
from dsagent.runtime.schema.inference import as_strings, infer_column, number_column
from dsagent.tasks.load.remarks import remarks
from dsagent.tasks.spec import TaskSpec

_ONE = ("id_column", "group_column", "time_column", "weight_column")
_MANY = {
    "target": "the target",
    "text_columns": "a text column",
    "series_column": "a series column",
    "known": "a column known in advance",
    "drop": "a column to drop",
}


def resolve_names(spec: TaskSpec, table: Table, side_drops: set[str]) -> TaskSpec:
    """Spells every column as the file does. `side_drops` are those that were dropped from a side table."""
    if not spec.target:
        raise InputError(f"Say which column to predict with --target. {suggest('', table.cells.columns, 30)}")
    spec = spec.model_copy(update={"drop": tuple(name for name in spec.drop if name not in side_drops)})
    one = {key: table.require(name, "the " + key.replace("_", " ")) for key in _ONE if (name := getattr(spec, key))}
    many = {
        key: tuple(dict.fromkeys(table.require(name, role) for name in getattr(spec, key)))
        for key, role in _MANY.items()
    }
    roles = {*one.values(), *many["text_columns"], *many["series_column"], *many["known"]}
    if both := set(many["target"]) & {*roles, *many["drop"]}:
        raise InputError(f"{both.pop()!r} is the target and cannot have another role. Name another column.")
    if both := set(many["drop"]) & (roles - {one.get("id_column"), *many["text_columns"]}):
        raise InputError(f"{both.pop()!r} is both dropped and given a role. Choose one.")
    if (weight := one.get("weight_column")) and list(one.values()).count(weight) > 1:
        raise InputError(f"{weight!r} is the weight and cannot have another role. Name another column.")
    types = {table.require(name, "a column for --type"): kind for name, kind in spec.types.items()}
    trust = tuple(table.find(name) or name for name in spec.trust)
    return spec.model_copy(update={**one, **many, "types": types, "trust": trust})


def infer_columns(
    table: Table, spec: TaskSpec, decimal: str, joined: Mapping[str, Column], notes: list[str]
) -> list[Column]:
    names = table.cells.columns.difference([*spec.target, *spec.drop, spec.weight_column or ""], sort=False)
    columns = type_columns(table, list(names), spec, decimal, joined, notes)
    if all(column.type in ("id", "empty") for column in columns):
        raise InputError(f"{table.path} has no column to predict from. Add some beside the target and the id.")
    return columns


def type_columns(
    table: Table, names: list[str], spec: TaskSpec, decimal: str, joined: Mapping[str, Column], notes: list[str]
) -> list[Column]:
    table, columns, order = as_strings(table), [], table.dialect.date_order
    for name in names:
        cells = table.cells[name]
        column = joined.get(name) or infer_column(name, cells, decimal, order)
        present = cells[~is_missing(cells)]
        if name in spec.types:
            column = column if column.type == spec.types[name] else _as_stated(name, present, spec, decimal, order)
        elif name == spec.time_column:
            if present.str.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d").all():
                column = Column(name, "date", date_format="%Y%m%d")
            column = number_column(name, present, decimal) if column.type == "id" else column
        elif name in (spec.group_column, *spec.series_column):
            column = Column(name, "category")
        elif name == spec.id_column:
            column = Column(name, "id")
        elif name in spec.text_columns:
            column = Column(name, "text")
        if name == spec.time_column and column.type not in ("date", "number"):
            raise InputError(f"The time column {name!r} holds neither dates nor numbers. Write dates as 2024-12-31.")
        if column.type == "id" and name in (spec.group_column, *spec.series_column * (spec.problem == "regression")):
            raise InputError(f"{name!r} decides the split, so it cannot be an id. Leave out its --type.")
        if column.type == "date" and len(date_formats(present, order)) > 1:
            doubt = f"In {name!r}, day and month cannot be told apart"
            if name == spec.time_column:
                raise InputError(f"{doubt}. Pass --date-order dmy or mdy.")
            first, other = ("day", "mdy") if order_of(column.date_format) == "dmy" else ("month", "dmy")
            notes.append(f"{doubt}, so the {first} is read first. If that is wrong, pass --date-order {other}.")
        columns.append(replace(column, truths=truths_in(cells)) if column.type == "category" else column)
    targets = [number_column(name, table.cells[name], decimal) for name in spec.target if spec.problem == "regression"]
    notes += remarks(table, columns + targets, {*spec.types, *spec.series_column, spec.group_column or ""})
    return columns


def _as_stated(name: str, present: "pd.Series[str]", spec: TaskSpec, decimal: str, order: str | None) -> Column:
    column = Column(name, spec.types[name])
    if column.type == "number":
        column = number_column(name, present, decimal)
    elif column.type == "date":
        column = Column(name, "date", date_format=next(iter(date_formats(present, order)), "ISO8601"))
    if len(lost := present[column.convert(present).isna()]) > len(present) / 4:
        raise InputError(f"{name!r} cannot be a {column.type}: it holds {lost.iloc[0][:40]!r}. Change its --type.")
    return column
