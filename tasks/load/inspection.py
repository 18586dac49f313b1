"""Reports how a file is read, with or without a target."""

from dataclasses import dataclass, field
from pathlib import Path

from dsagent.runtime.formats.dialect import Dialect
from dsagent.runtime.formats.reading import read_table
from dsagent.runtime.schema.conversion import read_features
from dsagent.runtime.schema.inference import decimal_mark
from dsagent.tasks.load.columns import type_columns
from dsagent.tasks.load.folder import locate
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.spec import TaskSpec


@dataclass
class Inspection:
    rows: int
    columns: dict[str, str]
    """The type of each column."""
    medians: dict[str, float] = field(default_factory=dict)
    missing: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[str]] = field(default_factory=dict)
    """The first few different values, as they were understood."""
    notes: list[str] = field(default_factory=list)
    target: list[str] = field(default_factory=list)
    kind: str | None = None
    metric: str | None = None
    classes: dict[str, int] | None = None
    """The classes of the first target, with the number of rows of each."""


def inspect_data(data: Path, given: TaskSpec) -> Inspection:
    path, spec = locate(data, given)
    task = load_task(data, given) if spec.target else None
    table = read_table(path, Dialect.of(spec))
    types = {there: kind for name, kind in spec.types.items() if (there := table.find(name))}
    notes, own = list(table.notes), {column.name: column for column in task.columns} if task else {}
    columns = type_columns(table, list(table.cells.columns), TaskSpec(types=types), decimal_mark(table), own, notes)
    values = read_features(table, columns, notes)
    found = Inspection(len(table.cells), {column.name: column.type for column in columns})
    for column in columns:
        cells = values[column.name] if column.name in values else column.convert(table.text(column.name).astype(object))
        found.missing[column.name] = int(cells.isna().sum())
        shown = cells.dropna().head(1000).drop_duplicates().head(3)
        texts = shown.map("{:.12g}".format) if column.type == "number" else shown.astype(str)
        found.examples[column.name] = [text[:40] for text in texts]
        if column.type == "number" and cells.notna().any():
            found.medians[column.name] = float(cells.median())
    found.notes = task.notes if task else notes
    if task:
        found.target, found.kind, found.metric = list(task.spec.target), task.kind, task.metric.name
        if task.is_classification:
            found.classes = {str(label): count for label, count in task.train.y.iloc[:, 0].value_counts().items()}
    return found
