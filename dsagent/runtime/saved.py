"""Loads the model of a run or an export, from the folder that has `model/model.json`."""

import hashlib
import json
import pickletools
import re
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import pandas as pd

from .calibration import Calibration
from .errors import InputError, one_line
from .formats.files import leads_out
from .levels import Levels
from .outputs import Output, output_of
from .ranges import Spread, Spreads
from .reference import REFERENCE, Reference
from .schema.actuals import as_rows
from .schema.column import Column
from .schema.events import Events, Plan
from .schema.intake import Intake
from .schema.joins import Join, split_join
from .schema.rows import ColumnRoles, Rows
from .schema.timeline import Forecast, upgrade_calendar
from .schema.widening import Layout

MODEL_FORMAT = 3
DESCRIPTION, LATEST = "model/model.json", "model/latest.parquet"
PAST = "model/past.parquet"
"""It has the training rows of a forecast. A model from before format 3 lacks it, and an export may do without."""
FIRST_READING: dict[str, Any] = {
    "percent": None,
    "fractions": 0,
    "open_ended": False,
    "zone": None,
    "last_year": 2068,
    "keeps_point": True,
}
"""The fields of a Column that read cells as the models and runs of format 1 were trained to."""


@dataclass(frozen=True)
class Member:
    """One script of an ensemble."""

    attempt: int
    weight: float
    script: Path
    models: list[Path]
    """There is one file, or one for each fold if the refit failed. They are pickles, so loading one runs code."""
    digests: list[str]
    task: dict[str, Any]
    output: Output
    spreads: Spreads
    """These give the script its quantiles, if it predicts none itself."""

    @property
    def code(self) -> str:
        return self.script.read_text(encoding="utf-8")


@dataclass(frozen=True)
class SavedModel:
    folder: Path
    description: dict[str, Any]
    members: list[Member]
    intake: Intake
    levels: Levels
    calibration: Calibration
    notes: list[str] = field(default_factory=list)
    reference: Reference | None = None
    """An unfinished run has none, nor has a model of an earlier release."""
    recall: Callable[[], Rows | None] | None = None
    """Looks elsewhere for the training rows of a forecast that has not stored them."""

    def past(self) -> Rows | None:
        """Returns the training rows of a forecast, if they can be had."""
        if not (self.folder / PAST).exists():
            return self.recall() if self.recall else None
        try:
            return as_rows(pd.read_parquet(inside(self.folder, PAST)), self.intake.spec.target)
        except (OSError, ValueError, LookupError) as error:
            raise InputError(f"{self.folder / PAST} is damaged ({one_line(error, 160)}). Restore it.") from None


def load_model(folder: Path) -> SavedModel:
    """Loading runs no pickle, and reads nothing outside the folder."""
    try:
        description = json.loads(inside(folder, DESCRIPTION).read_bytes())
        if description["format"] > MODEL_FORMAT:
            raise InputError(f"{folder} was written by a newer dsagent. Upgrade to read it.")
        description = upgrade(description, folder)
        # These go into an export's requirements.txt, where pip would obey anything but a version.
        for version in (*description["libraries"].values(), description["python"] or ""):
            if not re.fullmatch(r"[\w.+!-]*", version):
                raise ValueError(f"{version!r} is not a version")
        members = [_member(folder, member, description) for member in description["members"]]
        if not members:
            raise ValueError("it names no script")
        levels = {target: sorted(map(float, own)) for target, own in description["levels"].items()}
        if not set(levels) <= set(description["spec"]["target"]):
            raise ValueError("it rounds a column that is no target")
        calibration, intake = Calibration.restored(description["calibration"]), _intake(folder, description)
        reference = _reference(folder, intake)
        return SavedModel(folder, description, members, intake, levels, calibration, reference=reference)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"The model in {folder} is damaged ({one_line(error, 160)}). Restore it.") from None


