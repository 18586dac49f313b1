"""Finds what would make a score too good and only the user can settle. It reads no sealed label."""

import shlex
from collections.abc import Iterator

from dsagent.tasks.profile.giveaways import giveaways
from dsagent.tasks.scoring.splits import Split
from dsagent.tasks.summary import Leak
from dsagent.tasks.task import Task


def find_leaks(task: Task, split: Split) -> tuple[list[Leak], list[str]]:
    """Returns the open leaks, and notes on those that the user trusts."""
    trust = task.spec.trust
    found = {leak.name: leak for leak in (*task.leaks, *giveaways(task, split.development), *_side_tables(task))}
    notes = [f"{leak.text} You trust it." for name, leak in found.items() if name in trust]
    notes += [f"--trust {name} changes nothing." for name in trust if name not in (*found, *task.trusted)]
    return [leak for name, leak in found.items() if name not in trust], notes


def how_to_settle(leak: Leak) -> str:
    name = shlex.quote(leak.name)
    drop = f" To leave it out, pass --drop {name}." * leak.droppable
    return f"{leak.text} {leak.remedy}{drop} If all is well, pass --trust {name}."


def _side_tables(task: Task) -> Iterator[Leak]:
    X, time = task.train.X, task.spec.time_column
    remedy = "Use it only if all that it holds will be known when you predict."
    for join in task.joins:
        keys = [key.name for key in join.keys]
        if join.later:
            yield Leak(name=join.name, text=f"{join.name} tells of the future: {join.later}.", remedy=remedy)
            continue
        is_blind = join.later is None and join.aggregated and time and time not in keys and set(keys) <= set(X)
        if is_blind and (X.groupby(keys)[str(time)].nunique() > 1).mean() > 0.05:
            text = f"{join.name} is summed up whole, so a key's earlier rows may be told of what happened later."
            yield Leak(name=join.name, text=text, remedy=remedy)
