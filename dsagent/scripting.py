"""`dsagent.develop`, `deploy` and `resume`, which the command line calls too."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from pydantic import ValidationError

from dsagent.agents.models.address import variable
from dsagent.agents.settings import Adaptation, Settings
from dsagent.options import DeployOptions, DevelopOptions, File, Names, Seat, Talk
from dsagent.orchestration.runs.observer import Observer
from dsagent.run import Run
from dsagent.runtime.errors import InputError, suggest
from dsagent.streaming import LiveRun
from dsagent.tasks.spec import TaskSpec, parse_spec
from dsagent.views.live import LiveView

if TYPE_CHECKING:
    import pandas as pd

    from dsagent.casting import Guests

_AS_KEYS = {"describe": "description", "text_column": "text_columns"}


def develop(data: "File | pd.DataFrame", **options: Unpack[DevelopOptions]) -> Run:
    """Builds a model for a table or a task folder, by replay and then by the agents' experiments."""
    return start("development", data, options)


def deploy(data: "File | pd.DataFrame", **options: Unpack[DeployOptions]) -> Run:
    """Builds a model in one pass, from the nearest case."""
    return start("deployment", data, options)


def develop_async(data: "File | pd.DataFrame", **options: Unpack[DevelopOptions]) -> LiveRun:
    """Await it for the run, or go through it with `async for` for each message."""
    return LiveRun(lambda view, loop: start("development", data, {"show": False, **options}, view, loop))


def deploy_async(data: "File | pd.DataFrame", **options: Unpack[DeployOptions]) -> LiveRun:
    return LiveRun(lambda view, loop: start("deployment", data, {"show": False, **options}, view, loop))


def resume(
    run: File,
    *,
    data: File | None = None,
    finish: bool = False,
    bank: File | None = None,
    allow: Names = (),
    **options: Unpack[Talk],
) -> Run:
    """Carries on a run that is waiting or was stopped. Agents of your own must be passed again.

    With `finish`, nobody is asked any more, and the run ends with the best that it has. `allow` names the files,
    hosts, models and key variables that a run from elsewhere may use.
    """
    _check_names(options, Talk)
    with _view(options.get("show", True)) as view:
        from dsagent import api
        from dsagent.resuming import Wishes

        where, cases = None if data is None else Path(data), None if bank is None else os.fspath(bank)
        wishes = Wishes(where, options.get("sandbox"), finish, cases, _listed(allow))
        return _concluded(api.resume(Path(run), view, wishes, _guests(options, None)), view)


def start(
    stage: str,
    data: "File | pd.DataFrame",
    options: Mapping[str, Any],
    wrap: Callable[[Observer], Observer] = lambda view: view,
    loop: Any = None,
    started: float | None = None,
) -> Run:
    started = started or time.monotonic()
    _check_names(options, DevelopOptions if stage == "development" else DeployOptions)
    values = {_AS_KEYS.get(key, key): value for key, value in options.items() if value is not None}
    settings = _settings(values)
    with _view(values.get("show", True)) as view, tempfile.TemporaryDirectory() as scratch:
        from dsagent import api

        is_frame = not isinstance(data, str | os.PathLike)
        path = _stored(data, values, Path(scratch))
        spec = parse_spec({key: _as_text(values[key]) for key in TaskSpec.model_fields if key in values}, "Options")
        out = Path(values["out"]) if "out" in values else None
        shared: dict[str, Any] = {
            "out": out,
            "started": started,
            "guests": _guests(values, loop),
            "keep_data": is_frame,
        }
        if stage == "development":
            return _concluded(api.run_development(path, spec, settings, wrap(view), **shared), view)
        adaptation = Adaptation(**{key: values[key] for key in Adaptation.model_fields if key in values})
        return _concluded(api.run_deployment(path, spec, settings, wrap(view), adaptation=adaptation, **shared), view)


def _check_names(options: Mapping[str, Any], known: type) -> None:
    names = known.__annotations__
    if wrong := [name for name in options if name not in names]:
        raise TypeError(f"There is no option {wrong[0]!r}. {suggest(wrong[0], names, most=60)}")


def _settings(values: dict[str, Any]) -> Settings:
    def names(key: str) -> tuple[str, ...]:
        given = values.get(key, ())
        return tuple(name.strip().lower() for name in ([given] if isinstance(given, str) else given))

    seats = {role: asdict(replace(seat, agent=None)) for role, seat in _seats(values).items()}
    from_environment = {key: variable(f"DSAGENT_{key.upper()}") for key in ("model", "embedder")}
    stated = {key: value for key, value in from_environment.items() if value}
    stated |= {
        key: os.fspath(v) if isinstance(v, os.PathLike) else v
        for key, v in values.items()
        if key in Settings.model_fields
    }
    try:
        return Settings.model_validate(stated | {"human": names("human"), "review": names("review"), "seats": seats})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} cannot be {first['input']!r}. {first['msg']}.") from None


def _seats(values: Mapping[str, Any]) -> dict[str, Seat]:
    seats = {
        role.lower(): given
        if isinstance(given, Seat)
        else Seat(model=given)
        if isinstance(given, str)
        else Seat(agent=given)
        for role, given in values.get("seats", {}).items()
    }
    if both := [role for role, seat in seats.items() if seat.agent is not None and seat.model]:
        raise InputError(f"The {both[0]}'s seat has both a model and an agent. Choose one.")
    return seats


def _guests(values: Mapping[str, Any], loop: Any) -> "Guests":
    from dsagent.casting import Guests

    agents = {role: seat.agent for role, seat in _seats(values).items() if seat.agent is not None}
    return Guests(values.get("ask"), agents, values.get("reviewers", {}), loop)


def _stored(data: Any, values: dict[str, Any], folder: Path) -> Path:
    """DataFrames become a task folder."""
    frames = [key for key in ("test", "valid") if not isinstance(values.get(key, ""), str | os.PathLike)]
    if isinstance(data, str | os.PathLike):
        if frames:
            raise InputError(f"`{frames[0]}` is a DataFrame, and the data a path. Give both in the same form.")
        return Path(data)
    from dsagent.frames import categories, write_frame

    write_frame(data, folder / "train.csv")
    for key in frames:
        write_frame(values.pop(key), folder / f"{key}.csv")
    if "valid" in frames:
        (folder / "task.yaml").write_text("valid: valid.csv\n")
    if isinstance(types := values.get("types", {}), Mapping):
        unlisted = {
            name: kind for name, kind in categories(data).items() if name not in _listed(values.get("text_columns", ()))
        }
        values["types"] = unlisted | dict(types)
    values.setdefault("name", "table")
    return folder


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _as_text(value: Any) -> Any:
    """A label or a column's name can be a number in Python, and is text in a file."""
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return str(value) if isinstance(value, int | float | os.PathLike) else value


@contextmanager
def _view(show: "bool | Observer") -> Iterator[Observer]:
    if isinstance(show, Observer):
        yield show
    elif show and _is_notebook():
        from dsagent.views.notebook import NotebookView

        with NotebookView() as notebook:
            yield notebook
    else:
        with LiveView(quiet=not show) as view:
            yield view


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def _concluded(run: Run, view: Observer) -> Run:
    view.conclude(run.result)
    return run
