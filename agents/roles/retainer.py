"""The Retainer is the paper's retain step."""

import math

from dsagent.agents.cases.cells import Cells, literals
from dsagent.agents.cases.paper import RANDOM_GUESS
from dsagent.agents.cases.selection import retained_id
from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Retained, Retrieved
from dsagent.agents.models.base import Progress
from dsagent.agents.scripts import syntax
from dsagent.casebank import rivals
from dsagent.casebank.bank import CaseBank
from dsagent.casebank.case import Case
from dsagent.casebank.track import script_digest
from dsagent.runtime.errors import DsagentError


class Retainer:
    """Stores the task and the script in both banks, if the score improved."""

    name = "Retainer"

    def __init__(self, bank: CaseBank, cells: Cells) -> None:
        """`cells` are those that a case must not quote."""
        self._bank, self._cells = bank, cells

    def speak(self, history: History, progress: Progress) -> Retained:
        if any(review.point == "retain" and review.verdict in ("reject", "stop") for review in history.reviews):
            return Retained(iteration=history.iteration, case=None, text="The reviewer declined to retain the script.")
        progress("making the case")
        case = draft(history, self._cells)
        if isinstance(case, str):
            return Retained(iteration=history.iteration, case=None, text=case)

        def said(text: str, stored: bool = False) -> Retained:
            return Retained(iteration=history.iteration, case=case.id if stored else None, text=text, draft=case)

        if not history.brief.settings.retain:
            return said("The script was not retained, because of --no-retain.")
        progress("storing the case")
        try:
            stored = store(case, history, self._bank)
        except DsagentError as error:
            return said(f"The script could not be stored. `dsagent cases promote` can add it later. {error}")
        if not stored:
            return said(f"The script was not retained: {case.id} already holds a better script for this task.")
        return said(f"Retained the script as the case {case.id}, for later runs.", stored=True)


def store(case: Case, history: History, bank: CaseBank) -> bool:
    """Stores the case unless the task's earlier script is better. If that was replayed, its score here counts."""
    replayed = {attempt.code: attempt for attempt in history.baselines if attempt.score is not None}

    def replaces(earlier: Case) -> bool:
        if rerun := replayed.get(history.example(earlier)):
            earlier = earlier.model_copy(update={"score": rerun.score})
        return not rivals.is_better(earlier, than=case)

    return bank.put(case, replaces)


def why_not(history: History) -> str | None:
    """Says why the last iteration's script does not deserve a case, or returns None if it does."""
    brief, attempt = history.brief, history.experiments[-1].attempt
    if attempt is None or not attempt.improved:
        return "There is nothing to retain, because the score did not improve."
    if leaks := brief.task.leaks:
        return f"The script was not retained: the leak warning on {leaks[0].name!r} is open, so its score may be false."
    if not (attempt.beats_constant or brief.settings.method.retains_every_gain):
        return "The script was not retained: its lead over the baseline could be luck."
    return None


def draft(history: History, cells: Cells) -> Case | str:
    """Returns the case that the last iteration makes, or the reason why it makes none."""
    brief, task, attempt = history.brief, history.brief.task, history.experiments[-1].attempt
    if why := why_not(history):
        return why
    assert attempt is not None
    steps = " ".join(experiment.plan.text for experiment in history.experiments if experiment.improved)
    quoted = cells.quoted_in([steps, attempt.code, *literals(attempt.code), task.query], _public(history))
    code = quoted.without_remarks(attempt.code)
    if column := quoted.column_in(code):
        return f"The script was not retained: it spells out a cell of {column!r}, and a case holds no rows."
    return Case(
        id=retained_id(task) + f"-{script_digest(code)[:8]}" * brief.settings.method.retains_every_gain,
        title=f"What worked on {task.spec.name}",
        text=f"These changes improved {task.metric}: {quoted.blanked(steps)}",
        banks=("insight", "solution"),
        kinds=(task.kind,),
        code={task.kind: code},
        origin="retained",
        author=brief.author or "unknown",
        credit=history.credit,
        columns=tuple(syntax.named_strings(code, task.column_names)),
        task=quoted.blanked(task.query, keep_common=True),
        metric=task.metric,
        score=attempt.score,
        higher_is_better=task.higher_is_better,
        run=brief.run,
        created=brief.started,
    ).model_copy(update=_inherited(history, attempt))


def _inherited(history: History, attempt: Attempt) -> dict[str, object]:
    """A script that began as a replay inherits that case's prior and needs, and its cost is scaled by its time here."""
    start = [leader for leader in history.leaders if not leader.iteration][-1]
    parent = next((hit.case for hit in history.replays if hit.case.id == start.case), None)
    if parent is None or parent.id == RANDOM_GUESS:
        return {}
    cost = parent.cost * attempt.seconds / (start.seconds or math.inf)
    return {"prior": parent.prior, "needs": parent.needs, "cost": round(max(cost, 0.1), 2)}


def _public(history: History) -> list[str]:
    """Lists the texts that owe nothing to the rows, and so hold no secret."""
    task = history.brief.task
    hits = [hit for retrieved in history.all(Retrieved) for hit in (*retrieved.cases, *retrieved.replays)]
    shipped = [history.example(hit.case) for hit in hits if hit.case.origin == "shipped"]
    names = [*task.column_names, *task.spec.target, *history.brief.script_task]
    bare = task.model_copy(update={"spec": task.spec.model_copy(update={"description": ""})})
    return [history.baselines[0].code, *shipped, *names, bare.query]
