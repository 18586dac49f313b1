"""Works out what the track records of other tasks say about a new one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from dsagent.casebank.case import Case
from dsagent.casebank.track import CaseResult, Profile, TrackRecord, record_id, script_digest
from dsagent.tasks.summary import TaskSummary

PRIOR_WEIGHT = 0.15
"""A prior counts as this many records. A task with a very similar profile counts 1, and an ordinary one about 0.25."""
SAME_TASK_WEIGHT = 5.0
HALF_MERIT = 0.04
"""A solution whose error is this share above the best one's earns half as much."""
IN_VAIN = -0.5
"""A fruitless plan counts this much, against 1 for a gain, because the fault is often the model's."""


def likeness(one: Profile, other: Profile) -> float:
    """Returns 1 for the same profile, and less towards 0 as the profiles differ."""
    if one.kind.rpartition("_")[0] != other.kind.rpartition("_")[0]:
        return 0.0

    def decades(a: int, b: int) -> float:
        return abs(math.log10(a + 1) - math.log10(b + 1))

    traits = set(one.traits), set(other.traits)
    mix = sum(
        abs(one.types.get(name, 0) / max(1, one.columns) - other.types.get(name, 0) / max(1, other.columns))
        for name in one.types.keys() | other.types.keys()
    )
    distance = (
        1.5 * (one.kind != other.kind)
        + 0.2 * (one.metric != other.metric)
        + 1.0 * len(traits[0] ^ traits[1]) / max(1, len(traits[0] | traits[1]))
        + 0.6 * decades(one.rows, other.rows)
        + 0.4 * decades(one.columns, other.columns)
        + 0.3 * decades(one.outputs, other.outputs)
        + 0.3 * decades(one.horizon, other.horizon)
        + 0.25 * mix
    )
    return math.exp(-distance)


def promise(
    cases: Iterable[Case], priors: Mapping[str, float], task: TaskSummary, records: Iterable[TrackRecord]
) -> dict[str, float]:
    """Returns each solution's prior, moved by how it did against the others.

    A record's winner is pulled towards the highest prior among those that it met, and the rest towards less the
    further they fell behind. So priors need not sum to 1, and beating weak rivals earns little.
    """
    by_id = {case.id: case for case in cases}
    votes = {name: [(PRIOR_WEIGHT, priors[name])] for name in by_id}
    for weight, record in _weighed(task, records):
        met = [o for o in record.solutions if o.case in by_id and _counts(o, by_id[o.case], record.profile.kind)]
        # How a case did without the trait that it is made for says nothing of how it does with it.
        lacking = set(task.traits) - set(record.profile.traits)
        met = [outcome for outcome in met if not lacking & set(by_id[outcome.case].excels)]
        errors = {outcome.case: outcome.error for outcome in met if outcome.error}
        if len(errors) > 1:
            best, top = min(errors.values()), max(priors[name] for name in errors)
            for name, error in errors.items():
                votes[name].append((weight, top / (1 + (error / best - 1) / HALF_MERIT)))
        for outcome in met:
            if outcome.status == "failed":
                votes[outcome.case].append((weight, 0.0))
    return {name: _mean(cast) for name, cast in votes.items()}


def helpfulness(task: TaskSummary, records: Iterable[TrackRecord]) -> dict[str, float]:
    """Rates each insight that has been planned from: towards 1 if it helped on similar tasks, and below 0 if not."""
    votes: dict[str, list[tuple[float, float]]] = defaultdict(lambda: [(PRIOR_WEIGHT, 0.0)])
    for weight, record in _weighed(task, records):
        for outcome in record.insights:
            if outcome.status != "timeout":
                votes[outcome.case].append((weight, 1.0 if (outcome.error or 1) < 1 else IN_VAIN))
    return {name: _mean(cast) for name, cast in votes.items()}


def _weighed(task: TaskSummary, records: Iterable[TrackRecord]) -> list[tuple[float, TrackRecord]]:
    profile, own = Profile.of(task), record_id(task)
    return [(SAME_TASK_WEIGHT if record.id == own else likeness(profile, record.profile), record) for record in records]


def _counts(outcome: CaseResult, case: Case, kind: str) -> bool:
    """Whether a result still applies. A revised shipped case keeps its scores, but not its failures."""
    same = outcome.script == script_digest(case.code.get(kind, ""))
    return same or (case.origin == "shipped" and outcome.status == "scored")


def _mean(votes: list[tuple[float, float]]) -> float:
    return sum(weight * value for weight, value in votes) / sum(weight for weight, _ in votes)
