"""Defines the Executor, the agent that cross-validates scripts and reports their scores."""

import math
import statistics
import time
from typing import Any

import numpy as np
import pandas as pd

from dsagent.agents.cases.paper import RANDOM_GUESS
from dsagent.agents.cases.privacy import Censor
from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Plan, Retrieved, Script, Step
from dsagent.agents.models.base import Progress
from dsagent.agents.scripts import syntax
from dsagent.casebank.case import Case
from dsagent.casebank.catalogue import constant_script
from dsagent.orchestration.evaluation.harness import Harness
from dsagent.orchestration.evaluation.products import ScriptFailed
from dsagent.orchestration.evaluation.supplies import pretrained_mb
from dsagent.orchestration.evaluation.vectors import WouldNotFit
from dsagent.orchestration.runs import budget
from dsagent.orchestration.runs.run_folder import RunFolder
from dsagent.runtime.errors import DsagentError, one_line
from dsagent.tasks.profile.diagnosis import diagnose
from dsagent.tasks.scoring.scorer import Scorer
from dsagent.tasks.scoring.splits import Split

CONSTANT_SECONDS = 600
"""The baseline has a budget of its own, so that there is always a script to fall back to."""
CLEARLY_FASTER = 0.8


class Executor:
    """Runs the baseline, the replays, and each script that an agent writes. It never reads the holdout."""

    name = "Executor"

    def __init__(self, harness: Harness, split: Split, scorer: Scorer, folder: RunFolder, clock: budget.Clock) -> None:
        self._rows, self._folds = split.development, split.folds
        self._harness, self._scorer, self._folder, self._clock = harness, scorer, folder, clock
        self._censor = Censor(split.development)

    def speak(self, history: History, progress: Progress) -> Attempt:
        attempt = self._attempt(history, progress)
        return attempt if history.brief.settings.samples else self._censor.attempt(attempt, history.brief.task)

    def _attempt(self, history: History, progress: Progress) -> Attempt:
        last, attempts = history.subject, history.all(Attempt)
        known: dict[str, Any] = {"iteration": history.iteration, "number": len(attempts)}
        seconds = budget.allowance(history, self._clock.elapsed) if attempts else CONSTANT_SECONDS
        last = history.last(Script) if isinstance(last, Step) else last
        if isinstance(last, Script) and not history.is_turned_down:
            sources = [plan.case for plan in history.all(Plan)] or [
                hit.case.id for hit in history.last(Retrieved).cases[:1]
            ]
            known |= {"origin": "agents", "case": next(reversed(sources), None), "code": last.code}
            if last.fault:
                return Attempt(**known, status="rejected", error=last.fault)
            if not history.brief.adaptation and (error := _repeat(last.code, history)):
                return Attempt(**known, status="repeat", error=error)
            if error := self._harness.unsound(last.code):
                tried = [a.code for a in history.all(Attempt, history.iteration)]
                return Attempt(**known, status="repeat" if last.code in tried else "unsound", error=error)
        elif attempts:
            case = history.waiting_replays[0].case
            known |= {"origin": "replay", "iteration": 0, "case": case.id, "code": history.example(case)}
            if history.brief.settings.max_seconds and not _is_worth_trying(case, history, seconds):
                return Attempt(**known, status="skipped", error="It would not fit in what is left of --max-seconds.")
        else:
            known |= {"origin": "constant", "code": constant_script(history.brief.task.kind)}

        label = {"constant": "the baseline", "replay": known.get("case")}.get(known["origin"], "the script")

        def report(text: str) -> None:
            progress(f"{label}, {text}")

        started = time.monotonic()
        try:
            if attempts:
                if (seconds := self._prepare(known["code"], history, report)) <= 0:
                    raise WouldNotFit("timeout", "Too slow: no time is left for the folds.")
                started = time.monotonic()
            models, predictions, predict_ms = self._cross_validate(known["code"], seconds, report)
        except ScriptFailed as failure:
            if not attempts:
                raise DsagentError(f"The sandbox cannot even run the baseline ({one_line(failure)}).") from None
            seconds = time.monotonic() - started
            # An agent can make its script quicker. A replay that was never started has not failed.
            status = "skipped" if isinstance(failure, WouldNotFit) and known["origin"] == "replay" else failure.status
            return Attempt(**known, status=status, error=failure.error, output=failure.output, seconds=seconds)
        known |= {"seconds": time.monotonic() - started, "predict_ms": predict_ms}
        known["embed_ms"] = self._harness.embed_ms(known["code"])
        if not math.isfinite(score := self._scorer.score(predictions)):
            if not attempts:
                raise DsagentError(
                    f"{self._scorer.metric.name} is not defined for the baseline. Make it return a number."
                )
            return Attempt(**known, status="invalid", error="The metric is not defined for these predictions.")
        model_mb = max(map(len, models)) / 1e6 + pretrained_mb(known["code"])
        attempt = Attempt(
            **known,
            status="ok",
            output=self._harness.printed if known["origin"] == "agents" else "",
            score=score,
            interval=self._scorer.interval(predictions),
            fold_scores=self._scorer.fold_scores(predictions),
            model_mb=model_mb,
            excess=history.brief.settings.excess(predict_ms, model_mb),
        )
        self._folder.save_attempt(attempt.number, attempt.code, predictions, models)
        verdict = self._compare(attempt, predictions, history)
        if verdict.get("best") and history.brief.stage == "development" and history.brief.settings.iterations:
            verdict["diagnosis"] = diagnose(self._harness.task, self._scorer, predictions)
        return attempt.model_copy(update=verdict)

    def _prepare(self, code: str, history: History, progress: Progress) -> float:
        """Does what a script needs only once for all folds, and returns the seconds that the folds then have."""
        progress("loading what it needs")
        self._harness.supply(code, budget.spare(history, self._clock.elapsed), progress)
        progress("reading the texts")
        features = self._rows.X.iloc[np.unique(np.concatenate([part for fold in self._folds for part in fold]))]
        self._harness.embed(code, features, budget.embedding_allowance(history, self._clock.elapsed))
        return budget.allowance(history, self._clock.elapsed, self._harness.embed_ms(code))

    def _cross_validate(self, code: str, seconds: float, progress: Progress) -> tuple[list[bytes], pd.DataFrame, float]:
        count, models, parts = len(self._folds), list[bytes](), list[pd.DataFrame]()
        deadline = time.monotonic() + seconds

        def allowance() -> float:
            # A fold that needs twice its share shows that the whole will not fit.
            return max(0.0, min(deadline - time.monotonic(), 2 * seconds / count))

        try:
            for train, valid in self._folds:
                progress(stage := f"fold {len(parts) + 1} of {count}")
                features = self._rows.X.iloc[valid]
                models.append(self._harness.fit(code, self._rows.take(train), allowance()))
                parts.append(self._harness.predict(code, models[-1], features, allowance()))
            progress(stage := "the check of predict")
            predict_ms = self._harness.predict_ms(code, models[-1], features, allowance(), parts[-1])
        except ScriptFailed as failure:
            if failure.status == "timeout":
                failure.error = f"Too slow: stopped in {stage}. All folds together have {max(0, seconds):.3g} seconds."
            raise
        return models, pd.concat(parts, ignore_index=True), predict_ms

    def _compare(self, attempt: Attempt, predictions: pd.DataFrame, history: History) -> dict[str, Any]:
        best, metric = history.best, self._scorer.metric
        # The paper's protocol builds on a random guess, however poor.
        if best is None or best.score is None or attempt.score is None or attempt.case == RANDOM_GUESS:
            return {"best": True}
        same = math.isclose(attempt.score, best.score, rel_tol=1e-9)
        gain = 0.0 if same else metric.gain(attempt.score, over=best.score)
        over_constant = metric.gain(attempt.score, over=history.baselines[0].score or 0.0)
        # The baseline meets any limit, but is no answer to it.
        if best.origin != "constant" and attempt.excess != best.excess:
            wins = attempt.excess < best.excess and over_constant > 0
        elif same:
            size, best_size = syntax.size(attempt.code), syntax.size(best.code)
            wins = size < best_size or (size == best_size and attempt.seconds < CLEARLY_FASTER * best.seconds)
        else:
            wins = gain > 0
        # The other stages compare nothing: they hand over the script that they were asked for.
        if not wins and (history.brief.stage == "development" or best.origin != "constant"):
            return {"gain": gain}
        earlier, constant = (self._folder.validation_predictions(number) for number in (best.number, 0))
        luck = self._scorer.noise(predictions, constant, tried=len(history.candidates) + 1)
        return {
            "gain": gain,
            "best": True,
            "noise": self._scorer.noise(predictions, earlier) if gain > 0 else None,
            "beats_constant": luck is not None and over_constant > luck,
        }


