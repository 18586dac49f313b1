"""A run's predictions, as the tables in its folder."""

import pandas as pd

from dsagent.runtime.answers import Answers
from dsagent.runtime.predictions import probabilities_of
from dsagent.runtime.schema.rows import Rows
from dsagent.tasks.task import Task


def predictions_table(task: Task, rows: Rows, predictions: pd.DataFrame) -> pd.DataFrame:
    return Answers(task.spec, task.targets, task.positives).table(rows.keys, predictions)


def submission_table(task: Task, predictions: pd.DataFrame) -> pd.DataFrame:
    assert task.submission is not None
    answers, table = Answers(task.spec, task.targets, task.positives).values(predictions), task.submission.cells.copy()
    for name, (target, label) in task.submission.sources.items():
        column = answers[target]
        if label is not None:
            column = probabilities_of(predictions, target).reindex(columns=[label], fill_value=0.0)[label]
        table[name] = column.to_numpy()[task.submission.rows]
    return table
