"""What a person can do with a run's result: read it, predict, export, and go on from it."""

import csv
import itertools
import re
import shutil
from pathlib import Path

from starlette.responses import Response

from dsagent import hinting
from dsagent.options import settings_of
from dsagent.orchestration.delivery.export import export as export_run
from dsagent.orchestration.runs.finished_run import open_run
from dsagent.orchestration.runs.observer import Observer
from dsagent.run import open_allowed
from dsagent.runtime.errors import InputError, figure
from dsagent.runtime.formats.files import leads_out
from dsagent.runtime.orders import Order, fulfil
from dsagent.runtime.quoting import storable
from dsagent.views import page
from dsagent.web import files
from dsagent.web.commands import beside_its_field, flags
from dsagent.web.routing import RUN, FieldError, Routes, Visit, html, url_of

ROWS_SHOWN, COLUMNS_SHOWN = 8, 12

routes = Routes()


@routes.view(RUN + "/result")
def result(visit: Visit) -> str | Response:
    if (run := visit.run()).stamp == visit.text("stamp"):
        return Response(status_code=204)
    answer, rest = (
        page.sections(run.path, run.history, run.result, *names) for names in (["answer"], ["pictures", "script"])
    )
    return html("result", run=run, summary=answer, rest=rest, form=visit.values, most_mb=files.MOST_MB)


@routes.view(RUN + "/report.html")
def report(visit: Visit) -> Response:
    """The report is made afresh, since the one in a run from elsewhere could hold anything."""
    run = visit.run()
    text = storable(page.render(run.path, run.history, run.result, reloading=False))
    return Response(text, headers={"Content-Disposition": 'attachment; filename="report.html"'})


def _own(visit: Visit) -> Path:
    path = visit.run().path
    if any(leads_out(file, path) for file in path.rglob("*")):
        raise InputError(f"{path} holds a link that leads out of it. Remove it, or put a copy in its place.")
    return path


@routes.action(RUN + "/predict")
def predict(visit: Visit) -> dict[str, str]:
    run, is_ahead = _own(visit), visit.text("do") == "forecast"
    if is_ahead and not visit.number("horizon"):
        raise FieldError("horizon", "Give the number of steps, as a whole number from 1.")
    history = files.find(visit.shelf, key, field="history") if (key := visit.text("history")) else None
    needs_no_rows = is_ahead or (history and not visit.text("data"))
    rows = None if needs_no_rows else files.find(visit.shelf, visit.text("data"))
    out, horizon = files.new_folder(visit.shelf) / "predictions.csv", None if rows else visit.number("horizon")
    order = Order(rows, out, horizon, explain=bool(visit.text("explain")), history=history)
    try:
        with open_allowed(run, Observer(), ()) as predictor:
            done = fulfil(predictor, order)
    except InputError as error:
        raise FieldError("data", files.without_folders(str(error), out)) from None
    with out.open(encoding="utf-8-sig", newline="") as file:
        first = [list(map(_short, row[:COLUMNS_SHOWN])) for row in itertools.islice(csv.reader(file), 1 + ROWS_SHOWN)]
    return {"html": html("made", key=files.key_of(out), name=out.name, notes=done.notes, rows=done.rows, table=first)}


def _short(cell: str) -> str:
    return figure(float(cell), 6) if re.fullmatch(r"-?\d+\.\d{7,}(e[+-]\d+)?", cell) else cell


@routes.action(RUN + "/export")
def export(visit: Visit) -> dict[str, str]:
    run, notes = open_run(_own(visit)), ["Its code runs with no sandbox, so read its MODEL_CARD.md first."]
    folder = files.new_folder(visit.shelf)
    export_run(run, folder / "export", notes.append)
    archive = Path(shutil.make_archive(str(folder / "export"), "zip", folder, "export"))
    shutil.rmtree(folder / "export")
    return {"html": html("made", key=files.key_of(archive), name=archive.name, notes=notes, rows=None, table=[])}


@routes.action(RUN + "/continue")
def go_on(visit: Visit) -> dict[str, str]:
    run = visit.run()
    values = {name: text for name in ("hint", "iterations", "model") if (text := visit.text(name).strip())}
    beside_its_field(settings_of, values)
    try:
        hinting.hints_of(values.get("hint", ()))
    except InputError as error:
        raise FieldError("hint", str(error)) from None
    if not (run.history.brief.model or "model" in values):
        raise FieldError("model", "This run had no agents. Name a language model for them.")
    arguments = ["continue", visit.shelf.argument(run.name), *flags(values)]
    return {
        "go": url_of(visit.shelf.start(run.result.task, arguments, back=url_of(run.name, f"result?{visit.values}")))
    }
