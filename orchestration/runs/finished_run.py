"""Opens a run that has a model, for `predict`, `refit` and `export`."""

from dataclasses import dataclass
from pathlib import Path

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Finished
from dsagent.orchestration.runs.transcript import read_run
from dsagent.runtime.errors import InputError
from dsagent.runtime.saved import DESCRIPTION, SavedModel, load_model


@dataclass(frozen=True)
class FinishedRun:
    path: Path
    history: History
    model: SavedModel


def open_run(path: Path, unfinished: bool = False) -> FinishedRun:
    """With `unfinished`, the best script of a run that was stopped will do."""
    history = read_run(path)
    remedy = "`dsagent resume` carries it on, and with --finish ends it at once."
    is_interim = not history.all(Finished)
    if is_interim and not (unfinished and (path / DESCRIPTION).exists()):
        raise InputError(f"{path} has no final model: the run did not finish. {remedy}")
    model = load_model(path)
    attempts = history.all(Attempt)
    if not all(0 <= member.attempt < len(attempts) for member in model.members):
        raise InputError(f"The model in {path} is damaged (its script is not in the transcript). Restore it.")
    if is_interim:
        number = model.members[0].attempt
        if attempts[number].status == "withdrawn":
            raise InputError(f"The run did not finish, and its script {number} was rejected or withdrawn. {remedy}")
        model.notes.append(f"The run did not finish, so this is its best model so far: script {number}. {remedy}")
    return FinishedRun(path, history, model)
