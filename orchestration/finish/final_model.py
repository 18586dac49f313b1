"""Makes the model that a run delivers: one script or an ensemble, refitted where that works."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt
from dsagent.orchestration.evaluation.harness import Harness
from dsagent.orchestration.evaluation.products import ScriptFailed
from dsagent.orchestration.evaluation.supplies import pretrained_mb
from dsagent.orchestration.finish.describing import Entry, Workshop, describe, serving_folds
from dsagent.orchestration.runs import budget
from dsagent.runtime.predictions import average, mean_of
from dsagent.runtime.schema.rows import Rows

LEAST_SECONDS = 60


@dataclass
class _Member:
    attempt: Attempt
    harness: Harness
    models: list[bytes]
    predict_ms: float

    @property
    def model_mb(self) -> float:
        return sum(map(len, self.models)) / 1e6 + pretrained_mb(self.attempt.code)


class FinalModel:
    """Each script's models from cross-validation are used until a refit succeeds."""

    def __init__(self, shop: Workshop, history: History, weights: Mapping[int, float]) -> None:
        self._shop, self._history, self._settings, self.weights = shop, history, history.brief.settings, weights
        self.notes: list[str] = []
        self._members = []
        for attempt in (history.all(Attempt)[number] for number in weights):
            models = shop.folder.fold_models(attempt.number)[serving_folds(shop.task, self._settings)]
            harness = shop.harness(shop.split.development, history)
            self._members.append(_Member(attempt, harness, models, (attempt.predict_ms or 0) * len(models)))

    @property
    def predict_ms(self) -> float:
        return sum(member.predict_ms for member in self._members)

    @property
    def model_mb(self) -> float:
        return sum(member.model_mb for member in self._members)

    def refit(self, rows: Rows, progress: Callable[[str], None]) -> None:
        for position, member in enumerate(self._members):
            progress(f"refitting script {member.attempt.number} on {len(rows)} rows")
            if why_not := self._refit(position, rows):
                used = "its models from cross-validation are" if member.models[1:] else "its model from fewer rows is"
                self.notes.append(
                    f"The refit of script {member.attempt.number} on {len(rows)} rows {why_not}, so {used} used."
                )

    def predict(self, features: pd.DataFrame) -> pd.DataFrame:
        tables = {}
        for member in self._members:
            seconds = self._seconds(member) * max(1, len(features) / len(self._shop.split.development))
            seconds += 3 * member.attempt.embed_ms * len(features) / 1e6
            parts = [member.harness.predict(member.attempt.code, model, features, seconds) for model in member.models]
            tables[member.attempt.number] = mean_of(parts)
        return average(tables, self.weights)

    def probe(self) -> tuple[Attempt, Callable[[pd.DataFrame, float], pd.DataFrame]]:
        """Returns the script with the most weight, and a way to predict with it alone in so many seconds."""
        member = max(self._members, key=lambda member: self.weights[member.attempt.number])
        return member.attempt, partial(member.harness.predict, member.attempt.code, member.models[0])

    def save(self) -> list[str]:
        write, members = self._shop.folder.write, []
        for member in self._members:
            number = member.attempt.number
            names = [write(f"model/{number}-{fold}.pkl", model) for fold, model in enumerate(member.models)]
            members.append(Entry(member.attempt, self.weights[number], names, member.harness))
        describe(self._shop, self._history, members)
        return [name for member in members for name in member.models]

    def _refit(self, position: int, rows: Rows) -> str | None:
        """Returns the reason if the refit did not work."""
        shop, member = self._shop, self._members[position]
        code, harness = member.attempt.code, shop.harness(rows, self._history)
        reports = budget.report_seconds(self._history, *(other.attempt for other in self._members))

        def allowance() -> float:
            return min(self._seconds(member), budget.remaining(self._history, shop.clock.elapsed) - reports)

        growth = len(rows) / len(shop.split.folds[-1][0])
        if allowance() < 0.6 * growth * member.attempt.seconds / len(shop.split.folds) and self._settings.max_seconds:
            return "would not fit in --max-seconds"
        probe = shop.task.modality.next_rows(rows) or rows
        try:
            model = harness.fit(code, rows, allowance())
            refitted = _Member(member.attempt, harness, [model], harness.predict_ms(code, model, probe.X, allowance()))
        except ScriptFailed as failure:
            return f"failed ({failure.last_line})"
        excess, self._members[position] = self._settings.excess(self.predict_ms, self.model_mb), refitted
        if self._settings.excess(self.predict_ms, self.model_mb) > excess == 1:
            self._members[position] = member
            return "is over the limits"
        return None

    def _seconds(self, member: _Member) -> float:
        return max(self._settings.script_seconds, 3 * member.attempt.seconds, LEAST_SECONDS)
