"""Precision and recall by threshold, for a target with two classes."""

import numpy as np
import pandas as pd

from dsagent.runtime.schema.rows import Rows

THRESHOLDS = np.arange(1, 100) / 100


def by_threshold(rows: Rows, predictions: pd.DataFrame, positive: str) -> pd.DataFrame:
    """A row is flagged if its probability of the positive class is at least the threshold. Weights count."""
    proba = predictions.reindex(columns=[positive], fill_value=0.0)[positive].to_numpy()
    hits = rows.counts * (rows.y.iloc[:, 0] == positive).to_numpy()
    table = pd.DataFrame(
        [(rows.counts[proba >= threshold].sum(), hits[proba >= threshold].sum()) for threshold in THRESHOLDS],
        index=pd.Index(THRESHOLDS, name="threshold"),
        columns=["flagged", "hits"],
    )
    return pd.DataFrame(
        {
            "flagged": table["flagged"] / rows.counts.sum(),
            "precision": table["hits"] / table["flagged"],
            "recall": table["hits"] / hits.sum(),
        }
    )
