"""A person joins a run from outside its process: takes a seat, reviews, pauses or ends it."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dsagent import InputError, Paused, Run, deploy, hinting, resume
from dsagent.agents.messages import Attempt, Control, OutOfTime, Plan, Review
from dsagent.agents.people import EDIT, Question
from dsagent.orchestration import desk
from dsagent.orchestration.runs import inbox, questions, transcript
from dsagent.orchestration.runs.authorship import author_of
from dsagent.orchestration.runs.transcript import read_run
from dsagent.views.answer import cautions
from support import BROKEN, LINEAR, WORSE, Answers, Overheard, ScriptedModel, bank_with, block

pytestmark = pytest.mark.usefixtures("two_folds")
RUN = Path("run")


def request(action, seat=""):
    hinting.request(RUN, read_run(RUN), action, seat)


def taking(*seats, **replies):
    """The seats are asked for while the Ranker speaks."""
    return Overheard("rank", lambda: [request("take", seat) for seat in seats], **replies)


def kinds(run, start):
    types = [message.type for message in run.transcript]
    return types[types.index(start) :]


@pytest.fixture
def visitor(monkeypatch):
    """Each time that the run waits, the next of the deeds is done. A text is grace's answer."""

    def expect(*deeds):
        left, asked = list(deeds), []

        def wait(seconds):
            asked.append(questions.open_question(RUN))
            deed = left.pop(0)
            questions.answer(RUN, asked[-1].id, deed, "grace") if isinstance(deed, str) else deed()

        monkeypatch.setattr(desk, "time", type("Time", (), {"monotonic": lambda: 0, "sleep": wait}))
        return asked

    return expect


def test_a_seat_is_taken_answered_and_given_back_with_its_question_open(run_with, visitor):
    asked = visitor("Fit a line.", lambda: request("give_back", "Planner"))
    model = taking("Planner", "Planner")
    run = run_with(model, iterations=3, out=RUN)
    assert [(each.seat, each.question.draft) for each in asked] == [("Planner", f"Plan number {n}.") for n in (1, 2)]
    assert [(plan.text, plan.human, plan.calls[-1].by) for plan in run.history.all(Plan)] == [
        ("Fit a line.", True, "grace"),
        ("Plan number 2.", False, ""),
        ("Plan number 3.", False, ""),
    ]
    assert [(c.source, c.action) for c in run.history.all(Control)] == [("ada", "take"), ("ada", "give_back")]
    assert run.result.usage["Planner"].calls == 3
    assert not [*RUN.glob("inbox/[!.]*"), *RUN.glob(".question*")]


def test_an_edit_takes_the_place_of_a_plan_or_a_script_and_is_not_reviewed_again(run_with, visitor):
    asked = visitor("advice: Be brief.", f"{EDIT}Move: draft\nUse b alone.", f"{EDIT}{WORSE}")
    model = taking("plan", "script")
    run = run_with(model, out=RUN)
    assert [each.seat for each in asked] == ["plan", "plan", "script"]
    assert [review.verdict for review in run.history.all(Review)] == ["advise", "edit", "edit"]
    plan = run.history.plan
    assert (plan.move, plan.text, plan.calls[0].by, len(model.prompts["plan"])) == ("draft", "Use b alone.", "grace", 2)
    assert "Use b alone." in model.prompts["write"][0]
    assert [attempt.code for attempt in run.history.all(Attempt, 1)] == [WORSE.lstrip()]
    assert author_of(run.history, run.history.last(Attempt)) == "written by a person (grace)"


def test_the_debuggers_script_can_be_sent_back_and_a_review_given_up(run_with, visitor):
    visitor("approve", "advice: Use a as well.", lambda: request("give_back", "script"))
    model = taking("script", write=[block(BROKEN)], rewrite=[block(WORSE), block(LINEAR)])
    run = run_with(model, out=RUN)
    assert kinds(run, "script")[:8] == [
        "script",
        "review",
        "attempt",
        "script",
        "review",
        "script",
        "control",
        "attempt",
    ]
    assert run.script == LINEAR.lstrip()


def test_a_pause_takes_hints_and_finishing_keeps_the_best_so_far(run_with, visitor):
    visitor(lambda: hinting.send(RUN, "Try trees."), lambda: request("go_on"))
    model = Overheard("write", lambda: request("pause"))
    model.happenings["log"] = lambda: request("finish")
    run = run_with(model, iterations=3, out=RUN)
    assert kinds(run, "script") == ["script", "control", "hint", "control", "attempt", "log", "out_of_time", "finished"]
    end = run.history.last(OutOfTime)
    assert (end.source, end.human, run.result.status, run.result.best_from) == ("ada", True, "completed", "agents")
    with pytest.raises(InputError, match="search is over"):
        request("take", "Planner")


