"""This module words the outcome of a run: its scores, and how far they can be trusted."""

from dataclasses import dataclass

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Finished, OutOfTime, Review
from dsagent.orchestration.runs.result import Result
from dsagent.runtime.errors import counted, figure, one_line
from dsagent.tasks.summary import Interval, Leak, TaskSummary
from dsagent.views.wording import Part, times

_UNFINISHED = {
    "running": "The run is not finished, so it has no final score yet.",
    "waiting": "The run is waiting for a person's answer. Continue it with `dsagent resume`.",
    "interrupted": "The run was interrupted. Continue it with `dsagent resume`.",
    "failed": "The run failed.",
}


@dataclass(frozen=True)
class Score:
    key: str
    """This is the score's key in `Result.scores`, or `test` for the final model on the held-out rows."""
    name: str
    remark: str
    value: float
    interval: Interval | None


def validation_scores(result: Result) -> list[Score]:
    words = {
        "constant": _baseline(result),
        "user": ("Your script", "You gave it with --start."),
        "replay": ("Best replay", "It comes from the case bank alone."),
        "agents": ("With agents", _agents_gain(result)),
        "tuned": ("Tuned", f"Tuning tried {result.trials} settings. It counts only on rows that did not choose them."),
        "blend": ("Ensemble", _blend(result)),
    }
    if result.stage == "deployment":
        did = {True: "changed the example", False: "left the example as it was", None: "wrote its own script"}
        words["agents"] = "Adapter", f"It {did[result.changed]}." + " dsagent repaired it." * bool(result.repaired)
    elif result.stage == "refit":
        words["replay"] = "Best script", "It was trained again on this data."
    if result.protocol == "paper":
        words["replay"] = "Random guess", "The paper's protocol starts from it."
    scores = result.scores.items()
    return [Score(key, *words[key], score, result.intervals[key]) for key, score in scores if score is not None]


def _baseline(result: Result) -> tuple[str, str]:
    rows = "every row of a series" if result.kind == "time_series_regression" else "every row"
    return "Baseline", f"It predicts the same for {rows}."


def _blend(result: Result) -> str:
    what = f"a weighted average of {len(result.blend)} scripts" if len(result.blend) > 1 else "one script"
    scores = [score for score in result.scores.values() if score is not None]
    is_behind = result.scores.get("blend") not in (None, (max if result.higher_is_better else min)(scores, default=0))
    why = " A single script scored better, but the best of many is partly lucky." * is_behind
    return f"It is {what}{', rounded to the values that the target takes' * result.rounded}.{why}"


def validation_table(result: Result) -> list[list[str]]:
    """The first row is the header."""
    rows = [
        [score.name, figure(score.value), span(score.interval), score.remark] for score in validation_scores(result)
    ]
    return [["Validation", result.metric, "95% interval", ""], *rows]


def test_scores(result: Result) -> list[Score]:
    if result.test is None or result.constant_test is None:
        return []
    return [
        Score("constant", *_baseline(result), result.constant_test, result.constant_test_interval),
        Score("test", "Final model", "", result.test, result.test_interval),
    ]


def held_out(result: Result) -> str:
    return "test rows" if result.test_on == "test" else "holdout"


def validation_method(task: TaskSummary) -> str:
    method = f"{task.folds}-fold cross-validation" if task.folds > 1 else "a single validation split"
    return f"{method} ({task.split_rule})"


def interval_method(task: TaskSummary) -> str:
    return f"The validation intervals come from resampling {' or '.join(task.resampled_by)} (the bootstrap)."


def headline(result: Result) -> list[Part]:
    if result.test is None or result.constant_test is None:
        return []
    advice = (
        "Do not report it until the warnings below are settled." if result.leaks else "This is the score to report."
    )
    ours = f"The final model's {result.metric} on the {held_out(result)} is {figure(result.test)}"
    theirs = f"On the same rows, the baseline scores {figure(result.constant_test)}"
    return [
        Part(f"{ours} (95% interval: {span(result.test_interval)}). {advice}", "strong"),
        Part(f"{theirs} (95% interval: {span(result.constant_test_interval)})."),
    ]


def in_use(history: History) -> list[Part]:
    """These say how often the ranges held, or how the labels are decided."""
    return [Part(text) for end in history.all(Finished) for text in end.in_use]


