"""Picks the images on which the model is furthest from the truth, for the report."""

import io
from base64 import b64encode

import numpy as np
import pandas as pd
from PIL import Image

from dsagent.orchestration.runs.picture import Mistake
from dsagent.runtime.errors import figure
from dsagent.runtime.predictions import probabilities_of
from dsagent.runtime.schema.rows import Rows
from dsagent.tasks.scoring.thresholds import decided, positive_of
from dsagent.tasks.task import Task

MOST_MISTAKES, THUMBNAIL = 12, (160, 160)


def worst_mistakes(task: Task, rows: Rows, predictions: pd.DataFrame, threshold: float | None = None) -> list[Mistake]:
    """It goes by the first target and the first image column. Among classes, the worst is the most confident."""
    if not task.images:
        return []
    target, images = task.targets[0], rows.X[task.images[0]]
    actual = rows.y[target].to_numpy()
    if task.is_classification:
        chances = probabilities_of(predictions, target)
        picked = decided(chances, positive_of(task), threshold).to_numpy().argmax(axis=1)
        sureness, classes = chances.to_numpy()[np.arange(len(picked)), picked], chances.columns.to_numpy()[picked]
        errors = sureness * (classes != actual)
        said = [f"{label} ({chance:.0%})" for label, chance in zip(classes, sureness, strict=True)]
    else:
        errors = np.abs(predictions[target].to_numpy() - actual)
        actual, said = np.array([figure(value) for value in actual]), [figure(value) for value in predictions[target]]
    errors, names = errors * images.notna().to_numpy(), rows.ids
    return [
        Mistake(row=names.iloc[at], jpeg=_thumbnail(images.iloc[at]), actual=str(actual[at]), predicted=said[at])
        for at in np.argsort(-errors, kind="stable")[:MOST_MISTAKES]
        if errors[at] > 0
    ]


def _thumbnail(content: bytes) -> str:
    image, file = Image.open(io.BytesIO(content)), io.BytesIO()
    image.thumbnail(THUMBNAIL)
    image.save(file, "JPEG", quality=88)
    return b64encode(file.getvalue()).decode()
