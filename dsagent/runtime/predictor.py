"""Predicts with a model that stays loaded between calls. The caller decides where its scripts run."""

import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd
from numpy.typing import NDArray

from .answers import Answers
from .drift import Drift
from .errors import DsagentError, InputError, Note
from .formats.reading import Table
from .hooks import reads_events
from .outlook import outlook
from .predictions import BadPredictions, mean_of
from .ranges import last_step
from .reasons import Reasons
from .refreshing import Refresher
from .saved import Member, SavedModel
from .schema.events import for_script
from .schema.intake import Intake
from .schema.labels import native_labels
from .schema.rows import Rows
from .schema.shortcut import FEW_ROWS


class Worker(Protocol):
    """Keeps model files loaded. It gets one call at a time."""

    def predict(self, member: Member, model: Path, X: pd.DataFrame) -> tuple[NDArray[Any], list[str]]:
        """Runs the `predict` in one of a member's model files, and gives the values with their columns' names."""

    def fit(self, member: Member, X: pd.DataFrame, y: pd.DataFrame, task: dict[str, Any]) -> bytes:
        """Fits a member's script to a newer history, with its last model at hand, and gives the new model file."""

    def close(self) -> None:
        """Another thread may call this, to end a call that is running."""


class Predictor:
    """Several threads may share one. They read their rows side by side, and take turns at the model.

    It is closed when it is collected or the program exits, if not before.
    """

    def __init__(self, model: SavedModel, worker: Worker) -> None:
        self.model, self._worker = model, worker
        self._turn = threading.Lock()
        self._refresher = Refresher(model)
        self._readers = {member.attempt for member in model.members if reads_events(member.code)}
        self._closing = weakref.finalize(self, _close, worker, os.getpid())

    def estimates(self, X: pd.DataFrame, intake: Intake | None = None, unrounded: bool = False) -> pd.DataFrame:
        """Returns the ensemble's value and any quantiles for each target, or its probability for each class.

        `intake` is what read the rows, if that was not the model's own.
        """
        intake, tables = intake or self.model.intake, {}
        ways = {member.attempt in self._readers for member in self.model.members}
        given = {way: for_script(intake.visible(X), intake.joins.values(), way) for way in ways}
        with self._turn:
            if not self._closing.alive:
                raise DsagentError("The predictor has been closed.")
            model = self._refresher.model_for(intake, self._worker.fit)
            for member in model.members:
                X = given[member.attempt in self._readers]
                try:
                    parts = [
                        member.output.decode(*self._worker.predict(member, path, X), len(X)) for path in member.models
                    ]
                except BadPredictions as error:
                    raise DsagentError(f"Script {member.attempt} cannot predict these rows: {error}") from None
                tables[member.attempt] = member.output.completed(
                    mean_of(parts), member.spreads, X, last_step(intake.latest)
                )
        weights = {member.attempt: member.weight for member in self.model.members}
        return model.members[0].output.blend(tables, weights, {} if unrounded else model.levels, model.calibration)

    def predict(self, rows: Rows, threshold: float | None = None, intake: Intake | None = None) -> pd.DataFrame:
        """Returns the columns of predictions.csv, for rows that the model's intake has read."""
        output, spec = self.model.members[0].output, self.model.intake.spec
        if threshold is not None and not output.positives:
            raise InputError("--threshold needs a target with two classes. Leave it out.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"--threshold cannot be {threshold:g}. Give a probability from 0 to 1.")
        threshold = self.model.calibration.threshold if threshold is None else threshold
        estimates = self.estimates(rows.X, intake)
        table = Answers(spec, output.targets, output.positives, threshold).table(rows.keys, estimates)
        # Labels that are all whole numbers are numbers in Parquet and in a sheet too. Ids stay text.
        for target, classes in output.classes.items():
            if target in spec.target and not spec.label_separator and native_labels(classes) != classes:
                table[target] = table[target].map(dict(zip(classes, native_labels(classes), strict=True)))
        key = rows.keys.columns[0]
        if key not in (spec.id_column, spec.time_column, *spec.series_column) and key in ("row", "row_number"):
            table.isetitem(0, rows.keys[key].to_numpy(int))
        return table

    def tables(
        self,
        file: Path | Table | None,
        notes: list[str],
        *,
        horizon: int | None = None,
        threshold: float | None = None,
        joins: Sequence[Path] = (),
        history: Path | None = None,
        explain: bool = False,
    ) -> Iterator[pd.DataFrame]:
        """Predicts a file a batch at a time, or with no file a forecast's coming steps. The notes come at the end.

        A forecast comes as one table, whose index has each row's place in the file, or -1 if it is not from there.
        """
        if file and horizon is not None:
            raise InputError("Both a file of rows and --horizon are given. Choose one.")
        if joins and not (file or history):
            raise InputError("--join needs a file of rows. Give one.")
        intake, said = self.model.intake, list(self.model.notes)
        intake, places = intake.rejoined(intake.newer_side_tables(joins), said), None
        if intake.forecast or history or file is None:
            intake, rows, places = outlook(self.model, intake, file, history, horizon, said)
            batches = iter([rows])
        else:
            batches = _read_ahead(intake.batches(file, said))
        drift = Drift(self.model.reference, intake)
        # Rounding would hide every effect that is smaller than one level.
        unrounded = partial(self.estimates, intake=intake, unrounded=True)
        reasons = Reasons(self.model, intake, unrounded, said) if explain else None
        for rows in batches:
            drift.add(rows.X)
            table = self.predict(rows, threshold, intake)
            table = pd.concat([table, reasons.table(rows.X)], axis=1) if reasons else table
            yield table if places is None else table.set_axis(pd.Index(places))
        notes += _once_each(said) + drift.notes(said)

    def close(self) -> None:
        self._closing()
        self._refresher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _close(worker: Worker, owner: int) -> None:
    """A forked copy of the program leaves the worker to the program that opened it."""
    if os.getpid() == owner:
        worker.close()


def _read_ahead(batches: Iterator[Rows]) -> Iterator[Rows]:
    """Reads the next batch while the model is busy with this one."""
    rows = next(batches, None)
    if rows is not None and len(rows) <= FEW_ROWS:
        # Starting a thread would take longer than reading so few.
        yield rows
        rows = next(batches, None)
    with ThreadPoolExecutor(1) as reader:
        while rows is not None:
            coming = reader.submit(next, batches, None)
            yield rows
            rows = coming.result()


def _once_each(notes: list[str]) -> list[str]:
    """Keeps the first note on each subject, since every batch can give one with its own counts and example."""
    alike: dict[object, list[str]] = {}
    for note in notes:
        alike.setdefault(note.subject if isinstance(note, Note) else note, []).append(note)
    return [first + " Later rows have more of the same." * bool(others) for first, *others in alike.values()]
