"""The views of one run: its conversation as it comes, its attempts and its prompts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from starlette.responses import Response

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Findings, Plan, Script
from dsagent.orchestration.runs.authorship import author_of, cases_behind
from dsagent.runtime.errors import InputError
from dsagent.views import page, tree
from dsagent.views.turns import Turn
from dsagent.views.wording import Part, about, diff
from dsagent.web import joining
from dsagent.web.routing import RUN, Routes, Visit, html
from dsagent.web.shelf import Seen
from dsagent.web.timeline import timeline

WINDOW = 60
"""A response holds at most so many messages, and the page asks again for more."""
MOST_HITS, AROUND_HIT, DEEPEST = 100, 70, 90

routes = Routes()


@dataclass(frozen=True)
class Shown:
    place: int
    turn: Turn
    before: Turn | None
    """This is the last turn before it that said anything."""
    plots: dict[str, str]


def _shown(run: Seen, start: int, end: int) -> Iterator[Shown]:
    before = next((turn for place in reversed(range(start)) if (turn := run.turn(place)).parts), None)
    for place in range(start, end):
        if (turn := run.turn(place)).parts:
            looks = [turn.message] if isinstance(turn.message, Findings) else []
            yield Shown(place, turn, before, page.plots(run.path, looks))
            before = turn


def _window(run: Seen, start: int, end: int) -> dict[str, Any]:
    count = len(run.history.messages)
    start, end = min(max(start, 0), count), min(end, count)
    return {"run": run, "start": start, "end": end, "turns": list(_shown(run, start, end))}


@routes.view(RUN + "/")
def conversation(visit: Visit) -> str | Response:
    """The page asks again with `after`, the number of messages that it has, and the `stamp` of what it shows."""
    shelf, name = visit.shelf, visit.path["run"]
    if not shelf.has(name) and (launch := shelf.launches.of(name)):
        fault = "" if launch.is_alive else shelf.launches.error(name)
        return html("launch", launch=launch, output=shelf.launches.output(name), fault=fault)
    run, after, at = visit.run(), visit.number("after"), visit.number("at")
    history, count = run.history, len(run.history.messages)
    if after == count and visit.text("stamp") == run.stamp:
        return Response(status_code=204)
    start = after if after is not None else max(0, count - WINDOW if at is None else min(at, count) - WINDOW // 4)
    window = _window(run, start, start + WINDOW)
    if after is not None and after < count:
        # Messages do not wait for a large tree to be drawn. The page asks for the rest as soon as it has them.
        return html("window", **window)
    nodes = tree.lay_out(history, DEEPEST) if history.all(Attempt) else None
    return html("run", **window, **joining.controls(run), tree=nodes, timeline=timeline(history))


@routes.view(RUN + "/earlier/{end:int}")
def earlier(visit: Visit) -> str:
    return html("window", **_window(visit.run(), visit.path["end"] - WINDOW, visit.path["end"]))


@routes.view(RUN + "/prompts/{place:int}")
def prompt(visit: Visit) -> str:
    run = visit.run()
    return html("prompt", run=run, turn=run.turn(visit.path["place"]))


@routes.view(RUN + "/search")
def search(visit: Visit) -> str:
    run, words = visit.run(), visit.text("q").lower().split()
    hits = []
    for place in range(len(run.history.messages) if words else 0):
        turn = run.turn(place)
        text = " ".join(" ".join(part.text for part in (*turn.inner, *turn.parts)).split())
        if text and all(word in f"{turn.speaker} {text}".lower() for word in words):
            hits.append((place, turn, _excerpt(text, words)))
    return html("hits", run=run, hits=hits[:MOST_HITS], count=len(hits))


def _excerpt(text: str, words: Iterable[str]) -> tuple[str, str, str]:
    """Returns the first of the words that is in the text, with what stands before and after it."""
    start, size = next(((at, len(word)) for word in words if (at := text.lower().find(word)) >= 0), (0, 0))
    before, after = text[:start], text[start + size :]
    return (
        "…" * (len(before) > AROUND_HIT) + before[-AROUND_HIT:],
        text[start : start + size],
        after[:AROUND_HIT] + "…" * (len(after) > AROUND_HIT),
    )


@routes.view(RUN + "/attempts/{number:int}")
def attempt(visit: Visit) -> str:
    run, number = visit.run(), visit.path["number"]
    history, attempts = run.history, run.history.all(Attempt)
    if number >= len(attempts):
        raise InputError(f"This run has no script {number}.")
    own = attempts[number]
    place = next(n for n, m in enumerate(history.messages) if isinstance(m, Attempt) and m.number == number)
    kinds = (Plan, Script) if own.origin == "agents" else (Plan,) if own.planned else ()
    steps = {kind.__name__: at for kind in kinds if (at := _last(history, kind, place)) is not None}
    parent = attempts[own.parents[0]] if own.parents else None
    rivals = list({rival.number: rival for rival in (own, parent, attempts[0]) if rival}.values())
    return html(
        "attempt",
        run=run,
        attempt=own,
        label=about(own, history),
        author=author_of(history, own),
        place=place,
        steps=steps,
        cases=cases_behind(history, own),
        parent=parent,
        change=Part(diff(parent.written, own.written) if parent else "", "diff"),
        rivals=rivals,
        folds=list(zip_longest(*(rival.fold_scores for rival in rivals))) if own.fold_scores else [],
    )


def _last(history: History, kind: type, before: int) -> int | None:
    return next((place for place in reversed(range(before)) if isinstance(history.messages[place], kind)), None)
