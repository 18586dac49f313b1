"""The object that `develop`, `deploy` and `resume` return."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from dsagent.agents.history import History
from dsagent.agents.messages import AnyMessage
from dsagent.orchestration.runs.result import Result
from dsagent.orchestration.runs.stored_result import read_result
from dsagent.orchestration.runs.transcript import read_run

if TYPE_CHECKING:
    import pandas as pd


class ArrowStream(Protocol):
    """A table that offers Arrow's C stream interface, as those of pandas, Polars and Arrow do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


@dataclass(frozen=True, repr=False)
class Run:
    path: Path
    result: Result

    @classmethod
    def open(cls, path: Path | str) -> "Run":
        """Opens the run in a folder, whether it is finished, live or stopped."""
        return cls(Path(path), read_result(Path(path)))

    @property
    def score(self) -> float | None:
        """This is the holdout score. With no holdout it is the validation score, and `result.optimistic` is true."""
        return self.result.validation if self.result.test is None else self.result.test

    @property
    def script(self) -> str:
        """This is the code of the best single script."""
        return best.code if (best := self.history.best) else ""

    @property
    def transcript(self) -> list[AnyMessage]:
        return self.history.messages

    @property
    def history(self) -> History:
        return read_run(self.path)

    def predict(
        self,
        rows: ArrowStream | Path | str | None = None,
        *,
        horizon: int | None = None,
        threshold: float | None = None,
        join: Path | str | Sequence[Path | str] = (),
        sandbox: str = "auto",
    ) -> "pd.DataFrame":
        """Predicts in the sandbox, and returns the columns of predictions.csv with the index of `rows`."""
        from dsagent import frames
        from dsagent.runtime.serving import Order

        joins = [Path(file) for file in ([join] if isinstance(join, Path | str) else join)]
        with tempfile.TemporaryDirectory() as folder:
            order = Order(None, Path(folder, "predictions.parquet"), horizon, threshold, joins)
            return frames.predict(self.path, rows, order, sandbox)

    def __repr__(self) -> str:
        score = "no score" if self.score is None else f"{self.result.metric} {self.score:.5g}"
        return f"<Run {self.path}: {self.result.status}, {score}>"

    def _repr_html_(self) -> str:
        from dsagent.views.page import in_frame

        return in_frame(self.path, self.history, self.result)
