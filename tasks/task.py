"""A task, once its files have been read."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from dsagent.runtime.schema.column import Column
from dsagent.runtime.schema.joins import Join
from dsagent.runtime.schema.rows import Rows
from dsagent.runtime.schema.timeline import Forecast
from dsagent.runtime.schema.widening import Layout
from dsagent.runtime.submission import Submission
from dsagent.tasks.scoring.metrics import Metric
from dsagent.tasks.spec import TaskSpec
from dsagent.tasks.summary import Leak


@dataclass(frozen=True)
class Task:
    spec: TaskSpec
    """Complete: what the user left out has been inferred."""
    metric: Metric
    columns: list[Column]
    """The columns of the training file and its joins, but for targets, weights and those that were dropped."""
    train: Rows
    test: Rows | None
    digest: str
    """SHA-256 of the training file."""
    other_digests: dict[str, str]
    """The same for the validation and test files and the side tables, by path."""
    inferred: list[str]
    """The keys of `spec` that the user did not give."""
    notes: list[str]
    validation_rows: int = 0
    """So many rows at the end of `train` come from the user's own validation file."""
    channels: dict[str, list[str]] = field(default_factory=dict)
    """For sequences, each channel's columns in order."""
    forecast: Forecast | None = None
    joins: list[Join] = field(default_factory=list)
    submission: Submission | None = None
    layout: Layout | None = None
    """For sequences that came with a row a step."""
    in_file_order: bool = False
    """The rows are split as if their place in the file were their time."""
    entities: list[str] = field(default_factory=list)
    """The columns that name a customer, a patient or the like with several rows."""
    leaks: list[Leak] = field(default_factory=list)
    """What the split should respect, and cannot."""
    trusted: list[str] = field(default_factory=list)
    """What the split would respect, if the user had not named it with `--trust`."""
    chose: NDArray[np.uint64] | None = None
    """In a refit, the fingerprints of the rows that chose the scripts. None of them may be sealed."""

    @property
    def is_ordered(self) -> bool:
        return self.in_file_order or bool(self.spec.time_column)

    @property
    def steps(self) -> set[str]:
        """The columns that are steps of a sequence."""
        return {name for names in self.channels.values() for name in names}

    @property
    def joined(self) -> set[str]:
        """The columns that come from side tables."""
        return {column.name for join in self.joins for column in join.columns}

    @property
    def kind(self) -> str:
        return f"{self.spec.modality}_{self.spec.problem}"

    @property
    def is_classification(self) -> bool:
        return self.spec.problem == "classification"

    @property
    def targets(self) -> list[str]:
        """The user's columns, or else the tags that one of them lists."""
        return list(self.train.y.columns)

    @property
    def positives(self) -> dict[str, str]:
        return dict(self.metric.positives or {})