def test_finishing_closes_an_open_review_and_runs_nothing_more(run_with, visitor):
    visitor(lambda: request("finish"))
    run = run_with(taking("script"), out=RUN)
    assert kinds(run, "script") == ["script", "out_of_time", "finished"]


@pytest.mark.parametrize(
    ("seat", "deed", "why"),
    [
        ("Adapter", block(WORSE), "No candidate beat the replay"),
        ("script", "reject: Too plain.", "The Adapter's script was turned down"),
        ("script", lambda: request("finish"), "The run ended before a script of the Adapter's was tried"),
    ],
    ids=["seat", "rejection", "finish"],
)
def test_a_deployment_is_joined_and_says_why_its_model_is_the_replay(
    seat_model, table_path, tmp_path, visitor, monkeypatch, seat, deed, why
):
    def append_and_take(path, message):
        append(path, message)
        if message.type == "retrieved":
            request("take", seat)

    append, asked = transcript.append, visitor(deed)
    monkeypatch.setattr(transcript, "append", append_and_take)
    seat_model(ScriptedModel(), using=bank_with(tmp_path, "ridge-regressor"))
    run = deploy(table_path, target="y", model="m", show=False, out=RUN)
    assert ([each.seat for each in asked], run.result.status) == ([seat], "replayed")
    assert any(part.text.startswith(f"{why}, so the model is") for part in cautions(run.result, run.history))


def test_finishing_waits_for_the_first_score_and_leaves_the_other_replays(run_with, monkeypatch):
    def append_and_ask(path, message):
        append(path, message)
        if message.type == "retrieved":
            inbox.put_finish(RUN, "grace")

    append = transcript.append
    monkeypatch.setattr(transcript, "append", append_and_ask)
    run = run_with(None, replays=2, out=RUN)
    assert kinds(run, "retrieved") == ["retrieved", "attempt", "out_of_time", "finished"]


def test_a_seat_and_its_answer_outlast_a_crash_and_nothing_is_paid_twice(run_with, visitor, seat_model):
    def answer_and_crash():
        questions.answer(RUN, questions.open_question(RUN).id, "Fit a line.", "grace")
        shutil.copytree(RUN, "crashed")

    visitor(answer_and_crash)
    whole = run_with(taking("Planner"), out=RUN)
    later = seat_model(ScriptedModel())
    run = resume("crashed", show=False)
    assert (run.history.plan.text, later.prompts["plan"]) == ("Fit a line.", [])
    assert (kinds(run, "brief"), run.result.tokens) == (kinds(whole, "brief"), whole.result.tokens)


@pytest.mark.parametrize("note", [("take", "Planner"), ("pause",)])
def test_a_run_that_nobody_attends_to_stops_and_can_be_resumed(run_with, visitor, monkeypatch, note):
    model = Overheard("rank", lambda: request(*note))
    with monkeypatch.context() as patch:
        patch.setattr(desk, "PATIENCE", -1)
        with pytest.raises(Paused):
            run_with(model, out=RUN)
    assert Run.open(RUN).result.status == "waiting"
    visitor(lambda: request("give_back", "Planner"))
    run = resume(RUN, show=False)
    assert (run.history.plan.text, len(model.prompts["plan"]), run.result.tokens) == ("Plan number 1.", 1, 440)


def test_a_seat_from_the_command_line_can_be_given_back_or_asked_in_the_browser(run_with, visitor, monkeypatch):
    at_the_terminal = Answers()
    model = Overheard("rank", lambda: request("give_back", "Planner"))
    monkeypatch.setenv("DSAGENT_ASK_IN_BROWSER", "1")
    visitor("reject: Too plain.")
    run = run_with(model, human="planner", review="plan", ask=at_the_terminal, out=RUN)
    assert (at_the_terminal.questions, run.history.plan.human) == ([], False)
    assert [(review.verdict, review.text) for review in run.history.all(Review)] == [("reject", "Too plain.")]


def test_of_many_answers_one_wins_and_the_others_are_told():
    def answer(name):
        try:
            questions.answer(RUN, asked.id, f"By {name}.", name)
        except InputError as refusal:
            return str(refusal)
        return name

    with questions.asking(RUN, 3, "Planner", Question("planner", "?")) as asked, ThreadPoolExecutor(8) as pool:
        told = list(pool.map(answer, "abcdefgh"))
    won = questions.answer_to(RUN, asked)
    assert sorted(told) == [won.by] + [f"{won.by} has answered this already, so your answer was not used."] * 7
    assert won == f"By {won.by}."
    assert "no longer open" in answer("i")
