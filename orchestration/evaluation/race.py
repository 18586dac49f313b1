"""Cross-validates candidates side by side, within the time there is, and stops those that are clearly behind.

Each candidate has a thread that queues its folds in the pool. An earlier candidate's folds go first, and a later
one fills the sandboxes that would be idle. Whether a candidate goes on depends only on those before it, and never
on which job happened to end first.
"""

import math
import statistics
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from dsagent.agents.history import History
from dsagent.agents.messages import OutOfTime
from dsagent.agents.models.background import in_background
from dsagent.agents.models.base import Progress
from dsagent.agents.scripts import syntax
from dsagent.orchestration.evaluation.harness import Harness
from dsagent.orchestration.evaluation.products import ScriptFailed
from dsagent.orchestration.evaluation.supplies import fetch_weights, has_weights, too_slow_to_load
from dsagent.orchestration.evaluation.validation import FoldResult, Validator, printed_by
from dsagent.orchestration.evaluation.vectors import WouldNotFit
from dsagent.orchestration.runs import budget
from dsagent.orchestration.runs.run_folder import RunFolder
from dsagent.runtime.errors import figure
from dsagent.sandbox.base import Sandbox
from dsagent.tasks.scoring.conformal import Conformal
from dsagent.tasks.scoring.scorer import Scorer
from dsagent.tasks.scoring.splits import Split

T = TypeVar("T")

CONSTANT_SECONDS = 600
"""The baseline has a budget of its own, since every other script is measured against it."""
BEHIND = 0.15
"""A candidate is stopped if its error is larger than the leader's by this share, and by more than luck."""
FEWEST_ROWS, FEWER = 200, 4
"""A replay that runs out of time or memory is tried on a quarter of the rows, but not on fewer than these."""
NO_TIME = "It would not fit in what is left of --max-seconds."


class Outrun(ScriptFailed):
    def __init__(self, error: str, fold_scores: list[float], output: str) -> None:
        super().__init__("outrun", error, output)
        self.fold_scores = fold_scores


@dataclass
class Candidate:
    number: int
    """This is the number of the attempt that it will be."""
    code: str
    is_replay: bool = False
    is_variant: bool = False
    waiting: int = 0
    """Counts the scripts that are to share the time that it leaves."""
    is_first: bool = False
    """Whether it is a replay, and the run has no model without it."""
    stage: str = "waiting for its turn"
    is_prepared: bool = False
    allowance: budget.Allowance | None = None
    rows: int | None = None
    """It learns from at most so many rows."""
    folds: dict[int, FoldResult] = field(default_factory=dict)
    seconds: float = 0.0
    """This adds up the time of all its jobs, except `embed`."""
    failure: BaseException | None = None
    begun: threading.Event = field(default_factory=threading.Event)
    opened: threading.Event = field(default_factory=threading.Event)
    """This is set once its first folds are in, or never will be."""
    ended: Future[None] = field(default_factory=Future)


