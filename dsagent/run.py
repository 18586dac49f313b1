"""The object that `develop`, `deploy` and `resume` return."""

import os
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from dsagent.agents.history import History
from dsagent.agents.messages import AnyMessage
from dsagent.orchestration.runs.observer import Observer
from dsagent.orchestration.runs.result import Result
from dsagent.orchestration.runs.stored_result import read_result
from dsagent.orchestration.runs.transcript import NAME, read_run
from dsagent.runtime.errors import figure

if TYPE_CHECKING:
    import pandas as pd

    from dsagent.orchestration.delivery.verdict import Evaluation
    from dsagent.runtime.predictor import Predictor


class ArrowStream(Protocol):
    """A table that offers Arrow's C stream interface, as those of pandas, Polars and Arrow do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def open_allowed(
    run: Path, observer: Observer, allow: Collection[str], sandbox: str = "auto", gpu: bool = False
) -> "Predictor":
    """Opens the run's Predictor, once the user has allowed any libraries that it would install."""
    from dsagent.orchestration.delivery.prediction import open_predictor

    if (brief := read_run(run).brief).added:
        from dsagent import consent

        if not consent.is_own(run):
            consent.require(run, list(consent.for_libraries(brief, allow)))
    return open_predictor(run, observer, sandbox, gpu)


class _Warm:
    """Holds the Predictor that a run last used."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._key: object = None
        self._predictor: Predictor | None = None

    def predictor(self, run: Path, sandbox: str, gpu: bool, allow: Collection[str]) -> "Predictor":
        # A run that is live or resumed gets a new model. A forked process cannot share its parent's sandbox.
        files = [path.stat() for path in (run / NAME, *run.glob("model/*")) if path.exists()]
        key = sandbox, gpu, os.getpid(), {(file.st_ino, file.st_size, file.st_mtime_ns) for file in files}
        with self._lock:
            if self._predictor is None or key != self._key:
                # A call that is using the earlier one keeps it open until the call ends.
                self._predictor, self._key = open_allowed(run, Observer(), allow, sandbox, gpu), key
            return self._predictor

    def close(self) -> None:
        with self._lock:
            predictor, self._predictor = self._predictor, None
        if predictor:
            predictor.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Warm, ()


@dataclass(frozen=True, repr=False)
class Run:
    path: Path
    result: Result
    _warm: _Warm = field(default_factory=_Warm, init=False, compare=False)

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
        table: str | None = None,
        query: str | None = None,
        horizon: int | None = None,
        history: ArrowStream | Path | str | None = None,
        threshold: float | None = None,
        explain: bool = False,
        join: Path | str | Sequence[Path | str] = (),
        sandbox: str = "auto",
        gpu: bool = False,
        allow: str | Sequence[str] = (),
    ) -> "pd.DataFrame":
        """Predicts in the sandbox, and returns the columns of predictions.csv with the index of `rows`.

        The model stays loaded there, so later calls are quick. `allow` names the libraries that a run from someone
        else may install. If `rows` is the file or the URL of a database, `table` or `query` chooses them.
        `explain` adds each row's three strongest reasons.

        A forecast starts from the newer actual values in `history`, which change nothing in the run.
        """
        joins = [join] if isinstance(join, Path | str) else join
        predictor = self._warm.predictor(self.path, sandbox, gpu, [allow] if isinstance(allow, str) else allow)
        from dsagent import frames
        from dsagent.tasks.databases.selection import Selection

        selection = Selection(table=table, query=query)
        return frames.predict(predictor, rows, horizon, threshold, joins, selection, history, explain)

    def evaluate(
        self,
        rows: ArrowStream | Path | str,
        *,
        limit: float | None = None,
        history: ArrowStream | Path | str | None = None,
        table: str | None = None,
        query: str | None = None,
        join: Path | str | Sequence[Path | str] = (),
        sandbox: str = "auto",
        gpu: bool = False,
        allow: str | Sequence[str] = (),
    ) -> "Evaluation":
        """Scores the model on rows whose answers have since come in, beside the score that the run promised.

        With `limit`, the result has `passed` if its score is no worse than that. The rest is as for `predict`.
        """
        from dsagent import evaluating
        from dsagent.tasks.databases.selection import Selection

        allowed, joins = [allow] if isinstance(allow, str) else allow, [join] if isinstance(join, Path | str) else join
        spec = evaluating.allowed_spec(self.path, allowed)
        predictor = self._warm.predictor(self.path, sandbox, gpu, allowed)
        return evaluating.evaluate(predictor, spec, rows, history, limit, joins, Selection(table=table, query=query))

    def hint(self, text: str) -> None:
        """Gives the agents a hint. A live run takes it up after its current turn, and a stopped one when it resumes."""
        from dsagent import hinting

        hinting.send(self.path, text)

    def continue_(self, hint: str | Sequence[str] = (), iterations: int | None = None, **options: Any) -> "Run":
        """Goes on from this finished run in a new one, which keeps its folds, its scripts and its settings.

        Each flag of `dsagent continue` is a keyword. Objects of your own are passed as they are to `develop`.
        """
        from dsagent import scripting

        return scripting.go_on(self.path, {"hint": hint, "iterations": iterations, **options})

    def close(self) -> None:
        """Ends the sandbox that `predict` keeps, and frees its memory. A later call starts another."""
        self._warm.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        score = "no score" if self.score is None else f"{self.result.metric} {figure(self.score)}"
        return f"<Run {self.path}: {self.result.status}, {score}>"

    def _repr_html_(self) -> str:
        from dsagent.views.page import in_frame

        return in_frame(self.path, self.history, self.result)
