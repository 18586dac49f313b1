"""Under `--protocol paper`, the agents start from a random guess and cases are found by description alone."""

from collections.abc import Collection

from dsagent.agents.scripts.repair import assemble
from dsagent.casebank.bank import CaseBank
from dsagent.casebank.case import Case, Hit
from dsagent.casebank.catalogue import AUTHOR, constant_script, random_functions
from dsagent.tasks.summary import TaskSummary

RANDOM_GUESS = "random-guess"


def random_guess(kind: str) -> Case:
    return Case(
        id=RANDOM_GUESS,
        title="A random guess",
        text="Draws each prediction from the training rows' targets.",
        banks=("solution",),
        kinds=(kind,),
        code={kind: assemble(random_functions(kind), constant_script(kind))[0]},
        origin="shipped",
        author=AUTHOR,
    )


def query(task: TaskSummary) -> str:
    """Returns the task's description, or its kind and metric if it has none."""
    return task.spec.description or task.kind_in_words


def nearest(bank: CaseBank, task: TaskSummary, among: Collection[Case], count: int) -> list[Hit]:
    """Finds cases of any kind by the description alone. Advice comes as text, and a solution with its script."""
    others = {case.id for case in bank.cases()} - {case.id for case in among}
    hits = bank.search(query(task), count, without=others) if count else []
    return [hit.model_copy(update={"case": _shown(hit.case, task.kind)}) for hit in hits]


def _shown(case: Case, kind: str) -> Case:
    script = case.code.get(kind) or next(iter(case.code.values()), "")
    return case.model_copy(update={"code": {kind: script} if "solution" in case.banks else {}})
