"""Ends a run: it refits the model, predicts, and scores the holdout or the test rows once."""

import math
from typing import Any

import pandas as pd

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Blend, Finished, Threshold, Withdrawn
from dsagent.agents.models.base import Progress
from dsagent.orchestration.evaluation.products import ScriptFailed
from dsagent.orchestration.evaluation.race import CONSTANT_SECONDS
from dsagent.orchestration.finish.deciding import coverage, decision, settle
from dsagent.orchestration.finish.describing import Workshop, save_reference
from dsagent.orchestration.finish.final_model import FinalModel
from dsagent.orchestration.finish.picturing import draw
from dsagent.orchestration.runs import budget
from dsagent.orchestration.runs.picture import PICTURE
from dsagent.runtime.answers import Answers
from dsagent.runtime.errors import DsagentError, figure
from dsagent.runtime.formats.writing import quoting_note, to_csv
from dsagent.runtime.predictions import probabilities_of
from dsagent.runtime.schema.rows import Rows
from dsagent.tasks.scoring.conformal import origin_of
from dsagent.tasks.scoring.scorer import Scorer
from dsagent.tasks.scoring.thresholds import by_threshold, decided, positive_of
from dsagent.tasks.task import Task

ON_ITS_OWN = 5
"""Without the support of validation, the test must clear the bar that is set for this many tries."""
THRESHOLDS_SHOWN = [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9]


class Finisher:
    """This is the only agent that reads the holdout and the test labels. It speaks last, so they steer nothing."""

    name = "Finisher"

    def __init__(self, shop: Workshop, scorer: Scorer) -> None:
        self._shop, self._scorer = shop, scorer

    def speak(self, history: History, progress: Progress) -> Finished | Withdrawn:
        """A script can pass every fold and still fail on new rows. Then the best before it takes over."""
        _check_time_was_enough(history)
        blends = [(history.leaders[-1].number, blend) for blend in history.all(Blend) if blend.weights]
        alone = [(a.number, Blend(weights={a.number: 1.0}, score=a.score)) for a in reversed(history.leaders)]
        notes: list[str] = []
        for best, blend in blends + alone:
            try:
                return _Ending(self._shop, self._scorer, history, blend, notes).finish(best, progress)
            except ScriptFailed as failure:
                if history.brief.refitting:
                    raise DsagentError(f"The refitted model fails on new rows ({failure.last_line}).") from None
                if history.brief.adaptation and best:
                    return Withdrawn(iteration=history.iteration, attempt=best, error=failure.error)
                subject = "The ensemble" if len(blend.weights) > 1 else f"Script {best}"
                notes.append(
                    f"{subject} failed on new rows ({failure.last_line}), so an earlier script is used instead."
                )
        raise DsagentError(f"No script can predict the test rows. {notes[0]}")


def _check_time_was_enough(history: History) -> None:
    """A constant guess that nothing had time to beat is no model."""
    settings, attempts = history.brief.settings, history.all(Attempt)[1:]
    short = ("timeout", "skipped") if settings.max_seconds else ("timeout",)
    if not history.candidates and any(a.origin == "replay" and a.status in short for a in attempts):
        flag = "--max-seconds" if settings.max_seconds else "--script-seconds"
        raise DsagentError(
            "The time was too short to fit any model. Reading the data and running the baseline took "
            f"{history.baselines[0].elapsed:.0f} seconds. Start again with a larger {flag}."
        )


