"""How a run read and divided its rows, so that it can be carried on with the same."""

from pathlib import Path

from dsagent.agents.messages import Brief
from dsagent.tasks.errors import InputError
from dsagent.tasks.loading import load_task
from dsagent.tasks.task import Task


def load_again(run: Path, brief: Brief, source: Path) -> Task:
    task = load_task(source, brief.given or brief.task.spec)
    if [task.digest, *task.other_digests.values()] != [brief.task.digest, *brief.task.other_digests.values()]:
        raise InputError(f"{source} has changed since the run began. Give the same with --data, or start anew.")
    return task
