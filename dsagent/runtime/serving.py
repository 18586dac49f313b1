"""Turns a file of rows into a file of predictions. The caller decides where the scripts run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from .answers import Answers
from .errors import DsagentError, InputError, Note
from .formats.writing import check_format, write_tables
from .overwriting import check_replaceable, leave_receipt
from .predictions import BadPredictions, average, mean_of
from .saved import Member, SavedModel
from .schema.labels import native_labels
from .schema.rows import Rows

Call = Callable[[Member, Path, pd.DataFrame], tuple[NDArray[Any], list[str]]]
"""Runs the `predict` in one of a member's model files, and gives the values with their columns' names."""


@dataclass(frozen=True)
class Order:
    """What is to be predicted, and how it is to be written."""

    rows: Path | None
    """This is None to forecast the coming steps."""
    out: Path
    horizon: int | None = None
    threshold: float | None = None
    joins: Sequence[Path] = ()
    exact_values: bool = False
    force: bool = False
    """Whether `out` may be replaced even if it does not hold earlier predictions."""


@dataclass
class Report:
    rows: int = 0
    notes: list[str] = field(default_factory=list)


def serve(model: SavedModel, order: Order, call: Call, progress: Callable[[int], None] = lambda rows: None) -> Report:
    """Everything that can be checked is checked before `call` is first used."""
    _check(model, order)
    report, intake, coding = Report(notes=list(model.notes)), model.intake, model.members[0].coding
    answers = Answers(intake.spec, coding.targets, coding.positives, order.threshold)
    if order.rows is None:
        batches = iter([intake.coming(order.horizon, report.notes)])
    else:
        intake = intake.rejoined(intake.newer_side_tables(order.joins), report.notes)
        batches = intake.batches(order.rows, report.notes)

    def tables() -> Iterator[pd.DataFrame]:
        for rows in batches:
            table = answers.table(rows.keys, _predict(model, rows, call))
            yield _typed(table, model, rows)
            report.rows += len(rows)
            progress(report.rows)

    write_tables(order.out, tables(), order.exact_values, report.notes)
    leave_receipt(order.out)
    return Report(report.rows, _once_each(report.notes))


def _check(model: SavedModel, order: Order) -> None:
    check_format(order.out)
    if order.rows and order.horizon is not None:
        raise InputError("Both a file of rows and --horizon are given. Choose one.")
    if order.joins and not order.rows:
        raise InputError("--join needs a file of rows. Give one.")
    if order.out.exists() and any(
        path and path.exists() and order.out.samefile(path) for path in (order.rows, *order.joins)
    ):
        raise InputError(f"{order.out} is one of the files to read. Write the predictions to another.")
    if not order.force:
        check_replaceable(order.out, model.intake)
    if order.threshold is not None and not model.members[0].coding.positives:
        raise InputError("--threshold needs a target with two classes. Leave it out.")
    if order.threshold is not None and not 0 <= order.threshold <= 1:
        raise InputError(f"--threshold cannot be {order.threshold:g}. Give a probability from 0 to 1.")


def _predict(model: SavedModel, rows: Rows, call: Call) -> pd.DataFrame:
    X, tables = model.intake.visible(rows.X), {}
    for member in model.members:
        try:
            parts = [member.coding.decode(*call(member, path, X), len(X)) for path in member.models]
        except BadPredictions as error:
            raise DsagentError(f"Script {member.attempt} cannot predict these rows: {error}") from None
        tables[member.attempt] = mean_of(parts)
    return average(tables, {member.attempt: member.weight for member in model.members})


def _typed(table: pd.DataFrame, model: SavedModel, rows: Rows) -> pd.DataFrame:
    """Labels that are all whole numbers are numbers in Parquet and in a sheet too. Ids stay text."""
    for target, classes in model.members[0].coding.classes.items():
        if target in model.intake.spec.target and not model.intake.spec.label_separator:
            table[target] = table[target].map(dict(zip(classes, native_labels(classes), strict=True)))
    spec, key = model.intake.spec, rows.keys.columns[0]
    if key not in (spec.id_column, spec.time_column, *spec.series_column) and key in ("row", "row_number"):
        table.isetitem(0, rows.keys[key].to_numpy(int))
    return table


def _once_each(notes: list[str]) -> list[str]:
    """Keeps the first note on each subject, since every batch can give one with its own counts and example."""
    alike: dict[object, list[str]] = {}
    for note in notes:
        alike.setdefault(note.subject if isinstance(note, Note) else note, []).append(note)
    return [first + " Later rows have more of the same." * bool(others) for first, *others in alike.values()]
