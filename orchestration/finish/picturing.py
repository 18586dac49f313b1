"""A small sample of a model's predictions beside the truth, in the form that suits the task."""

import pandas as pd

from dsagent.orchestration.runs.picture import Confusion, Line, Picture
from dsagent.runtime.predictions import probabilities_of
from dsagent.runtime.schema.rows import Rows
from dsagent.runtime.schema.timeline import SERIES, STEP, Forecast, as_text
from dsagent.tasks.task import Task

MOST_CLASSES, MOST_POINTS, MOST_LINES = 10, 600, 4


def draw(task: Task, rows: Rows, predictions: pd.DataFrame, where: str) -> Picture:
    target = task.targets[0]
    if task.is_classification:
        predicted = probabilities_of(predictions, target).idxmax(axis=1)
        return Picture(
            target=target, rows=where, confusion=_confusion(rows.y[target], predicted.set_axis(rows.y.index))
        )
    table = pd.DataFrame({"actual": rows.y[target].to_numpy(), "predicted": predictions[target].to_numpy()})
    if task.forecast:
        return Picture(target=target, rows=where, lines=_lines(task, task.forecast, rows, table))
    sample = table.sample(min(len(table), MOST_POINTS), random_state=0)
    return Picture(target=target, rows=where, points=_pairs(sample.actual, sample.predicted))


def _confusion(actual: "pd.Series", predicted: "pd.Series") -> Confusion:
    labels = sorted(pd.concat([actual, predicted]).value_counts().index[:MOST_CLASSES])
    others = f"({pd.concat([actual, predicted]).nunique() - len(labels)} others)"
    actual, predicted = (values.where(values.isin(labels), others) for values in (actual, predicted))
    labels += [others] * bool((actual == others).any() or (predicted == others).any())
    counts = pd.crosstab(actual.to_numpy(), predicted.to_numpy()).reindex(index=labels, columns=labels, fill_value=0)
    return Confusion(labels=labels, counts=counts.to_numpy().tolist())


def _lines(task: Task, forecast: Forecast, rows: Rows, table: pd.DataFrame) -> list[Line]:
    """The largest series. Of several folds, the last horizon."""
    names = [SERIES, STEP, forecast.time_column]
    future = pd.concat([rows.X[names].set_axis(["series", "step", "time"], axis=1), table], axis=1)
    known = task.train.X[names].set_axis(["series", "step", "time"], axis=1).assign(actual=task.train.y.iloc[:, 0])
    lines = []
    for name in future.actual.abs().groupby(future.series).mean().nlargest(MOST_LINES).index:
        own = (
            future[future.series == name]
            .drop_duplicates("step", keep="last")
            .sort_values("step")
            .tail(forecast.horizon)
        )
        past = known[(known.series == name) & (known.step < own.step.min())].sort_values("step")
        past = past.tail(min(500, max(3 * forecast.horizon, 2 * forecast.season, 24)))
        own = own.iloc[:: 1 + len(own) // 500]
        first, *_, last = [*as_text(pd.concat([past.time, own.time]))] * 2
        lines.append(
            Line(
                name=name if forecast.series_columns else "",
                past=_pairs(past.step, past.actual),
                actual=_pairs(own.step, own.actual),
                predicted=_pairs(own.step, own.predicted),
                times=(first, last),
            )
        )
    return lines


def _pairs(first: "pd.Series", second: "pd.Series") -> list[tuple[float, float]]:
    return [(float(a), float(b)) for a, b in zip(first, second, strict=True)]
