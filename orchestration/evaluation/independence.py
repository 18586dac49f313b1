"""Checks that a script answers each row from that row alone, as it must when new rows come one at a time."""

import numpy as np
import pandas as pd

from dsagent.orchestration.evaluation.products import ScriptFailed
from dsagent.runtime.schema.rows import Positions

MOST_ROWS = 1000
ON_AVERAGE, AT_MOST = 1e-3, 0.05
"""How far two answers for one row may differ, as a share of the spread of all answers. Rounding explains so much."""

_RULE = (
    "`predict` must answer each row from that row and the fitted model alone. It may not use other rows of X "
    "(groupby, shift, rank, means, or an encoder that is fitted on X), a row's position, or random numbers. "
    "Learn such things in `fit` and keep them in the model."
)


def sample_of(count: int) -> Positions:
    """A third of the rows in a new order, so that most of them lose their neighbours."""
    return np.random.default_rng(0).permutation(count)[: min(MOST_ROWS, max(1, count // 3))]


def check_same(together: pd.DataFrame, positions: Positions, again: pd.DataFrame) -> None:
    """`again` has the answers for the rows at these positions, when they were predicted without the others."""
    first, second = (table.fillna(0) for table in together.align(again, axis=1))
    values = first.to_numpy(float)
    spread = np.maximum(values.std(axis=0), 0.01 * np.abs(values).max())
    gaps = (np.abs(values[positions] - second.to_numpy(float)) / np.maximum(spread, 1e-12)).max(axis=1)
    if gaps.mean() > (ON_AVERAGE if len(positions) > 20 else AT_MOST):
        changed = f"{(gaps > ON_AVERAGE).mean():.0%} of a sample of the rows" if len(gaps) > 1 else "A row"
        raise ScriptFailed("invalid", f"{changed} got another answer when predicted again without the rest. {_RULE}")
