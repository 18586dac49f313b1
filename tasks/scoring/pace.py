"""Fits the folds to a time budget, before anything has run."""

from dataclasses import replace

import numpy as np

from dsagent.runtime.schema.rows import Positions
from dsagent.tasks.scoring.splits import Split
from dsagent.tasks.task import Task

SECONDS_A_FOLD, SECONDS_A_CELL, SECONDS_A_CHARACTER = 0.5, 6e-6, 1.5e-6
"""Roughly what a shipped case takes on two cores. The Executor keeps to the budget whatever these say."""
SCRIPTS = 4
FEWEST_ROWS = 500


def fit_to(split: Split, task: Task, seconds: float) -> Split:
    """Keeps as many of the last folds as leave time for a few scripts, and thins the rows if one fold is too much."""
    X = split.development.X
    characters = sum(X[name].str.len().sum() for name in task.texts)
    outputs = split.development.y.nunique().sum() / 2 if task.is_classification else len(task.targets)
    fold = (X.size * SECONDS_A_CELL + characters * SECONDS_A_CHARACTER) * outputs**0.5
    affordable = seconds / SCRIPTS / (SECONDS_A_FOLD + fold)
    left, extra = task.modality.scripts_seconds(task, seconds, len(split.folds[-1][0]))
    count = min(int(affordable) - 1, int(left / SCRIPTS / (SECONDS_A_FOLD + fold + extra)))
    folds = split.folds[-max(1, count) :]
    train, valid = folds[-1]
    size = max(FEWEST_ROWS, int(len(train) * 2 * affordable))
    if size < len(train):
        task.notes.append(
            f"To fit --max-seconds, scripts are compared after learning from {size} of {len(train)} rows."
        )
        folds = [(thinned(task, split, train, size), valid)]
    elif len(folds) < len(split.folds):
        task.notes.append(f"To fit --max-seconds, {len(folds)} of the {len(split.folds)} folds are used.")
    return replace(split, folds=folds)


def thinned(task: Task, split: Split, train: Positions, size: int) -> Positions:
    """Keeps so many of a fold's training rows: the latest, or else a random sample."""
    if time := task.spec.time_column:
        order = np.argsort(split.development.X[time].to_numpy()[train], kind="stable")
    else:
        order = np.arange(len(train)) if task.in_file_order else np.random.default_rng(0).permutation(len(train))
    return np.sort(train[order[-size:]])
