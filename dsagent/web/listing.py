"""The list of runs, and the comparison of two."""

from collections.abc import Iterator

from dsagent.agents.messages import Finished
from dsagent.runtime.errors import InputError, figure
from dsagent.views import answer, charts
from dsagent.views.wording import Part, diff
from dsagent.web.routing import Routes, Visit, html
from dsagent.web.shelf import Seen

routes = Routes()


@routes.view("/")
def runs(visit: Visit) -> str:
    shelf, found, faults = visit.shelf, [], []
    for name in (names := shelf.names()):
        try:
            found.append(shelf.standing(name))
        except InputError as error:
            faults.append(str(error))
    starting = shelf.launches.without_a_run(names)
    return html("runs", folder=shelf.folder, runs=found, starting=starting, faults=faults)


@routes.view("/compare")
def compare(visit: Visit) -> str:
    if len(names := visit.values.getlist("run")) != 2:
        raise InputError("Tick two runs in the list to compare them.")
    first, second = pair = [visit.shelf.see(name) for name in names]
    groups = [(answer.test_scores(run.result), answer.validation_scores(run.result)) for run in pair]
    ends = [end for own in groups for group in own for s in group for end in (s.value, *(s.interval or ()))]
    codes = [run.history.best.code if run.history.best else "" for run in pair]
    return html(
        "compare",
        pair=pair,
        groups=groups,
        scale=charts.Axis.around(ends, 0, 100, room=0.03),
        progress=[charts.progress(run.history) for run in pair],
        verdict=_verdict(first, second),
        differences=list(_differences(first, second)),
        change=Part(diff(*codes), "diff"),
    )


def _verdict(first: Seen, second: Seen) -> Part:
    briefs, results = (first.history.brief, second.history.brief), (first.result, second.result)
    if len({(brief.task.identity, brief.settings.seed, brief.task.spec.test) for brief in briefs}) > 1:
        return Part(
            "These runs differ in their data, target, metric or split, so their scores do not compare.", "error"
        )
    if not (first.history.all(Finished) and second.history.all(Finished)):
        return Part("These runs share their data and their split, but they have not both finished.", "warning")
    scores = [result.validation or 0 for result in results]
    if scores[0] == scores[1]:
        return Part("The two runs have the same validation score.", "strong")
    ahead = first if (scores[0] > scores[1]) == first.result.higher_is_better else second
    lead = f"In validation, {ahead.name} is ahead by {figure(abs(scores[0] - scores[1]), 3)}."
    spans = [result.validation_interval for result in results if result.validation_interval]
    overlap = " Their intervals overlap, so that could be chance." * any(
        a[0] <= b[1] and b[0] <= a[1] for a in spans[:1] for b in spans[1:]
    )
    return Part(f"{lead}{overlap} Choose by validation, so that the held-out score stays honest.", "strong")


def _differences(first: Seen, second: Seen) -> Iterator[tuple[str, str, str]]:
    """Yields each option in which the runs differ, with its two values."""
    stated = [
        run.history.brief.task.spec.model_dump()
        | run.history.brief.settings.model_dump()
        | {"hints": [hint.text for hint in run.history.hints]}
        for run in (first, second)
    ]
    for key in stated[0]:
        if stated[0][key] != stated[1][key]:
            yield key.replace("_", " "), _spelt(stated[0][key]), _spelt(stated[1][key])


def _spelt(value: object) -> str:
    return "; ".join(map(str, value)) if isinstance(value, list | tuple) else "" if value is None else str(value)
