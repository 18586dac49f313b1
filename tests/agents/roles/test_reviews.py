import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.replay import ReplayChatCompletionClient

import dsagent
from dsagent.agents.messages import Attempt, Plan, Ranking
from dsagent.agents.roles.reviewer import read_verdict
from support import LINEAR, WORSE, Answers, ScriptedModel, Spy, bank_with, block

pytestmark = pytest.mark.usefixtures("two_folds")


@pytest.mark.parametrize(
    ("answer", "verdict", "text"),
    [
        ("", "approve", ""),
        ("**APPROVE**", "approve", ""),
        ("r", "reject", ""),
        ("It reads the target.\nREJECT", "reject", "It reads the target."),
        ("stop: enough", "stop", "enough"),
        ("ADVICE: use logs", "advise", "use logs"),
        ("No trees, please", "advise", "No trees, please"),
        ("Stop words should go", "advise", "Stop words should go"),
        ("Reject outliers first", "advise", "Reject outliers first"),
        ("Approved loans should be weighted", "advise", "Approved loans should be weighted"),
        ("a ridge would do", "advise", "a ridge would do"),
    ],
)
def test_verdicts(answer, verdict, text):
    assert read_verdict(answer) == (verdict, text)


def test_advice_sends_a_plan_back_and_stays_in_later_prompts(run_with):
    model = ScriptedModel()
    run = run_with(model, review="plan", ask=Answers("No trees.", "", ""), iterations=2)
    assert [plan.text for plan in run.history.all(Plan, 1)] == ["Plan number 1.", "Plan number 2."]
    assert "No trees." not in model.prompts["plan"][0]
    assert all(
        "No trees." in p for p in (*model.prompts["plan"][1:], *model.prompts["write"], model.prompts["rank"][1])
    )
    assert "Plan number 1." not in model.prompts["write"][0]


def test_a_rejected_plan_is_not_programmed(run_with):
    model = ScriptedModel()
    run = run_with(model, review="plan", ask=Answers("reject: too slow", ""), iterations=2)
    assert len(model.prompts["write"]) == 1
    assert "too slow" in model.prompts["plan"][1]
    assert (run.result.iterations, run.result.iterations_ran) == (2, 1)


@pytest.mark.parametrize("answers", [["reject"], ["stop"], ["Use both columns.", ""]])
def test_a_script_that_is_not_approved_never_reaches_the_sandbox(seat_model, sandbox, table_path, answers):
    spy = Spy(sandbox)
    seat_model(ScriptedModel(write=[block(WORSE), block(LINEAR)]), within=spy)
    options = {"iterations": 1, "replays": 0, "show": False}
    run = dsagent.develop(table_path, target="y", review="script", ask=Answers(*answers), **options)
    assert spy.jobs
    assert not any(b'[["b"]]' in job["solution.py"] for job in spy.jobs)
    assert (run.result.status, run.result.best_from) == ("completed", "agents" if answers[1:] else "constant")


def test_stop_keeps_the_best_so_far(run_with):
    run = run_with(ScriptedModel(), review="iteration", ask=Answers("stop"), iterations=5)
    assert (run.result.iterations, run.script, len(run.result.retained)) == (1, LINEAR.lstrip(), 1)


@pytest.mark.parametrize("point", ["result", "iteration"])
def test_a_rejected_result_is_neither_the_model_nor_retained(run_with, bank, point):
    allowed = LINEAR.replace('["a", "b"]', '["a"]').lstrip()
    model = ScriptedModel(write=[block(LINEAR), block(allowed)])
    run = run_with(model, review=point, ask=Answers("reject: b is not known in time", ""), iterations=2)
    assert (run.script, run.result.blend) == (allowed, {})
    assert run.history.all(Attempt)[1].status == "withdrawn"
    assert [case.code["tabular_regression"] for case in bank.cases() if case.origin == "retained"] == [allowed]


@pytest.mark.parametrize(("answer", "stored"), [("", 1), ("reject", 0)])
def test_retaining_waits_for_approval(run_with, bank, answer, stored):
    run = run_with(ScriptedModel(), review="retain", ask=Answers(answer))
    assert sum(case.origin == "retained" for case in bank.cases()) == stored
    assert run.script == LINEAR.lstrip()


def test_an_agent_cannot_send_a_step_back_for_ever(run_with):
    nag = AssistantAgent("nag", ReplayChatCompletionClient(["ADVICE: think again."] * 10))
    run = run_with(ScriptedModel(), reviewers={"ranking": nag})
    assert len(run.history.all(Ranking, 1)) == 3
    assert run.result.best_from == "agents"


def test_a_deployment_whose_script_is_rejected_replays(seat_model, table_path, tmp_path):
    seat_model(ScriptedModel(), using=bank_with(tmp_path, "ridge-regressor"))
    run = dsagent.deploy(table_path, target="y", review="script", ask=Answers("r"), show=False)
    assert (run.result.status, run.result.replayed) == ("replayed", "ridge-regressor")
