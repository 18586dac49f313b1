"""Lists the user's data that an export carries."""

from dsagent.orchestration.runs.finished_run import FinishedRun
from dsagent.runtime.saved import DESCRIPTION, LATEST

JOIN_TABLE = "model/join-{}.parquet"


def carried_data(run: FinishedRun) -> list[str]:
    """One sentence for each kind of file."""
    intake, first = run.model.intake, run.model.members[0]
    sentences = []
    for number, join in enumerate(intake.joins.values()):
        what = "a summary of the rows" if join.aggregated else "the cells"
        sentences.append(
            f"{JOIN_TABLE.format(number)} holds all {len(join.cells):,} keys of {join.name}, with {what} of each in "
            f"{_listed(list(join.cells.columns))}."
        )
    if intake.latest is not None:
        names = [column.name for column in intake.columns if column.name in intake.latest]
        sentences.append(
            f"{LATEST} holds the last training row of each of {len(intake.latest):,} series, with {_listed(names)}."
        )
    labels = " and the class labels" if first.coding.classes else ""
    return [
        *sentences,
        f"{DESCRIPTION}, schema.json and MODEL_CARD.md hold the task's description, the names of the files and "
        f"columns{labels}. A warning on the card can quote a cell.",
        "The fitted models in model/ can hold categories, words, a series' history or whole training rows, and the "
        "scripts can quote cells.",
    ]


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:12])) + f" and {len(names) - 12} more columns" * (len(names) > 12)
