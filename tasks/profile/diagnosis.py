"""Says where a script's validation predictions go wrong, in a few lines that a plan can start from."""

import json

import numpy as np
import pandas as pd

from dsagent.runtime.predictions import probabilities_of
from dsagent.tasks.scoring.scorer import Scorer
from dsagent.tasks.task import Task

MOST, PARTS = 5, 4


def diagnose(task: Task, scorer: Scorer, predictions: pd.DataFrame) -> list[str]:
    rows, target = scorer.rows, task.targets[0]
    actual = rows.y[target].reset_index(drop=True)
    if task.is_classification:
        return _of_classes(actual, probabilities_of(predictions, target).reset_index(drop=True))
    predicted = predictions[target].reset_index(drop=True)
    is_relative = task.metric.name in ("rmsle", "smape", "mape") and min(actual.min(), predicted.min()) >= 0
    errors = predicted - actual
    if is_relative:
        errors = pd.Series(np.log1p(predicted.to_numpy()) - np.log1p(actual.to_numpy()))
    groups = {"by the predicted value": quarters(predicted)} | task.modality.diagnose(rows, scorer.fold, errors)
    scale = "log1p(predicted) - log1p(actual)" if is_relative else "predicted - actual"
    lines = [f"The error in {quote(target)} is {scale}. Each figure is its mean / its mean size."]
    for title, group in groups.items():
        figures = (
            f"{name}: {own.mean():+.3g} / {own.abs().mean():.3g}" for name, own in errors.groupby(group, observed=True)
        )
        lines.append(f"{title.capitalize()}: {'; '.join(figures)}.")
    if squares := (errors**2).sum():
        share = (errors**2).nlargest(1 + len(errors) // 100).sum() / squares
        lines.append(f"The worst 1% of rows make {share:.0%} of the squared error.")
    if task.targets[1:]:
        sizes = np.abs(predictions[task.targets].to_numpy() - rows.y.to_numpy()).mean(axis=0)
        each = (f"{quote(name)} {size:.3g}" for name, size in zip(task.targets[:30], sizes, strict=False))
        lines.append(f"Mean absolute error by target: {', '.join(each)}.")
    return lines


def _of_classes(actual: "pd.Series", probabilities: pd.DataFrame) -> list[str]:
    predicted = probabilities.idxmax(axis=1)
    hits = predicted == actual
    recalls = hits.groupby(actual).mean().nsmallest(MOST)
    mistakes = pd.DataFrame({"actual": actual, "predicted": predicted})[~hits].groupby(["actual", "predicted"]).size()
    commonest = mistakes.nlargest(MOST)
    pairs = (f"{quote(was)} for {quote(said)} {n}" for (was, said), n in zip(commonest.index, commonest, strict=True))
    return [
        f"The likeliest class is right on {hits.mean():.1%} of rows, and gets {probabilities.max(axis=1).mean():.1%}.",
        f"Lowest recalls: {', '.join(f'{quote(name)} {recall:.0%}' for name, recall in recalls.items())}.",
        f"Rows of one class taken for another: {', '.join(pairs) or 'none'}.",
    ]


def quarters(values: "pd.Series") -> "pd.Series":
    """Gives each value its quartile, which is named by its range."""
    quarter = (values.rank(method="min") - 1) * PARTS // len(values)
    names = {number: f"{own.min():.3g} to {own.max():.3g}" for number, own in values.groupby(quarter)}
    return pd.Series(pd.Categorical(quarter.map(names), categories=list(dict.fromkeys(names.values()))))


def quote(value: object) -> str:
    return json.dumps(value[:60] if isinstance(value, str) else value, ensure_ascii=False)