def cautions(result: Result, history: History) -> list[Part]:
    """These are the things that a reader should know before relying on the model."""
    parts = [leak_warning(leak) for leak in result.leaks]
    if result.predict_ms is None:
        text = f"{_UNFINISHED[result.status]} {result.error or ''}".strip()
        return [*parts, Part(text, "error" if result.error else "warning")]
    warnings = [f"The agents were stopped. {end.reason}" for end in history.all(OutOfTime) if end.reason]
    if result.test is None:
        why = "That score also chose the model, so it is optimistic."
        why = why if result.stage == "development" else "That score rests on few rows."
        warnings.append(f"No rows were held out, so the only score comes from validation. {why}")
    elif result.scored_before:
        warnings.append(
            f"The {held_out(result)} {'have' if result.test_on == 'test' else 'has'} now been scored "
            f"{times(result.scored_before + 1)}, counting earlier runs. No agent was told those scores, but if they "
            "guided your hints or your choice of run, this one is a little optimistic."
        )
    if history.brief.settings.iterations:
        warnings += [f"This hint came after the last plan: {one_line(h.text, 80)!r}" for h in history.fresh_hints]
    if result.status == "replayed" and history.brief.model:
        title = history.case_title(result.replayed)
        warnings.append(f"{_why_replayed(result, history)}, so the model is {title}, from the case bank.")
    if result.stage == "refit" and (lost := [history.case_title(a.case) for a in history.baselines if a.score is None]):
        warnings.append(f"These scripts failed on this data, and are left out of the model: {', '.join(lost)}.")
    if result.status == "constant":
        parts.append(Part("No script ran, so the model is the baseline, which predicts a constant.", "error"))
    elif len(history.all(Attempt)) == 1 and not history.brief.settings.iterations:
        lack = "no solution in the case bank" if history.brief.settings.replay_count else "no replays"
        parts.append(Part(f"With no agents and {lack}, the model is the baseline, which predicts a constant.", "error"))
    elif result.best_from == "constant" and not result.blend:
        warnings.append("No script beat the baseline, so the model is the baseline, which predicts a constant.")
    elif not result.beats_constant:
        warnings.append("The model is not clearly better than the baseline: the difference could be chance.")
    if result.limits_met is False:
        parts.append(Part("No script that beat the baseline met your limits on speed and size.", "error"))
    size = (
        f"The model takes {result.predict_ms:.0f} ms to predict 1,000 rows, and its size is {result.model_mb:.3g} MB."
    )
    size += " That is within your limits." * bool(result.limits_met)
    return [*_start_verdict(result, history), *parts, *(Part(text, "warning") for text in warnings), Part(size)]


def _why_replayed(result: Result, history: History) -> str:
    if result.scripts:
        return "No candidate beat the replay" if result.scripts_ran else "The Adapter's script did not run"
    if any(review.verdict in ("reject", "stop") for review in history.all(Review)):
        return "The Adapter's script was turned down"
    if history.all(OutOfTime) or history.stop_reason:
        return "The run ended before a script of the Adapter's was tried"
    return "The Adapter had nothing to try"


def _start_verdict(result: Result, history: History) -> list[Part]:
    """Says whether the agents beat the user's own script."""
    if (start := history.start) is None:
        return []
    yours, gain = f"your script, {start.name}", result.start_gain
    if gain is None:
        why = one_line(start.error.strip().rpartition("\n")[2], 200)
        return [Part(f"Your script, {start.name}, got no score, so nothing is compared with it: {why}.", "error")]
    members = (history.untuned(history.all(Attempt)[number]) for number in history.last(Finished).weights)
    has_theirs = any(member.origin == "agents" for member in members)
    who = "The agents" if has_theirs or (result.iterations and not result.beats_start) else "The final model"
    if gain <= 0:
        return [Part(f"{who} did not beat {yours}.", "strong")]
    lead = f"In validation, the model's {result.metric} is better by {figure(gain, 3)}"
    if not result.beats_start:
        return [Part(f"{who} did not clearly beat {yours}. {lead}, which could be chance.", "strong")]
    unaided = " It holds no script that the agents wrote." * bool(result.iterations and not has_theirs)
    return [Part(f"{who} beat {yours}. {lead}, which is more than luck would explain.{unaided}", "strong")]


def leak_warning(leak: Leak) -> Part:
    return Part(f"The score may be too good to be true. {leak.text} {leak.remedy}", "error")


def spending(result: Result) -> str:
    about = "about " * any(use.estimated for use in result.usage.values())
    cost = "an unknown cost" if result.cost is None else f"a cost of {money(result.cost)}"
    return f"The run took {result.seconds:.0f} s and used {about}{result.tokens:,} tokens, at {cost}."


def span(interval: Interval | None) -> str:
    return f"{figure(interval[0], 4)} to {figure(interval[1], 4)}" if interval else "not available"


def money(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.4f}" if cost else "$0"


def _agents_gain(result: Result) -> str:
    ran, gain = f"{result.scripts_ran} of {counted(result.scripts, 'script')} got a score.", result.agents_gain
    if gain is None:
        return ran
    if gain < 0:
        return f"They gave up {figure(-gain, 3)} to meet your limits. {ran}"
    chance = ", which could be chance" * bool(result.agents_gain_within_noise)
    return f"They gained {figure(gain, 3)}{chance}. {ran}" if gain else f"They gained nothing. {ran}"
