"""How priors and track records order the cases."""

import pytest

from dsagent.agents.cases.selection import order_replays
from dsagent.casebank.case import Case
from dsagent.casebank.track import CaseResult, Profile, record_id
from dsagent.tasks.profile.summarising import summarise
from dsagent.tasks.scoring.splits import make_split
from support import LINEAR, WORSE, linear_table, load, track

KIND = "tabular_regression"


def solution(name, prior, code=WORSE, **more):
    values = {"title": name, "text": name, "banks": ("solution",), "origin": "shipped", "author": "test"} | more
    return Case(id=name, kinds=(KIND,), code={KIND: code}, prior=prior, **values)


CASES = [solution("linear", 0.3), solution("boost", 0.9), solution("forest", 0.6)]


@pytest.fixture
def task(tmp_path):
    loaded = load(tmp_path, linear_table(), description="linear linear linear")
    return summarise(loaded, make_split(loaded, 0))


def order(task, *records, cases=CASES):
    return [case.id for case in order_replays(cases, task, records)]


def like(task, **changes):
    return Profile.of(task).model_copy(update=changes)


def test_a_case_that_excels_at_a_trait_of_the_task_goes_first(task):
    cases = [*CASES, solution("apt", 0.2, excels=("small",)), solution("other", 0.1, excels=("covariates",))]
    assert order(task, cases=cases) == ["apt", "boost", "forest", "linear", "other"]


def test_only_tasks_with_its_trait_count_against_a_case_that_excels(task):
    cases = [*CASES, solution("apt", 0.2, excels=("small",))]
    assert order(task, track("a", like(task, traits=()), apt=2.0, boost=1.0), cases=cases)[0] == "apt"
    assert order(task, track("a", like(task), apt=2.0, boost=1.0), cases=cases)[0] == "boost"


def test_a_cold_bank_goes_by_prior_and_not_by_words(task):
    assert order(task) == ["boost", "forest", "linear"]


@pytest.mark.parametrize("scale", [1, 0.1])
def test_one_record_of_an_ordinary_neighbour_changes_the_first(task, scale):
    cases = [case.model_copy(update={"prior": case.prior * scale}) for case in CASES]
    neighbour = like(task, rows=600, columns=9, metric="mae", traits=("small", "numbers", "missing"))
    assert order(task, track("a", neighbour, linear=1.0, boost=1.1, forest=1.2), cases=cases)[0] == "linear"
    assert order(task, track("a", neighbour, linear=1.0, boost=1.002, forest=1.2), cases=cases)[0] == "boost"


def test_like_tasks_count_more_and_other_modalities_not_at_all(task):
    near = track("near", like(task, rows=150), linear=1.0, boost=1.2, forest=1.2)
    far = like(task, rows=200_000, columns=300, traits=("large", "wide"))
    assert order(task, near, *(track(n, far, linear=1.2, boost=1.2, forest=1.0) for n in "abc"))[0] == "linear"
    assert order(task, track("text", like(task, kind="text_regression"), linear=1.0, boost=2.0))[0] == "boost"


def test_the_tasks_own_record_outweighs_its_neighbours(task):
    own = track(record_id(task), like(task), linear=1.1, boost=1.1, forest=1.0)
    assert order(task, own, *(track(n, like(task), linear=1.0, boost=1.1, forest=1.1) for n in "ab"))[0] == "forest"


def test_a_failure_counts_until_the_script_changes_and_a_timeout_never(task):
    assert order(task, track("a", like(task), boost=None))[-1] == "boost"
    assert order(task, track("a", like(task), code=LINEAR, boost=None))[0] == "boost"
    slow = track("a", like(task)).model_copy(update={"solutions": (CaseResult(case="boost", status="timeout"),)})
    assert order(task, slow) == order(task)


def test_winning_alone_or_against_the_weak_earns_little(task):
    assert order(task, track("a", like(task), linear=1.0)) == order(task)
    assert order(task, track("a", like(task), linear=1.0, forest=1.5)) == ["boost", "linear", "forest"]


def test_only_what_can_run_unchanged_is_replayed(task):
    cases = [
        *CASES,
        solution("ours", 0.1, origin="added", columns=("a", "b")),
        solution("theirs", 1, origin="added", columns=("a", "price")),
        solution("notebook", 1, "print(1)", origin="added"),
        solution("skewed", 1, needs=("skewed",)),
        solution("advice", 1, banks=("insight",)),
    ]
    assert order(task, cases=cases) == ["ours", "boost", "forest", "linear"]


def test_merging_keeps_results_over_timeouts_and_can_be_repeated():
    earlier = track("a", updated="1", boost=1.0, linear=1.5).model_copy(update={"constant": 3.0})
    outcomes = (CaseResult(case="boost", status="timeout"), CaseResult(case="forest", status="scored", error=1.0))
    later = track("a", updated="2").model_copy(update={"solutions": outcomes, "constant": 2.0})
    merged = earlier.merged_with(later)
    assert {o.case: o.error for o in merged.solutions} == pytest.approx(
        {"boost": 1, "linear": 1.5, "forest": 1.5}, rel=1e-4
    )
    assert later.merged_with(earlier) == merged == merged.merged_with(merged) == merged.merged_with(later)
