"""An export's `predict` function. It runs the model's code with no sandbox. See MODEL_CARD.md."""

import tempfile
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from . import unconfined
from .frames import as_file, as_frame, as_history
from .predictor import Predictor
from .saved import load_model

_opening = threading.Lock()


def predict(
    rows: Any = None,
    *,
    horizon: int | None = None,
    history: Any = None,
    threshold: float | None = None,
    join: Path | str | Sequence[Path | str] = (),
    explain: bool = False,
) -> pd.DataFrame:
    """Takes a DataFrame or the path of a table, and returns the predictions with the index of `rows`.

    A forecast can do without rows. The model is loaded by the first call, and stays loaded.
    """
    with _opening:
        predictor = _predictor()
    notes, joins = list[str](), [Path(name) for name in ([join] if isinstance(join, Path | str) else join)]
    with tempfile.TemporaryDirectory() as folder:
        file = as_file(rows, columns := predictor.model.intake.columns, Path(folder))
        path, past = None if file is None else Path(file), as_history(history, columns, Path(folder))
        table = pd.concat(
            predictor.tables(
                path, notes, horizon=horizon, threshold=threshold, joins=joins, history=past, explain=explain
            )
        )
    return as_frame(table, rows, predictor.model, notes, depth=3)


@lru_cache(maxsize=1)
def _predictor() -> Predictor:
    unconfined.use_own_pretrained()
    unconfined.check_python((model := load_model(unconfined.FOLDER)).description)
    return Predictor(model, unconfined.InProcess())
