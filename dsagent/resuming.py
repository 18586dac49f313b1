"""What it takes to carry a run on."""

from functools import partial
from pathlib import Path

from dsagent.agents.history import History
from dsagent.agents.messages import HUMAN, NO_MODEL
from dsagent.casting import Guests, check_same
from dsagent.job import Job
from dsagent.orchestration.deployment import Deployment
from dsagent.orchestration.development import Development
from dsagent.orchestration.stored_split import load_again
from dsagent.tasks.errors import InputError


def to_resume(
    run: Path, history: History, data: Path | None, sandbox: str | None, guests: Guests, finish: bool = False
) -> Job:
    brief = history.brief
    if brief.refitting:
        raise InputError(f"{run} is a refit, which spends nothing but time. Start it again.")
    if finish and not history.best:
        raise InputError(f"{run} has no script yet. Carry it on without --finish.")
    if not finish:
        check_same(brief, guests)
    source = data or (run / "data" if (run / "data").is_dir() else Path(brief.data))
    if not source.exists():
        raise InputError(f"The run's data is no longer at {source}. Say where it is with --data.")

    load = partial(load_again, run, brief, source)
    # Whoever resumes takes every seat and review that a person had.
    update: dict[str, object] = {
        "sandbox": sandbox or brief.settings.sandbox.replace("unconfined", "auto"),
        "human": tuple(role.lower() for role, name in brief.seats.items() if name == HUMAN),
        "review": tuple(point for point, name in brief.reviewers if name == HUMAN),
    }
    if finish:
        guests = Guests()
        update |= {"model": NO_MODEL, "base_url": None, "human": (), "review": (), "seats": {}}
    stage, settings = Deployment if brief.adaptation else Development, brief.settings.model_copy(update=update)
    return Job(stage, source, load, settings, run, guests, adaptation=brief.adaptation, earlier=brief, finishing=finish)
