"""Writes an experiment's results.csv and results.html."""

from collections.abc import Sequence

import pandas as pd

from dsagent.bench.measures import Arm, measure
from dsagent.bench.records import Records
from dsagent.bench.rows import Row
from dsagent.bench.trials import ORDER
from dsagent.runtime.formats.files import write_atomically
from dsagent.runtime.formats.writing import to_csv
from dsagent.views.answer import money
from dsagent.views.charts import Axis, Plot
from dsagent.views.page import template

TABLE, PAGE = "results.csv", "results.html"
COLUMNS = [
    *("task", "variant", "model", "seed", "stage", "status", "kind", "metric", "validation", "test"),
    *("succeeded", "changed", "tokens", "cost", "seconds", "error", "folder"),
]


def publish(records: Records, protocol: str) -> None:
    rows = sorted(records.rows.values(), key=lambda row: (row.task, ORDER.index(row.variant), row.model, row.seed))
    table = pd.DataFrame([[getattr(row, name) for name in COLUMNS] for row in rows], columns=COLUMNS)
    write_atomically(records.path / TABLE, to_csv(table, exact=False)[0].encode(errors="replace"))
    reports = {row.folder for row in rows if (records.path / row.folder / "report.html").exists()}
    page = template("bench.html.j2").render(
        rows=rows, stages=by_stage(rows), reports=reports, protocol=protocol, summary=summary, Axis=Axis, curves=_curves
    )
    write_atomically(records.path / PAGE, page.encode(errors="replace"))


def by_stage(rows: Sequence[Row]) -> dict[str, list[Arm]]:
    ordered = sorted(rows, key=lambda row: (ORDER.index(row.variant), row.model))
    stages = dict.fromkeys(row.stage for row in ordered)
    return {stage: measure([row for row in ordered if row.stage == stage]) for stage in stages}


def summary(stage: str, arms: Sequence[Arm]) -> list[list[str]]:
    """Returns the header, and a line for each arm."""
    deploys = stage == "deployment"
    counted = ["ran (95%)", "changed and ran"] if deploys else ["success (95%)"]
    lines = [[stage, *counted, "mean rank", "best rank", "tokens", "cost", "seconds"]]
    for arm in arms:
        rate, (low, high) = arm.succeeded, arm.succeeded.interval
        counts = [f"{rate.hits} of {rate.runs} ({low:.0%} to {high:.0%})", *[str(arm.changed)] * deploys]
        ranks = ["" if rank is None else f"{rank:.1f}" for rank in (arm.mean_rank, arm.best_rank)]
        lines.append([arm.name, *counts, *ranks, f"{arm.tokens:,.0f}", money(arm.cost), f"{arm.seconds:.0f}"])
    return lines


def _curves(arms: Sequence[Arm]) -> Plot | None:
    longest = max(len(arm.by_iteration) for arm in arms)
    return Plot.around([0, longest - 1], [y for arm in arms for y in arm.by_iteration]) if longest > 1 else None
