"""What a run comes to: its scores, and how far they can be trusted."""

from dataclasses import dataclass

from dsagent.agents.history import History
from dsagent.agents.messages import OutOfTime
from dsagent.orchestration.runs.result import Result
from dsagent.tasks.summary import Interval
from dsagent.views.turns import Part


@dataclass(frozen=True)
class Score:
    name: str
    value: float
    interval: Interval | None
    remark: str = ""

    @property
    def cells(self) -> list[str]:
        return [self.name, f"{self.value:.5g}", span(self.interval), self.remark]


def validation_scores(result: Result) -> list[Score]:
    names = {"constant": "Constant guess", "replay": "Replay", "agents": "With agents", "blend": "Blend"}
    remarks = {"agents": _credit(result), "blend": f"of {len(result.blend)} scripts"}
    if result.stage == "deployment":
        changed = {True: "changed the example", False: "left the example as it was", None: "wrote its own script"}
        names["agents"], remarks["replay"] = "Adapter", result.replayed or ""
        remarks["agents"] = changed[result.changed] + ", with mechanical repair" * bool(result.repaired)
    elif result.stage == "refit":
        names["replay"] = "Best script"
    if result.protocol == "paper":
        names["replay"] = "Random guess"
    scores = result.scores.items()
    return [
        Score(names[key], score, result.intervals[key], remarks.get(key, ""))
        for key, score in scores
        if score is not None
    ]


def test_scores(result: Result) -> list[Score]:
    if result.test is None or result.constant_test is None:
        return []
    return [
        Score("Constant guess", result.constant_test, result.constant_test_interval),
        Score("This model", result.test, result.test_interval),
    ]


def sealed_rows(result: Result) -> str:
    return "test rows" if result.test_on == "test" else "sealed holdout"


def headline(result: Result) -> list[Part]:
    if result.test is None:
        return []
    advice = "Do not quote it yet." if result.leaks else "Quote this one."
    ours = f"Test {result.metric}: {result.test:.5g} ({span(result.test_interval)}), on the {sealed_rows(result)}."
    theirs = f"The constant guess gets {result.constant_test:.5g} ({span(result.constant_test_interval)}) there."
    return [Part(f"{ours} {advice}", "strong"), Part(theirs)]


def cautions(result: Result, history: History) -> list[Part]:
    """But for the leak warnings."""
    if result.predict_ms is None:
        return [
            Part(
                _UNFINISHED[result.status] + f" {result.error}" * bool(result.error),
                "error" if result.error else "warning",
            )
        ]
    parts = [Part(f"The agents were stopped. {end.reason}", "warning") for end in history.all(OutOfTime) if end.reason]
    if result.test is None:
        why = "Validation chose the winner, so its score is optimistic."
        why = why if result.stage == "development" else "The validation score rests on few rows."
        parts.append(Part(f"No sealed rows were scored. {why}", "warning"))
    if result.status == "replayed" and history.brief.model:
        parts.append(Part(f"The Adapter's script did not run, so the model is {result.replayed}, replayed.", "warning"))
    if result.stage == "refit" and (lost := [str(a.case) for a in history.baselines if a.score is None]):
        parts.append(Part(f"Left out of the model, having failed on this data: {', '.join(lost)}.", "warning"))
    if result.status == "constant":
        parts.append(Part("No script ran, so the model is the constant guess.", "error"))
    elif result.best_from == "constant" and not result.blend:
        parts.append(Part("Nothing beat the constant guess, so that is the model.", "warning"))
    elif not result.beats_constant:
        parts.append(Part("No gain over the constant guess is shown, beyond what luck could give.", "warning"))
    size = f"The model takes {result.predict_ms:.0f} ms for 1,000 rows and {result.model_mb:.2g} MB"
    if result.limits_met is False:
        return [*parts, Part(f"{size}. Nothing better than the constant guess met the limits.", "error")]
    return [*parts, Part(f"{size}{', within the limits' if result.limits_met else ''}.")]


def spending(result: Result) -> str:
    estimated = " (estimated)" if any(use.estimated for use in result.usage.values()) else ""
    return f"{result.tokens:,} tokens{estimated}, cost {money(result.cost)}, {result.seconds:.0f} s."


def span(interval: Interval | None) -> str:
    return f"{interval[0]:.4g} to {interval[1]:.4g}" if interval else "no interval"


def money(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.4f}" if cost else "$0"


def _credit(result: Result) -> str:
    ran = f"{result.scripts_ran} of {result.iterations} iteration(s) gave a score"
    if result.agents_gain is None:
        return ran
    if not result.agents_gain:
        return f"no gain; {ran}"
    if result.agents_gain < 0:
        return f"a loss of {-result.agents_gain:.2g}, for the sake of the limits; {ran}"
    return f"a gain of {result.agents_gain:.2g}{', within noise' if result.agents_gain_within_noise else ''}; {ran}"


_UNFINISHED = {
    "running": "The run is not finished, and nothing sealed has been scored yet.",
    "waiting": "The run is waiting for a person's answer. `dsagent resume` carries it on.",
    "interrupted": "The run was interrupted. `dsagent resume` carries it on.",
    "failed": "The run failed.",
}
