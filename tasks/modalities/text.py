"""Handles tables in which free text is the main thing."""

from dsagent.runtime.schema.inference import word_counts
from dsagent.runtime.schema.rows import Rows
from dsagent.tasks.modalities.table import Tabular
from dsagent.tasks.task import Task

ENCODER_SECONDS_A_CHARACTER, ENCODED_CHARACTERS, MOST_ENCODING = 6e-5, 1200, 0.65
"""A small encoder's pace without bfloat16 instructions, how much of a text it reads, and its largest share of a run."""
SECONDS_A_PAIR = 1.3e-7


class Text(Tabular):
    def traits(self, task: Task, rows: Rows) -> dict[str, bool]:
        words = [word_counts(rows.X[name].dropna().head(500)).mean() for name in task.texts]
        return {"pairs": len(words) > 1, "long_texts": max(words) > 100, "other_columns": rows.X.shape[1] > len(words)}

    def scripts_seconds(self, task: Task, seconds: float, rows: int) -> tuple[float, float]:
        """The leading cases encode the texts once, and then compare every pair of rows in each fold."""
        characters = sum(task.train.X[name].str.len().clip(upper=ENCODED_CHARACTERS).sum() for name in task.texts)
        encoding = float(characters) * (1 + len(task.test or ()) / len(task.train)) * ENCODER_SECONDS_A_CHARACTER
        return seconds - min(encoding, MOST_ENCODING * seconds), rows**2 * SECONDS_A_PAIR
