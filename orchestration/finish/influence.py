"""Which columns a model leans on: how far its predictions move when each is shuffled. It needs no labels."""

import time

import numpy as np
import pandas as pd

from dsagent.orchestration.evaluation.products import ScriptFailed
from dsagent.orchestration.finish.final_model import FinalModel
from dsagent.tasks.task import Task

FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 20, 300, 2_000_000


def influence(task: Task, model: FinalModel, seconds: float) -> list[tuple[str, float]] | None:
    """Of the script that weighs most. None if it would take much over `seconds`, or the script objects."""
    groups, as_a_whole = task.modality.shuffled_together(task.train.X), not task.modality.has_independent_rows
    attempt, predict = model.probe()
    if not groups:
        return []
    pool = (task.test.X if task.test else task.train.X.iloc[:0]) if as_a_whole else task.train.X
    # A lone text keeps its vector when it moves to another row, and a pair does not.
    is_pair = len(task.texts) > 1
    ms = (attempt.predict_ms or 0) - attempt.embed_ms * (not is_pair)
    affordable = min(1e6 * seconds / (ms + 1), MOST_CELLS / pool.shape[1]) / (len(groups) + 1)
    count = len(pool) if as_a_whole else int(min(affordable, MOST_ROWS, len(pool)))
    if seconds < 1 or not 0 < count <= affordable or count < min(FEWEST_ROWS, len(pool)):
        return None
    X = pool if as_a_whole else pool.sample(count, random_state=0).reset_index(drop=True)
    order = np.random.default_rng(0).permutation(count)
    tables = [X, *(X.assign(**{name: X[name].to_numpy()[order] for name in names}) for names in groups.values())]
    # A forecast cannot be asked for the same row twice at once.
    jobs, deadline = tables if as_a_whole else [pd.concat(tables, ignore_index=True)], time.monotonic() + 3 * seconds
    try:
        values = np.vstack([predict(job, max(0, deadline - time.monotonic())).to_numpy() for job in jobs])
    except ScriptFailed:
        return None
    if not task.is_classification:
        values = values / (task.train.y.std().to_numpy() + 1e-12)
    plain, *shuffled = np.split(values, len(tables))
    moved = pd.Series([np.abs(other - plain).mean() for other in shuffled], index=list(groups))
    shares = (moved / moved.sum()).dropna().sort_values(ascending=False)
    return [(str(name), round(float(share), 4)) for name, share in shares.items()]
