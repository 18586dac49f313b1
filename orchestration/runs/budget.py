"""Works out how much of `--max-seconds` is left, and how much of that the final model needs."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt
from dsagent.agents.scripts.syntax import embedding_code

EXIT_SECONDS = 0.5
REFIT_OVER_FOLD = 1.6
"""A refit has more rows than a fold, and is then timed and asked to predict."""
MOST_RESERVED = 0.35
LIKELY_MEMBERS = 3
FIRST_SHARE, EMBEDDING_SHARE = 0.6, 0.7
"""A script gets only this share of the spare time, so that some is left for another if it proves too slow."""


@dataclass
class Clock:
    started: float
    """This is a reading of `time.monotonic`."""

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the clock for as long as a person is waited for."""
        since = time.monotonic()
        try:
            yield
        finally:
            self.started += time.monotonic() - since


def remaining(history: History, elapsed: float) -> float:
    return (history.brief.settings.max_seconds or math.inf) - EXIT_SECONDS - elapsed


def spare(history: History, elapsed: float) -> float:
    """Returns the seconds that are left after reserving time for a final ensemble of the best few scripts."""
    settings, best = history.brief.settings, history.best
    if best is None or settings.max_seconds is None:
        return remaining(history, elapsed)
    likely = ranked(history)[:LIKELY_MEMBERS]
    refits = min(sum(refit_seconds(history, attempt) for attempt in likely), MOST_RESERVED * settings.max_seconds)
    return remaining(history, elapsed) - refits - report_seconds(history, *likely, history.baselines[0])


def ranked(history: History) -> list[Attempt]:
    """Lists the script to build on, then the others by score."""
    best, sign = history.leaders[-1], -1 if history.brief.task.higher_is_better else 1
    return [best, *sorted((a for a in history.candidates if a != best), key=lambda a: sign * (a.score or 0))]


def allowance(history: History, elapsed: float, embed_ms: float = 0) -> float:
    """Returns the seconds for the next script's cross-validation, leaving time to refit it and embed the new rows."""
    left = spare(history, elapsed) - _thousands(history) * embed_ms / 1000
    with_refit = left / (1.05 + _refits(history) * REFIT_OVER_FOLD / history.brief.task.folds)
    share = max(with_refit, left / 2)
    if not history.candidates and len(history.waiting_replays) > 1:
        share = min(share, FIRST_SHARE * left)
    return min(history.brief.settings.script_seconds, left, share)


def embedding_allowance(history: History, elapsed: float) -> float:
    """Returns the seconds for the next script's `embed`, on the training rows and the new rows together."""
    return min(history.brief.settings.script_seconds, EMBEDDING_SHARE * spare(history, elapsed))


def ending_seconds(history: History, members: Collection[Attempt]) -> float:
    return sum(refit_seconds(history, attempt) for attempt in members) + report_seconds(history, *members)


def refit_seconds(history: History, attempt: Attempt) -> float:
    return _refits(history) * REFIT_OVER_FOLD * attempt.seconds / history.brief.task.folds


def report_seconds(history: History, *attempts: Attempt) -> float:
    """Estimates the seconds to load the models, predict the holdout and the test rows, and write them."""
    shared = {embedding_code(attempt.code): attempt.embed_ms for attempt in attempts if attempt.embed_ms}
    own = sum(20 + 1.5 * ((attempt.predict_ms or 0) - attempt.embed_ms) for attempt in attempts)
    loading = sum(0.6 + (attempt.model_mb or 0) / 150 for attempt in attempts)
    return loading + _thousands(history) * (own + 1.15 * sum(shared.values())) / 1000


def _thousands(history: History) -> float:
    return (history.brief.task.holdout_rows + history.brief.task.test_rows) / 1000


def _refits(history: History) -> int:
    return 2 if history.brief.task.holdout_rows else 1
