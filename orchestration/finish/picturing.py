"""A small sample of a model's predictions beside the truth, in the form that suits the task."""

import pandas as pd

from dsagent.orchestration.runs.picture import Confusion, Line, Picture
from dsagent.runtime.predictions import probabilities_of
from dsagent.runtime.schema.rows import Rows
from dsagent.tasks.task import Task

MOST_CLASSES, MOST_POINTS = 10, 600


def draw(task: Task, rows: Rows, predictions: pd.DataFrame, where: str) -> Picture:
    target = task.targets[0]
    if task.is_classification:
        predicted = probabilities_of(predictions, target).idxmax(axis=1)
        return Picture(
            target=target, rows=where, confusion=_confusion(rows.y[target], predicted.set_axis(rows.y.index))
        )
    table = pd.DataFrame({"actual": rows.y[target].to_numpy(), "predicted": predictions[target].to_numpy()})
    if lines := task.modality.lines(task.train, rows, table):
        return Picture(target=target, rows=where, lines=[Line(**line) for line in lines])
    sample = table.sample(min(len(table), MOST_POINTS), random_state=0)
    return Picture(target=target, rows=where, points=sample.to_numpy().tolist())


def _confusion(actual: "pd.Series", predicted: "pd.Series") -> Confusion:
    labels = sorted(pd.concat([actual, predicted]).value_counts().index[:MOST_CLASSES])
    others = f"({pd.concat([actual, predicted]).nunique() - len(labels)} others)"
    actual, predicted = (values.where(values.isin(labels), others) for values in (actual, predicted))
    labels += [others] * bool((actual == others).any() or (predicted == others).any())
    counts = pd.crosstab(actual.to_numpy(), predicted.to_numpy()).reindex(index=labels, columns=labels, fill_value=0)
    return Confusion(labels=labels, counts=counts.to_numpy().tolist())