def upgrade(description: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Brings a description to the current format.

    Format 2 names each script, and has a digest of each model file. Format 3 has the levels to round to, the
    calibration, and what quantiles need.
    """
    if description["format"] == 1:
        description = {"layout": None, "python": None} | description | {"format": 2}
        for member in description["members"]:
            member.setdefault("script", f"attempts/{member['attempt']}/solution.py")
            member.setdefault("pretrained", [])
            member["digests"] = [_digest_if_whole(inside(folder, name)) for name in member["models"]]
        for given, join in zip(description["spec"]["join"], description["joins"], strict=True):
            summary = pd.read_parquet(inside(folder, join["table"])) if join["unmatched"] else pd.DataFrame()
            join["sources"] = _sources_of(summary, f"{split_join(given)[0].stem}_")
        times = filter(None, [(description["layout"] or {}).get("time")])
        in_joins = [column for join in description["joins"] for column in join["keys"] + join["sources"]]
        for column in (*description["columns"], *times, *in_joins):
            column.update(FIRST_READING, categories=column.pop("truths", ()))
        if forecast := description["forecast"]:
            latest = pd.read_parquet(inside(folder, LATEST))[forecast["time_column"]]
            forecast["calendar"] = upgrade_calendar(forecast["calendar"], latest)
    if description["format"] == 2:
        description = description | {"format": 3, "levels": {}}
        description["calibration"], description["spec"]["quantiles"] = asdict(Calibration()), []
        for member in description["members"]:
            member.update(non_negative=[], spreads={})
    return description


def _sources_of(summary: pd.DataFrame, stem: str) -> list[dict[str, Any]]:
    """Format 1 did not store the columns of a side table, but the names in its summary show their types."""
    sources = []
    for summed in summary.columns:
        name, _, way = summed.removeprefix(stem).rpartition("_")
        if way == "distinct" or (way == "max" and f"{stem}{name}_mean" in summary):
            sources.append({"name": name, "type": "category" if way == "distinct" else "number"})
        elif way == "max":
            # If the first table left the order of day and month open, the same guess is made again.
            is_open = not (summary[summed].str[8:10] > "12").any()
            sources.append({"name": name, "type": "date", "date_format": "%m/%d/%Y" if is_open else "ISO8601"})
    return sources


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def inside(folder: Path, name: str) -> Path:
    """A model may come from someone else, and must not name the user's other files."""
    path = (folder / name).resolve()
    if leads_out(path, folder):
        raise InputError(f"{folder / name} leads out of the folder {folder}. Put a copy of the file in the folder.")
    if not path.is_file():
        raise ValueError(f"{name} is missing")
    return path


def _digest_if_whole(pickle: Path) -> str:
    """Going through a pickle's instructions runs none of them, and shows whether the file was cut or garbled."""
    try:
        with pickle.open("rb") as file:
            deque(pickletools.genops(file), maxlen=0)
    except (ValueError, MemoryError):
        raise ValueError(f"{pickle.name} is not a whole model file") from None
    return digest(pickle)


def _member(folder: Path, member: dict[str, Any], description: dict[str, Any]) -> Member:
    classes, task = member["classes"], member["task"]
    spec, spreads = description["spec"], {name: Spread.restored(own) for name, own in member["spreads"].items()}
    targets, quantiles = list(classes or spec["target"]), [float(level) for level in spec["quantiles"]]
    if quantiles and any(len(spreads[target].errors) != len(quantiles) for target in targets):
        raise ValueError("its ranges are not for its quantiles")
    metric = spec["metric"].rpartition(":")[2]
    output = output_of(targets, classes, description["positives"], metric, quantiles, member["non_negative"])
    script, models = inside(folder, member["script"]), [inside(folder, name) for name in member["models"]]
    for path, saved in zip(models, member["digests"], strict=True):
        if digest(path) != saved:
            raise ValueError(f"{path.name} has changed since it was saved")
    return Member(int(member["attempt"]), member["weight"], script, models, member["digests"], task, output, spreads)


def _intake(folder: Path, description: dict[str, Any]) -> Intake:
    spec, forecast, latest = description["spec"], None, None
    columns = [Column(**column) for column in description["columns"]]
    joins = {given: _join(folder, given, join) for given, join in zip(spec["join"], description["joins"], strict=True)}
    if stored := description["forecast"]:
        forecast = Forecast.restored(stored, columns)
        latest = pd.read_parquet(inside(folder, LATEST)).replace({None: np.nan})
    if layout := description["layout"]:
        layout = Layout(**layout | {"time": layout["time"] and Column(**layout["time"])})
    return Intake(cast(ColumnRoles, SimpleNamespace(**_tuples(spec))), columns, joins, layout, forecast, latest)


def _reference(folder: Path, intake: Intake) -> Reference | None:
    if not (folder / REFERENCE).exists():
        return None
    return Reference.restored(json.loads(inside(folder, REFERENCE).read_bytes()), intake)


def _join(folder: Path, given: str, stored: dict[str, Any]) -> Join:
    name, cells = split_join(given)[0].name, pd.read_parquet(inside(folder, stored["table"]))
    keys, sources = ([Column(**column) for column in stored[part]] for part in ("keys", "sources"))
    if plan := stored.get("events"):
        # Parquet does not keep a category that is all blank as one.
        cells = cells.astype({column.name: "category" for column in sources if column.type != "number"})
        return Events.of(name, keys, cells, sources, Plan.restored(plan))
    unmatched, on_events, prefix = stored["unmatched"], stored.get("on_events", False), stored.get("prefix", "")
    return Join(
        name, keys, cells, [], unmatched, bool(unmatched), [], sources=sources, on_events=on_events, prefix=prefix
    )


def _tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}
