"""The form that starts a run. Its whole state is in its address, so a reload shows the same."""

import shlex
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from dsagent.options import DEVELOP, settings_of
from dsagent.runtime.errors import InputError
from dsagent.runtime.schema.joins import split_join
from dsagent.tasks.databases.copying import as_files
from dsagent.tasks.databases.selection import Selection
from dsagent.tasks.load.inspection import Inspection, inspect_data
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.option import parse
from dsagent.tasks.profile.summarising import summarise
from dsagent.tasks.scoring.splits import make_split
from dsagent.tasks.spec import TaskSpec
from dsagent.tasks.summary import TaskSummary
from dsagent.variables import Variables
from dsagent.web import files
from dsagent.web.commands import beside_its_field, flags
from dsagent.web.routing import FieldError, Routes, Visit, html, said, url_of

OF_THE_FILE = ("table", "encoding", "separator", "sheet", "header_line", "decimal", "date_order")
OF_THE_TASK = ("target", "metric", "group_column", "time_column", "series_column", "horizon", "quantiles", "costs")
OF_THE_RUN = ("description", "model", "iterations", "replays", "max_seconds", "max_cost")
TYPES = ("number", "category", "text", "date", "id")
MOST_DESCRIPTION = 8000

routes = Routes()


@dataclass(frozen=True)
class Reading:
    found: Inspection | None = None
    task: TaskSummary | None = None
    fault: str = ""
    """Says why the file could not be read or, if it could, why it makes no task."""


def _values(visit: Visit) -> dict[str, Any]:
    """Returns the options that the form states. A column that is left out has `drop` in place of its type."""
    values: dict[str, Any] = {name: visit.text(name).strip() for name in (*OF_THE_TASK, *OF_THE_FILE, *OF_THE_RUN)}
    values |= {name: list(filter(None, visit.values.getlist(name))) for name in ("types", "drop", "trust", "review")}
    dropped = [pair.removesuffix("=drop") for pair in values["types"] if pair.endswith("=drop")]
    values["drop"] = list(dict.fromkeys(values["drop"] + dropped))
    values["types"] = [pair for pair in values["types"] if not pair.endswith("=drop")]
    values["test"] = next((_kept(visit, key, "test") for key in _keys(visit, "test")), "")
    values["join"] = [_join(visit, key, field) for key, field in _sides(visit).items()]
    return {name: value for name, value in values.items() if value}


def _keys(visit: Visit, field: str) -> list[str]:
    return list(dict.fromkeys(filter(None, visit.values.getlist(field))))


def _kept(visit: Visit, key: str, field: str) -> str:
    """Returns the path of a dropped file, as a command spells it."""
    files.find(visit.shelf, key, files.KEPT, field)
    return visit.shelf.argument(files.KEPT, key)


def _sides(visit: Visit) -> dict[str, str]:
    """Maps each side table to the field that names its key."""
    return {key: f"by-{key.partition('/')[0]}" for key in _keys(visit, "side")}


def _join(visit: Visit, key: str, field: str) -> str:
    path = Path(stated := _kept(visit, key, "side"))
    if not (columns := visit.text(field).strip()):
        raise FieldError(field, f"Name the column that joins {path.name} to your rows.")
    # What is typed as the key must not be read as more of the path.
    if split_join(join := f"{stated}:{columns}")[0] != path:
        raise FieldError(field, f"{path.name} cannot be joined by that key here. Use the command line.")
    return join


def _reading(path: Path, values: dict[str, Any]) -> Reading:
    if ":" in values.get("metric", ""):
        return Reading(
            _reading(path, values | {"metric": ""}).found, None, "A metric of your own needs the command line."
        )
    stated = ((name, value) for name, value in values.items() if value and name not in (*OF_THE_RUN, "review"))
    return _read(path, tuple((name, tuple(v) if isinstance(v, list) else v) for name, v in stated))


@lru_cache(maxsize=16)
def _read(path: Path, stated: tuple[tuple[str, Any], ...]) -> Reading:
    values, found = dict(stated), None
    # The columns are shown even if the target is a wrong one, so that another can be chosen.
    plain = tuple((name, value) for name, value in stated if name in (*OF_THE_FILE, "types"))
    if stated != plain and not (found := _read(path, plain).found):
        return _read(path, plain)
    try:
        with as_files(path, parse(Selection, values), parse(TaskSpec, values)) as given:
            if not found:
                return Reading(inspect_data(given.data, given.spec))
            if "target" not in values:
                return Reading(found)
            task = load_task(given.data, given.spec)
            return Reading(found, summarise(task, make_split(task, 0), False))
    except InputError as error:
        # A wrong type must not hide the table in which it can be put right.
        untyped = tuple(pair for pair in plain if pair[0] != "types")
        found = found or (_read(path, untyped).found if untyped != plain else None)
        return Reading(found, None, files.without_folders(said(error), path))


def _arguments(visit: Visit) -> list[str]:
    return ["develop", _kept(visit, visit.text("data"), "data"), *flags(_values(visit))]


@routes.view("/new")
def form(visit: Visit) -> str:
    shown = partial(html, "new", form=visit.values, options=DEVELOP, types=TYPES, most_mb=files.MOST_MB)
    shown = partial(shown, usual_model=Variables().dsagent_model, of_the_file=OF_THE_FILE)
    shown = partial(shown, tests=_keys(visit, "test")[:1], sides=_sides(visit))
    if not visit.text("data"):
        return shown(name="", reading=Reading(), command=[])
    try:
        path = files.find(visit.shelf, visit.text("data"), files.KEPT)
    except InputError as error:
        return shown(name="", reading=Reading(fault=str(error)), command=[])
    try:
        reading, command = _reading(path, _values(visit)), ["dsagent", *map(shlex.quote, _arguments(visit))]
    except FieldError as error:
        reading, command = Reading(_reading(path, {}).found, None, str(error)), []
    return shown(name=path.name, reading=reading, command=command)


@routes.action("/new")
def start(visit: Visit) -> dict[str, str]:
    path, values = files.find(visit.shelf, visit.text("data"), files.KEPT), _values(visit)
    beside_its_field(settings_of, values)
    if len(values.get("description", "")) > MOST_DESCRIPTION:
        raise FieldError("description", f"A description takes up to {MOST_DESCRIPTION:,} characters here. Shorten it.")
    if (reading := _reading(path, values)).fault:
        raise InputError(reading.fault)
    if not reading.task:
        raise FieldError("target", "Choose the column to predict.")
    if reading.task.leaks:
        raise InputError("Settle each warning of a leak first: leave the column out, or say that you trust it.")
    name = visit.shelf.start(reading.task.spec.name, _arguments(visit), back=f"/new?{visit.values}")
    return {"go": url_of(name)}
