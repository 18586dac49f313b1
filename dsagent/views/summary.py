"""This module draws the summary that ends a run in the terminal."""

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
from dsagent.views.wording import Part

_FILES = {
    "report.html": "the results and the conversation, for a browser",
    "solution.py": "the best single script",
    "predictions.csv": "predictions for the {rows} rows",
    "submission.csv": "those predictions in the format of the sample submission",
    "forecast.csv": "the forecast for the steps after the data ends",
    "holdout.csv": "predictions for the holdout rows",
    "thresholds.csv": "precision and recall at each decision threshold",
    "result.json": "scores, tokens, cost and time",
    "transcript.jsonl": "the conversation, with every prompt",
}


def closing(result: Result, history: History, folder: Path) -> list[RenderableType]:
    parts = scores(result, history)
    if thresholds := history.last(Finished).thresholds:
        rows = [[f"{t.threshold:g}", f"{t.flagged:.1%}", f"{t.precision:.1%}", f"{t.recall:.1%}"] for t in thresholds]
        label = history.brief.task.spec.positive_label
        title = plain(f"This is how well each decision threshold finds the class {label!r} in validation:")
        parts += ["", title, table(["Threshold", "rows flagged", "precision", "recall"], rows)]
    if result.usage:
        rows = [
            [
                role,
                str(u.calls),
                f"{u.prompt_tokens:,}",
                f"{u.completion_tokens:,}",
                answer.money(u.cost),
                f"{u.seconds:.0f}",
            ]
            for role, u in result.usage.items()
        ]
        parts += ["", table(["Role", "calls", "tokens in", "tokens out", "cost", "seconds"], rows)]
    parts += ["", plain(answer.spending(result)), ""]

    written = {"report.html", "solution.py", "result.json", "transcript.jsonl", *history.last(Finished).files}
    rows_of = "test" if history.brief.task.test_rows else "holdout"
    files = [[f"  {name}", what.format(rows=rows_of)] for name, what in _FILES.items() if name in written]
    parts += [plain(f"These files are in {folder}:"), table(["", ""], files), "", plain("Next:", "bold")]
    return parts + [plain(f"  {step}") for step in _next_steps(result, history, folder)]


def scores(result: Result, history: History) -> list[RenderableType]:
    header, *rows = answer.validation_table(result)
    method = Part(answer.interval_method(history.brief.task), "aside")
    verdict = [*answer.headline(result), *answer.in_use(history), *answer.cautions(result, history)]
    return [heading("Result"), table(header, rows), draw(method), "", *map(draw, verdict)]


def _next_steps(result: Result, history: History, folder: Path) -> list[str]:
    brief, author = history.brief, author_of(history, history.all(Attempt)[history.last(Finished).attempt])
    steps = [f"Read solution.py before you rely on it: it is {author}."]
    if result.leaks:
        steps.insert(0, "Run `dsagent develop` on this data to settle the warnings above.")
    run, spec = shlex.quote(str(folder)), brief.task.spec
    rows = f"--horizon {spec.horizon}" if spec.is_forecast and not spec.known else "ROWS"
    steps.append(f"To predict: dsagent predict {run} {rows} --out predictions.csv")
    steps.append(f"To use the model without dsagent: dsagent export {run} DIR")
    if any(attempt.status == "timeout" and attempt.origin == "replay" for attempt in history.baselines):
        flag = "--max-seconds" if brief.settings.max_seconds else "--script-seconds"
        steps.append(f"A script from the case bank ran out of time. You can allow more with {flag}.")
    if brief.stage != "development":
        return steps + ["To compare several scripts and make an ensemble: dsagent develop"] * (
            brief.stage == "deployment"
        )
    if brief.model and brief.settings.variant != "research-agent":
        steps.append(f"To go on from here: dsagent continue {run} --hint TEXT")
    if brief.settings.model == "none" or brief.settings.model.partition(":")[0] == "local":
        steps.append("To give the agents a hosted language model, set OPENAI_API_KEY and add --model NAME.")
    elif not brief.task.spec.description:
        steps.append("Tell the agents what the columns mean, with --describe TEXT.")
    return steps + [f"To see the case that this run saved: dsagent cases show {case}" for case in result.retained]
