"""Every call that is paid for is kept and counted, and no reply or prompt is too long for the run to go on."""

import threading

import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.replay import ReplayChatCompletionClient

from dsagent import api
from dsagent.agents.ledger import REPLY_BYTES, Ledger
from dsagent.agents.messages import Call, OutOfTime, Plan, Review
from dsagent.agents.models.base import PromptTooLong, Reply, Request
from dsagent.agents.models.choice import prepare_model
from dsagent.orchestration.runs import budget
from dsagent.scripting import develop, resume
from support import BROKEN, LINEAR, ScriptedModel, block, completion, linear_table, serve, step_of, write_csv

pytestmark = pytest.mark.usefixtures("two_folds")


@pytest.fixture
def valid(tmp_path):
    """One fold."""
    return write_csv(tmp_path / "valid.csv", linear_table(40, seed=1))


@pytest.fixture
def at_endpoint(seat_model, monkeypatch, table_path, valid):
    """A run whose endpoint answers each prompt with this function."""
    seat_model()
    monkeypatch.setattr(api, "prepare_model", prepare_model)

    def run(answer, **options):
        def handle(method, path, headers, body):
            return 200, answer("".join(message["content"] for message in body["messages"])) if body else {}

        with serve(handle) as url:
            usual = {"model": "m", "base_url": url, "price": (1, 1), "replays": 0, "iterations": 1, "show": False}
            return develop(table_path, target="y", valid=valid, **usual | options)

    return run


def test_a_prompt_that_was_cut_in_silence_is_shortened_and_asked_again(at_endpoint):
    model, counts = ScriptedModel(), []

    def ollama(prompt):
        counts.append(min(len(prompt) // 4, 1026))
        text = model.answer(prompt) if counts[-1] < 1026 else "I see no task here."
        return completion(text, prompt_tokens=counts[-1], completion_tokens=10)

    run = at_endpoint(ollama, describe="A long description. " * 200)
    assert (run.history.last(Plan).text, run.score < 0.2) == ("Plan number 1.", True)
    assert 2 <= counts.count(1026) <= 6
    assert run.result.tokens == sum(counts) + 10 * len(counts)


def test_a_turn_that_runs_out_of_time_is_counted(at_endpoint, monkeypatch):
    model, ended, spare = ScriptedModel(), threading.Event(), budget.spare
    monkeypatch.setattr(budget, "spare", lambda history, *more: 1 if history.all(Plan) else spare(history, *more))

    def slow(prompt):
        if step_of(prompt) == "write":
            ended.wait(60)
        return completion(model.answer(prompt), prompt_tokens=900, completion_tokens=10)

    run = at_endpoint(slow)
    ended.set()
    (call,), usage = run.history.last(OutOfTime).calls, run.result.usage["Programmer"]
    assert usage.prompt_tokens == len(call.request.system + call.request.user) // 4
    assert (usage.cost, usage.estimated) == (pytest.approx(usage.prompt_tokens / 1e6), True)


class Narrow(ScriptedModel):
    def complete(self, request, progress):
        if len(request.user) > 8000:
            raise PromptTooLong("the context is full")
        return super().complete(request, progress)


def test_endless_replies_do_not_end_the_search(run_with, valid):
    endless = "Fit a line. " * 170_000
    scripts = {"write": [block(LINEAR + f"NOTE = {endless!r}")], "rewrite": [block(BROKEN), endless + block(LINEAR)]}
    run = run_with(Narrow(plan=[endless], reflect=[endless], log=[endless], **scripts), valid=valid)
    assert (run.history.all(OutOfTime), run.score < 0.2) == ([], True)


def test_a_reviewing_agent_that_says_nothing_has_not_approved(run_with, valid):
    critic = AssistantAgent("critic", ReplayChatCompletionClient(["<think>Let me see"]))
    run = run_with(ScriptedModel(), valid=valid, reviewers={"script": critic})
    assert (run.history.last(Review).verdict, run.result.scripts_ran) == ("reject", 0)


def test_a_full_disk_stops_a_run_before_it_pays(run_with, valid, tmp_path):
    resource, model = pytest.importorskip("resource"), ScriptedModel()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (REPLY_BYTES, usual[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            run_with(model, valid=valid, out=tmp_path / "run", variant="no-cases")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert not any(model.prompts.values())
    assert resume(tmp_path / "run", show=False).score < 0.2


def test_a_reply_is_kept_in_the_room_that_was_made_for_it(tmp_path):
    ledger, again, path, request = Ledger(), Ledger(), tmp_path / "ledger", Request(system="é", user="ü" * 99_000)
    call = Call(
        model="m", request=request, reply=Reply(text="x" * 99_000, prompt_tokens=1, completion_tokens=1), seconds=1
    )
    ledger.open(path)
    for turn in (1, 2):
        ledger.make_room(request)
        size = path.stat().st_size
        ledger.charge(0.5)
        ledger.keep(turn, "question", call)
        assert path.stat().st_size == size
    again.open(path)
    assert again.calls(1) == again.calls(2) == [call]