class _Ending:
    def __init__(self, shop: Workshop, scorer: Scorer, history: History, blend: Blend, notes: list[str]) -> None:
        self._shop, self._task, self._folder = shop, shop.task, shop.folder
        self._scorer, self._history, self._blend = scorer, history, blend
        output = shop.harness(shop.split.development, history).output
        table = shop.folder.validation_predictions(None if blend.is_more_than_a_script else next(iter(blend.weights)))
        calibration = settle(shop.task, scorer, table, output, blend.levels, history.brief.refitting)
        self._searched, self._validation = table, output.calibrated(table, blend.levels, calibration)
        """The out-of-fold predictions as the search scored them, and as the final model would give them."""
        self._model, self._threshold = FinalModel(shop, history, blend, calibration), calibration.threshold
        self._notes = list(notes)
        self._files: list[str] = []

    def finish(self, best: int, progress: Progress) -> Finished:
        task, split, model, settings = self._task, self._shop.split, self._model, self._history.brief.settings
        scored = None
        model.refit(split.development, progress)
        if split.holdout:
            progress("predicting the holdout")
            scored = self._report(split.holdout, "holdout.csv" if task.test else "predictions.csv")
            # Only now that their predictions are fixed may these rows be learnt from.
            model.refit(task.train, progress)
        if task.test:
            progress("predicting the test rows")
            on_test = self._report(task.test, "predictions.csv")
            scored = scored or on_test
        elif needed := task.modality.needed_for_next_rows():
            self._notes.append(f"To forecast beyond the data, give the future values of {needed[0]!r} with --test.")
        elif coming := task.modality.next_rows(task.train):
            self._report(coming, "forecast.csv")
        progress("scoring")
        validation = self._validation
        verdict = self._judge(self._as_scored(validation), scored and (scored[0], self._as_scored(scored[1])))
        thresholds = self._thresholds(validation, scored)
        progress("drawing")
        where = "validation rows" if scored is None else "holdout" if split.holdout else "test rows"
        elapsed = self._shop.clock.elapsed
        seconds = min(budget.remaining(self._history, elapsed) / 4, elapsed / 30 + 1)
        shown = scored or (self._scorer.rows, validation)
        picture = draw(task, model, *shown, where, seconds)
        self._folder.write(PICTURE, picture.model_dump_json())
        save_reference(self._shop, dict(picture.columns or ()), model.predict_ms)
        return Finished(
            iteration=self._history.iteration,
            attempt=best,
            weights=dict(model.weights),
            test_on=None if "test" not in verdict else "holdout" if split.holdout else "test",
            **verdict,
            **self._agents_gain(best),
            **self._over_start(self._searched),
            predict_ms=model.predict_ms,
            model_mb=model.model_mb,
            limits_met=settings.excess(model.predict_ms, model.model_mb) == 1 if settings.has_limits else None,
            thresholds=thresholds,
            decision=decision(task, self._scorer, self._threshold, *shown, where),
            calibrated=model.calibration.moves_probabilities or bool(model.calibration.stretch),
            coverage=coverage(task, *shown, where),
            models=model.save(),
            files=self._files,
            notes=list(dict.fromkeys(self._notes + model.notes)),
        )

    def _report(self, rows: Rows, name: str) -> tuple[Rows, pd.DataFrame] | None:
        """Writes the predictions, and returns those rows that have labels, with theirs."""
        task, predictions = self._task, self._model.predict(rows.X)
        self._write(name, predictions_table(task, rows, predictions, self._threshold))
        if task.submission and rows is task.test:
            table = submission_table(task, predictions, self._threshold)
            self._write("submission.csv", table, task.submission.separator)
        return (rows.take(rows.labelled), predictions.iloc[rows.labelled]) if len(rows.labelled) else None

    def _write(self, name: str, table: pd.DataFrame, separator: str = ",") -> None:
        text, quoted = to_csv(table, self._history.brief.settings.exact_values, separator)
        self._files.append(self._folder.write(name, text))
        if quoted:
            self._notes.append(quoting_note(quoted, name))

    def _as_scored(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """A metric of labels scores those that the threshold gives."""
        threshold = self._threshold if self._task.metric.reads_labels else None
        return decided(predictions, positive_of(self._task), threshold)

    def _judge(self, validation: pd.DataFrame, scored: tuple[Rows, pd.DataFrame] | None) -> dict[str, Any]:
        """Returns the test scores, and whether the model beats the baseline by more than luck would."""
        task, constant = self._task, self._folder.validation_predictions(0)
        tried = max(1, len(self._history.candidates) + self._blend.is_more_than_a_script)
        stands_out = _is_ahead(self._scorer, validation, constant, tried)
        if scored is None:
            return {"beats_constant": stands_out}
        rows, predictions = scored
        if (
            len(task.targets) == 1
            and task.is_classification
            and (unseen := set(rows.classes) - set(predictions.columns))
        ):
            self._notes.append(
                f"The model never saw these classes in training, so their rows count as mistakes: {sorted(unseen)[:5]}."
            )
        scorer = Scorer(task, rows)
        if math.isnan(score := scorer.score(predictions)):
            self._notes.append(
                f"{task.metric.name} is not defined on the test rows, because their targets are too alike."
            )
            return {"beats_constant": stands_out}
        guessed, interval = self._constant_guess(rows), scorer.interval(predictions)
        promised = self._scorer.interval(validation)
        if interval and promised and (interval[0] > promised[1] or interval[1] < promised[0]):
            way = "better" if task.metric.gain(score, over=promised[0]) > 0 else "worse"
            self._notes.append(
                f"The test score is far {way} than the validation score, whose interval is "
                f"{figure(promised[0], 4)} to {figure(promised[1], 4)}. "
                "The test rows may come from another period or source, so check that they resemble the rows "
                "that you will predict."
            )
        confirmed = _is_ahead(scorer, predictions, guessed) and (
            stands_out or _is_ahead(self._scorer, validation, constant)
        )
        confirmed = confirmed or _is_ahead(scorer, predictions, guessed, tried=ON_ITS_OWN)
        return {
            "test": score,
            "test_interval": interval,
            "constant_test": scorer.score(guessed),
            "constant_test_interval": scorer.interval(guessed),
            "beats_constant": confirmed or (stands_out and task.metric.gain(score, over=scorer.score(guessed)) > 0),
        }

    def _constant_guess(self, rows: Rows) -> pd.DataFrame:
        known, code = self._shop.split.development, self._history.baselines[0].code
        harness = self._shop.harness(known, self._history)
        table = harness.predict(code, harness.fit(code, known, CONSTANT_SECONDS).product, rows.X, CONSTANT_SECONDS)
        return harness.output.completed(table, self._shop.spreads(0, harness), rows.X, origin_of(self._task, known.X))

    def _thresholds(self, validation: pd.DataFrame, scored: tuple[Rows, pd.DataFrame] | None) -> list[Threshold]:
        if not (positive := positive_of(self._task)):
            return []
        table = by_threshold(self._scorer.rows, validation, positive)
        tables = [
            table.add_prefix("validation_"),
            *([by_threshold(*scored, positive).add_prefix("test_")] if scored else []),
        ]
        self._write("thresholds.csv", pd.concat(tables, axis=1).reset_index())
        shown = table.loc[THRESHOLDS_SHOWN].dropna().drop_duplicates().reset_index()
        return [Threshold.model_validate(row) for row in shown.to_dict("records")]

    def _agents_gain(self, number: int) -> dict[str, Any]:
        history = self._history
        best = history.untuned(history.all(Attempt)[number])
        number = best.number
        start = [a for a in history.leaders if a.origin not in ("agents", "tuned") and a.number <= number][-1]
        if history.brief.stage != "development" or not history.iteration or best.score is None or start.score is None:
            return {}
        if not any(attempt.improved for attempt in history.leaders if start.number < attempt.number <= number):
            return {"gain_over_replay": 0.0}
        ours, theirs = (self._folder.validation_predictions(attempt.number) for attempt in (best, start))
        tried = sum(attempt.origin == "agents" for attempt in history.candidates)
        gain = self._task.metric.gain(best.score, over=start.score)
        return {"gain_over_replay": gain, "noise": self._scorer.noise(ours, theirs, tried)}

    def _over_start(self, validation: pd.DataFrame) -> dict[str, Any]:
        """Compares the final model with the user's own script, on the rows that both have predicted."""
        if (start := self._history.start) is None or start.score is None:
            return {}
        scorer, theirs = self._scorer, self._folder.validation_predictions(start.number)
        tried = max(1, len(self._history.candidates) - 1 + self._blend.is_more_than_a_script)
        gain = scorer.metric.gain(scorer.score(validation), over=scorer.score(theirs))
        return {"gain_over_start": gain, "beats_start": _is_ahead(scorer, validation, theirs, tried)}


def _is_ahead(scorer: Scorer, ours: pd.DataFrame, theirs: pd.DataFrame, tried: int = 1) -> bool:
    noise = scorer.noise(ours, theirs, tried)
    return noise is not None and scorer.metric.gain(scorer.score(ours), over=scorer.score(theirs)) > noise + 1e-12


def predictions_table(
    task: Task, rows: Rows, predictions: pd.DataFrame, threshold: float | None = None
) -> pd.DataFrame:
    rows = task.modality.named(rows)
    return Answers(task.spec, task.targets, task.positives, threshold).table(rows.keys, predictions)


def submission_table(task: Task, predictions: pd.DataFrame, threshold: float | None = None) -> pd.DataFrame:
    assert task.submission is not None
    answers = Answers(task.spec, task.targets, task.positives, threshold).values(predictions)
    table = task.submission.cells.copy()
    for name, (target, label) in task.submission.sources.items():
        column = answers[target]
        if label is not None:
            column = probabilities_of(predictions, target).reindex(columns=[label], fill_value=0.0)[label]
        table[name] = column.to_numpy()[task.submission.rows]
    return table