class Race:
    def __init__(self, harness: Harness, split: Split, folder: RunFolder, clock: budget.Clock) -> None:
        self._harness, self._pool, self._split = harness, harness.pool, split
        self._folder, self._clock, self._validator = folder, clock, Validator(harness, split)
        self._opening = len(split.folds) // 2
        self._candidates: dict[int, Candidate] = {}
        self._history = History([])

    def result(self, candidates: list[Candidate], history: History, progress: Progress) -> Candidate:
        """Starts those of the candidates that are new, and returns the first once it has ended."""
        self._history, first = history, candidates[0].number
        self._candidates = {number: known for number, known in self._candidates.items() if number >= first}
        threads = self._pool.threads_for(len(candidates) * len(self._split.folds))
        for candidate in candidates:
            if candidate.number not in self._candidates:
                earlier = list(self._candidates.values())
                candidate.is_first = candidate.is_replay and not (earlier or history.candidates)
                self._candidates = self._candidates | {candidate.number: candidate}
                candidate.ended = in_background(partial(self._drive, candidate, earlier, threads))
        wanted = self._candidates[first]
        watch([wanted.ended], lambda: wanted.stage, progress)
        wanted.ended.result()
        return wanted

    def heed(self, history: History) -> None:
        """Once the search is cut short, the candidates that were started ahead of their turn begin no further fold."""
        if isinstance(history.messages[-1], OutOfTime):
            for candidate in self._candidates.values():
                candidate.failure = candidate.failure or ScriptFailed("skipped", "The search has ended.")

    def _drive(self, candidate: Candidate, earlier: list[Candidate], threads: int) -> None:
        numbers = range(len(self._split.folds))
        try:
            self._prepare(candidate, earlier)
            is_optional = candidate.is_variant or (candidate.is_replay and not candidate.is_first)
            if is_optional and self._is_raced and self._opening:
                self._run(candidate, numbers[: self._opening], threads)
                candidate.opened.set()
                self._stop_if_behind(candidate, earlier)
            self._run(candidate, (number for number in numbers if number not in candidate.folds), threads)
        except ScriptFailed as failure:
            candidate.failure = failure
        finally:
            for other in earlier:
                other.begun.wait()
            candidate.begun.set()
            candidate.opened.set()

    @property
    def _is_raced(self) -> bool:
        """A script that is far behind can be the only one within the limits. A forecast's fold is largely luck."""
        brief = self._history.brief
        is_comparable = self._harness.task.modality.has_independent_rows and not brief.settings.has_limits
        return brief.stage == "development" and is_comparable

    def _prepare(self, candidate: Candidate, earlier: list[Candidate]) -> None:
        """Does what a script needs only once for all folds, when the candidates before it have begun."""
        if not candidate.number:
            return
        for other in earlier:
            other.begun.wait()
        if self._free(candidate) <= 0:
            raise WouldNotFit("timeout", NO_TIME)
        if self._history.brief.settings.max_seconds and not has_weights(candidate.code):
            # The others cannot afford to wait for a download.
            candidate.begun.set()
            candidate.opened.set()
        fetch_weights(candidate.code, self._free(candidate) / 2, partial(setattr, candidate, "stage"))
        if lacking := too_slow_to_load(self._pool.sandbox, candidate.code, self._free(candidate)):
            raise WouldNotFit("timeout", f"Too little of --max-seconds is left to load {' and '.join(lacking)}.")
        candidate.stage = "reading the images" if self._harness.task.images else "reading the texts"
        used = np.unique(np.concatenate([part for fold in self._split.folds for part in fold]))
        seconds = min(self._history.brief.settings.script_seconds, budget.EMBEDDING * self._free(candidate))
        features, deadline = self._split.development.X.iloc[used], time.monotonic() + seconds
        self._harness.sample(candidate.code, features, seconds, candidate.number)
        # Once the work is begun, it may run over by a little rather than be lost.
        self._harness.embed(candidate.code, features, deadline + 0.1 * seconds - time.monotonic(), candidate.number)
        candidate.stage, candidate.is_prepared = "loading what it needs", True

    def _run(self, candidate: Candidate, numbers: Iterable[int], threads: int) -> None:
        """Runs these folds. One that lacks time or memory is tried again with less, and the others are kept."""

        def submit(number: int, threads: int) -> Future[None]:
            return self._pool.submit(partial(self._fold, candidate, number, threads), candidate.number, threads)

        jobs = {number: submit(number, threads) for number in numbers}
        for number, job in jobs.items():
            try:
                try:
                    job.result()
                except ScriptFailed as failure:
                    if failure.status != "memory" or threads == self._pool.cores:
                        raise
                    submit(number, self._pool.cores).result()
            except BaseException as failure:
                candidate.failure = failure
                wait([job for job in jobs.values() if not job.cancel()])
                raise

    def _fold(self, candidate: Candidate, number: int, threads: int, sandbox: Sandbox) -> None:
        count, lanes = len(self._split.folds), self._pool.cores // threads
        if candidate.failure:
            raise candidate.failure
        if not candidate.allowance:
            self._allow(candidate, lanes)
        candidate.begun.set()
        self._harness.supply(candidate.code)
        while True:
            assert candidate.allowance
            candidate.stage = f"fold {len(candidate.folds) + 1} of {count}"
            rows, started = candidate.rows, time.monotonic()
            try:
                candidate.folds[number] = self._validator.fold(
                    candidate.code, number, candidate.allowance.told, partial(self._limit, candidate, lanes), rows
                )
                return
            except ScriptFailed as failure:
                if failure.status == "timeout":
                    most = f"A fold has {candidate.allowance.most:.3g} seconds"
                    failure.error = f"Too slow: stopped in fold {number + 1} of {count}. {most}."
                is_short = failure.status == "timeout" or (failure.status == "memory" and lanes == 1)
                fewer = self._fewer(candidate, rows)
                if not (is_short and fewer and self._limit(candidate, lanes)):
                    if failure.status != "memory":
                        candidate.failure = failure
                    raise
                candidate.rows = min(fewer, candidate.rows or fewer)
                candidate.allowance = budget.allowance(self._history, self._free(candidate), lanes, candidate.waiting)
            finally:
                candidate.seconds += time.monotonic() - started

    def _fewer(self, candidate: Candidate, rows: int | None) -> int | None:
        """Returns the rows for another try after one on `rows`. Only the first model is worth a third try."""
        fewer = (rows or len(self._split.folds[-1][0])) // FEWER
        return fewer if candidate.is_replay and fewer >= FEWEST_ROWS and (candidate.is_first or not rows) else None

    def _allow(self, candidate: Candidate, lanes: int) -> None:
        history = self._history
        if not candidate.number:
            candidate.allowance = budget.Allowance(history.brief.script_task["seconds"], CONSTANT_SECONDS)
            return
        allowance = budget.allowance(history, self._free(candidate), lanes, candidate.waiting)
        known = [attempt.timing.fit for attempt in history.candidates]
        known += [fold.fit_seconds for other in self._others(candidate) for fold in list(other.folds.values())]
        if history.brief.settings.max_seconds and allowance.most < min(known, default=0):
            candidate.failure = WouldNotFit("timeout", NO_TIME)
            raise candidate.failure
        candidate.allowance = allowance

    def _limit(self, candidate: Candidate, lanes: int) -> float:
        """Returns the seconds for the candidate's next job. Once it has finished folds, more is lost by stopping it."""
        assert candidate.allowance
        if not candidate.number:
            return CONSTANT_SECONDS
        history, is_under_way = self._history, bool(candidate.folds)
        left = budget.spare(history, self._clock.elapsed, 0.5 if is_under_way else 1) - self._embedding_seconds()
        own = history.brief.settings.script_seconds * min(lanes, len(self._split.folds)) - candidate.seconds
        most = candidate.allowance.most * (1 + is_under_way)
        if self._fewer(candidate, candidate.rows):
            own *= budget.LONGEST
        elif candidate.is_first:
            most = math.inf
        return max(0.0, min(left, own, most))

    def _free(self, candidate: Candidate) -> float:
        """Returns the spare seconds that the other candidates under way will not need."""
        history, owed = self._history, 0.0
        for other in self._others(candidate):
            if other.allowance and not other.failure:
                done = [fold.fit_seconds + fold.predict_seconds for fold in list(other.folds.values())]
                fits = len(self._split.folds) - len(done) + budget.refits(history)
                owed += fits * statistics.fmean(done or [other.allowance.told / 2])
        return budget.spare(history, self._clock.elapsed) - self._embedding_seconds() - owed / self._pool.size

    def _others(self, candidate: Candidate) -> list[Candidate]:
        return [other for other in self._candidates.values() if other is not candidate]

    def _embedding_seconds(self) -> float:
        """Returns the time that the candidates under way add to the ending, by embedding the new rows."""
        running = [c.code for c in self._candidates.values() if c.is_prepared and not c.failure]
        ms = {syntax.embedding_code(code): self._harness.embed_ms(code) for code in running}
        for attempt in budget.ranked(self._history)[: budget.LIKELY_MEMBERS]:
            ms.pop(syntax.embedding_code(attempt.code), None)
        return budget.embedding_seconds(self._history, sum(ms.values()))

    def _stop_if_behind(self, candidate: Candidate, earlier: list[Candidate]) -> None:
        first, split = range(self._opening), replace(self._split, folds=self._split.folds[: self._opening])
        task = self._harness.task
        scorer, conformal = Scorer.of_folds(task, split), Conformal(task, split, self._harness.output)
        for other in earlier:
            while not (other.opened.wait(0.02) or set(first) <= set(other.folds)):
                pass
        ours, *rivals = (
            conformal.crossed(pd.concat([other.folds[number].predictions for number in first], ignore_index=True))
            for other in (candidate, *earlier)
            if set(first) <= set(other.folds)
        )
        rivals += [self._folder.validation_predictions(a.number)[: len(ours)] for a in self._history.candidates]
        if (leading := outrun_by(scorer, ours, rivals)) is not None:
            folds = "first fold" if self._opening == 1 else f"first {self._opening} folds"
            own, best = figure(scorer.score(ours), 4), figure(leading, 4)
            error = f"On the {folds} it scored {own}, where another script scored {best}."
            raise Outrun(error, scorer.fold_scores(ours), printed_by(candidate.folds) if candidate.is_variant else "")


def outrun_by(scorer: Scorer, ours: pd.DataFrame, rivals: list[pd.DataFrame]) -> float | None:
    """Returns the best rival's score if our predictions are clearly worse than those."""
    metric = scorer.metric
    errors = [metric.error(scorer.score(table)) for table in rivals]
    if (least := min(errors, default=math.inf)) == math.inf:
        return None
    gap, best = metric.error(scorer.score(ours)) - least, rivals[errors.index(least)]
    is_clear = BEHIND * abs(least) < gap < math.inf and gap > (scorer.noise(best, ours) or math.inf)
    return scorer.score(best) if is_clear else None


def watch(jobs: Iterable[Future[T]], stage: Callable[[], str], progress: Progress) -> None:
    """Waits for the jobs. Reporting progress meanwhile is also how a run that was stopped gets out of the turn."""
    while True:
        progress(stage())
        if not wait(jobs, timeout=0.3).not_done:
            return
