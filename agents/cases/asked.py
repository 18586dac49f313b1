"""The cases that the user names with --case go before those that the Retriever finds."""

from collections.abc import Iterable

from dsagent.agents.cases.selection import meets_contract
from dsagent.agents.history import History
from dsagent.agents.messages import Plan
from dsagent.agents.scripts import wrapping
from dsagent.agents.settings import Adaptation, Settings
from dsagent.casebank.bank import CaseBank
from dsagent.casebank.case import Case, Hit
from dsagent.runtime.errors import InputError
from dsagent.tasks.summary import TaskSummary


def asked_for(cases: Iterable[Case], settings: Settings) -> list[Hit]:
    """A case that has been removed since the run began is left out."""
    known = {case.id: case for case in cases}
    return [Hit(case=known[name], similarity=0) for name in settings.case if name in known]


def waiting(cases: Iterable[Case], history: History) -> list[Hit]:
    """Lists those on which no plan has drawn since the user named them."""
    earlier = history.brief.continues
    used = {plan.case for plan in history.all(Plan) if not earlier or plan.iteration > earlier.iterations}
    return [hit for hit in asked_for(cases, history.brief.settings) if hit.case.id not in used]


def first(asked: list[Hit], found: Iterable[Hit]) -> list[Hit]:
    names = {hit.case.id for hit in asked}
    return [*asked, *(hit for hit in found if hit.case.id not in names)]


def check(bank: CaseBank, settings: Settings, task: TaskSummary, how: Adaptation | None) -> None:
    """Refuses a case that the run could not use."""
    for case in map(bank.get, settings.case):
        if task.kind not in case.kinds:
            raise InputError(f"The case {case.id} is for {', '.join(case.kinds)}, and this task is {task.kind}.")
        if how:
            _check_adaptable(case, settings, task, how)
        elif not settings.uses_cases:
            raise InputError(f"--variant {settings.variant} uses no cases. Leave out --variant or --case.")
        elif not settings.iterations:
            raise InputError(
                "--case is for the agents, and this run has none. Name a --model, and leave --iterations above 0."
            )


def _check_adaptable(case: Case, settings: Settings, task: TaskSummary, how: Adaptation) -> None:
    code = case.code.get(task.kind, "")
    if how.advice or how.random_example or not (how.examples and settings.method.finds_by_profile):
        raise InputError("--case chooses the example. Leave out --advice, --random-example, --examples and --protocol.")
    if not ("solution" in case.banks and code) and not wrapping.is_step(code):
        raise InputError(f"The case {case.id} is advice, with no script to adapt. `dsagent develop --case` can use it.")
    lacking = [name for name in case.columns if name not in task.column_names]
    if not settings.iterations and (lacking or not meets_contract(code)):
        why = f"names the column {lacking[0]!r}, which this data lacks" if lacking else "has no `fit` and `predict`"
        raise InputError(f"The case {case.id} {why}, so it needs a language model to adapt it. Give a --model.")
