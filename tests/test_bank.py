"""The bank from Python, and cases that the user names."""

import json
from pathlib import Path

import pytest

from dsagent import Bank, InputError, Paused, resume, scripting
from dsagent.agents.messages import Plan, Retrieved
from stepping import HARMFUL, LINE, PRODUCT, SQUARE, bank_of, curved, step
from support import LINEAR, WORSE, Answers, ScriptedModel, block

pytestmark = pytest.mark.usefixtures("two_folds", "dsagent")


def test_cases_are_added_listed_found_and_removed(dsagent):
    bank = Bank()
    Path("curing.md").write_text("# Curing\nConcrete hardens with the logarithm of its age.")
    (written,) = bank.add("curing.md", kind="regression", author="bo")
    typed = bank.add_text("Lag the *sales* by a week.", "Lags", kind="time_series")
    assert (written.title, written.author, typed.text) == ("Curing", "bo", "Lag the *sales* by a week.")
    assert {case.id for case in bank.list()[:2]} == {written.id, typed.id}
    assert [case.id for case in bank.list()] == [
        case["id"] for case in json.loads(dsagent("cases", "list", "--json")[1])
    ]
    assert typed not in bank.list("tabular")
    assert bank.search("concrete hardens with age", kind="tabular", limit=1)[0].case == bank.get(written.id)
    bank.remove(written.id)
    assert Bank(shipped_cases=False).list() == [typed]


def test_a_run_takes_a_bank_with_all_its_options(table_path, warm_sandbox, tmp_path):
    bank = Bank(tmp_path / "mine", shipped_cases=False)
    Path("line.py").write_text(LINEAR)
    (case,) = bank.add("line.py", solution=True, task="Fit a line.", kind="tabular_regression")
    run = scripting.develop(table_path, target="y", model="none", trials=0, bank=bank, show=False)
    assert [attempt.case for attempt in run.history.candidates] == [case.id]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda bank: bank.add(), InputError, "Name a file"),
        (lambda bank: bank.add("gone.md"), InputError, "gone.md"),
        (lambda bank: bank.add("a.md", titel="x"), TypeError, "title"),
        (lambda bank: bank.add_text(" ", "x"), InputError, "empty"),
        (lambda bank: bank.search("x", limit=0), InputError, "at least one"),
        (lambda bank: bank.list("tabluar"), InputError, "No case is for the kind"),
    ],
)
def test_a_wrong_call_says_why(call, error, words):
    with pytest.raises(error, match=words):
        call(Bank())


def advice(tmp_path):
    near = [step(f"near-{n}", "", text="Predict y in a table of numbers.") for n in range(7)]
    return bank_of(tmp_path, *near, step("far", "", text="Zebras.", needs=("has_text",)))


def offered(history):
    return [[hit.case.id for hit in each.cases] for each in history.all(Retrieved) if each.cases]


def test_a_named_case_stays_before_the_ranker_until_a_plan_draws_on_it(develop, tmp_path):
    model = ScriptedModel(rank=["[2] > [1]", "[1] > [2]"], write=[block(WORSE), block(LINEAR)])
    run = develop(model, using=advice(tmp_path), case=["far"], iterations=3)
    assert [(len(names), "far" in names) for names in offered(run.history)] == [(5, True), (5, True), (5, False)]
    assert [plan.case == "far" for plan in run.history.all(Plan)] == [False, True, False]
    assert "[1] far (the user asks for this one)" in model.prompts["rank"][0]


def test_it_is_still_offered_after_a_pause_and_may_be_named_to_continue(seat_model, table_path, tmp_path):
    seat_model(ScriptedModel(), using=advice(tmp_path))
    options = {"target": "y", "replays": 0, "iterations": 2, "trials": 0, "show": False, "model": "m", "out": "run"}
    with pytest.raises(Paused):
        scripting.develop(table_path, case="far", human="planner", ask=Answers(), **options)
    run = resume("run", ask=Answers("Fit a line.", "Fit it again."), show=False)
    assert [names[0] for names in offered(run.history)] == ["far", "far"]
    further = run.continue_(iterations=1, case="near-6", ask=Answers("Once more."), show=False)
    assert offered(further.history)[-1][0] == "near-6"


def test_a_deployment_starts_from_the_named_solution_or_step(deploy, tmp_path):
    worse = step("worse", LINE.replace("model.predict(", "0.9 * model.predict("), banks=("solution",), prior=0.1)
    bank = bank_of(tmp_path, worse, step("product", PRODUCT), step("square", SQUARE), step("harmful", HARMFUL))
    tried = deploy(data=curved(tmp_path), using=bank, case=["worse"]).history.candidates
    assert tried[0].case == "worse"
    tried = deploy(data=curved(tmp_path), using=bank, case=["square"]).history.candidates
    assert [attempt.case for attempt in tried] == ["line", "square"]
    deploy(model := ScriptedModel(), curved(tmp_path), using=bank, case=["worse"])
    assert "0.9 * model.predict(" in model.prompts["adapt"][0]


@pytest.mark.parametrize(
    ("name", "call", "words"),
    [
        ("lien", scripting.develop, "There is no case 'lien'.*line"),
        ("words", scripting.develop, "is for text_regression, and this task is tabular_regression"),
        ("line", scripting.develop, "this run has none. Name a --model"),
        ("plain", scripting.deploy, "is advice, with no script"),
        ("named", scripting.deploy, "names the column 'width'.*Give a --model"),
    ],
)
def test_a_case_that_the_run_cannot_use_is_refused(seat_model, table_path, tmp_path, name, call, words):
    cases = step("words", "", kinds=("text_regression",)), step("plain", ""), step("named", PRODUCT, columns=("width",))
    seat_model(using=bank_of(tmp_path, *cases))
    with pytest.raises(InputError, match=words):
        call(table_path, target="y", model="none", case=name, out="run", show=False)
    assert not Path("run").exists()