def _is_worth_trying(case: Case, history: History, seconds: float) -> bool:
    """If no replay is expected to fit in the time left, the most promising one is tried rather than none."""
    if _expected_seconds(case, history) <= seconds:
        return True
    if any(_expected_seconds(hit.case, history) <= seconds for hit in history.waiting_replays):
        return False
    replays = [attempt for attempt in history.baselines if attempt.case]
    has_had_chance = any(attempt.status == "timeout" for attempt in replays)
    return not (has_had_chance or history.brief.settings.iterations) and any(
        attempt.seconds < seconds for attempt in replays if attempt.score is not None
    )


def _expected_seconds(case: Case, history: History) -> float:
    """Estimates optimistically, from the replays so far and the cases' costs. The baseline shows the fixed part."""
    costs = {hit.case.id: hit.case.cost for hit in history.replays}
    fixed, done = history.baselines[0].seconds, [a for a in history.baselines if a.case and a.score is not None]
    paces = [max(0, a.seconds - fixed) / costs[str(a.case)] for a in done]
    return fixed + 0.75 * case.cost * statistics.median_low(paces or [0])


def _repeat(code: str, history: History) -> str | None:
    """Says why there is no point in running this script, if the same one has been run before."""
    fingerprint = syntax.fingerprint(code)
    for earlier in history.all(Attempt):
        if earlier.was_run and syntax.fingerprint(earlier.code) == fingerprint:
            if earlier == history.best:
                return "The script does the same as the best one so far: the plan has not been carried out."
            return f"{earlier.error}\nThe same script has been run before, and {earlier.verdict}.".strip()
    return None
