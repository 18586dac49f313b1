"""The closing summary of a run."""

import shlex
from pathlib import Path

from rich.console import RenderableType

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Finished
from dsagent.orchestration.runs.authorship import author_of
from dsagent.orchestration.runs.result import Result
from dsagent.views import answer
from dsagent.views.console import plain, table
from dsagent.views.conversation import draw, heading
from dsagent.views.understanding import describe_leak

_FILES = {
    "report.html": "the results and the conversation, for a browser",
    "solution.py": "the best single script",
    "predictions.csv": "predictions for the {rows} rows",
    "submission.csv": "the same in the sample's format",
    "forecast.csv": "the forecast beyond the data",
    "holdout.csv": "predictions for the holdout rows",
    "thresholds.csv": "precision and recall by threshold",
    "result.json": "scores, tokens, cost and time",
    "transcript.jsonl": "the conversation, with every prompt",
}


def closing(result: Result, history: History, folder: Path) -> list[RenderableType]:
    parts = scores(result, history)
    if thresholds := history.last(Finished).thresholds:
        rows = [[f"{t.threshold:g}", f"{t.flagged:.1%}", f"{t.precision:.1%}", f"{t.recall:.1%}"] for t in thresholds]
        title = plain(f"Finding {history.brief.task.spec.positive_label!r} among the validation rows:")
        parts += ["", title, table(["Threshold", "flagged", "precision", "recall"], rows)]
    if result.usage:
        rows = [
            [
                role,
                str(use.calls),
                f"{use.prompt_tokens:,}",
                f"{use.completion_tokens:,}",
                answer.money(use.cost),
                f"{use.seconds:.0f}",
            ]
            for role, use in result.usage.items()
        ]
        parts += ["", table(["Role", "calls", "tokens in", "tokens out", "cost", "seconds"], rows)]
    parts += ["", plain(answer.spending(result)), ""]

    written = {"report.html", "solution.py", "result.json", "transcript.jsonl", *history.last(Finished).files}
    rows_of = "test" if history.brief.task.test_rows else "holdout"
    files = [[f"  {name}", what.format(rows=rows_of)] for name, what in _FILES.items() if name in written]
    parts += [plain(f"In {folder}:"), table(["", ""], files), "", plain("Next:", "bold")]
    return parts + [plain(f"  {step}") for step in _next_steps(result, history, folder)]


def scores(result: Result, history: History) -> list[RenderableType]:
    header = ["Validation", result.metric, f"95%, by {' or '.join(history.brief.task.resampled_by)}", ""]
    verdict = [*answer.headline(result), *answer.cautions(result, history)]
    rows = [score.cells for score in answer.validation_scores(result)]
    return [heading("Result"), table(header, rows), "", *map(draw, verdict), *map(describe_leak, result.leaks)]


def _next_steps(result: Result, history: History, folder: Path) -> list[str]:
    brief, author = history.brief, author_of(history, history.all(Attempt)[history.last(Finished).attempt])
    steps = [f"Read solution.py before you rely on it: it is {author}."]
    if result.leaks:
        steps.insert(0, "Run `dsagent develop` on this data to settle the warnings above.")
    run, spec = shlex.quote(str(folder)), brief.task.spec
    rows = f"--horizon {spec.horizon}" if spec.is_forecast and not spec.known else "ROWS"
    steps.append(f"Predict: dsagent predict {run} {rows} --out predictions.csv")
    steps.append(f"Take it away: dsagent export {run} DIR")
    if any(attempt.status == "timeout" for attempt in history.baselines):
        flag = "--max-seconds" if brief.settings.max_seconds else "--script-seconds"
        steps.append(f"A replay ran out of time. Allow more with {flag}.")
    if brief.stage != "development":
        return steps + ["To compare and blend several scripts: dsagent develop"] * (brief.stage == "deployment")
    if brief.settings.model == "none" or brief.settings.model.partition(":")[0] == "local":
        steps.append("For stronger agents, add --model NAME, with OPENAI_API_KEY set or --base-url URL.")
    elif not brief.task.spec.description:
        steps.append("Tell the agents what the columns mean, with --describe TEXT.")
    return steps + [f"See what was retained: dsagent cases show {case}" for case in result.retained]
