"""Turns a file of rows into a file of predictions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from .errors import InputError
from .formats.writing import check_format, write_tables
from .overwriting import check_replaceable, leave_receipt
from .predictor import Predictor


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
    explain: bool = False
    history: Path | None = None
    """Newer actual values, from which a forecast starts."""


@dataclass
class Report:
    rows: int = 0
    notes: list[str] = field(default_factory=list)


def fulfil(predictor: Predictor, order: Order, progress: Callable[[int], None] = lambda rows: None) -> Report:
    check_format(order.out)
    if order.out.exists() and any(
        path and path.exists() and order.out.samefile(path) for path in (order.rows, order.history, *order.joins)
    ):
        raise InputError(f"{order.out} is one of the files to read. Write the predictions to another.")
    if not order.force:
        check_replaceable(order.out, predictor.model.intake)
    report = Report()

    def tables() -> Iterator[pd.DataFrame]:
        for table in predictor.tables(
            order.rows,
            report.notes,
            horizon=order.horizon,
            threshold=order.threshold,
            joins=order.joins,
            history=order.history,
            explain=order.explain,
        ):
            yield table
            report.rows += len(table)
            progress(report.rows)

    write_tables(order.out, tables(), order.exact_values, report.notes)
    leave_receipt(order.out)
    return report
