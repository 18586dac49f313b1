"""What particular providers send, imitated on loopback."""

import pytest

from dsagent.agents.ledger import Ledger
from dsagent.agents.models import endpoint
from dsagent.agents.models.base import OverBudget, PromptTooLong, Request, Terms
from dsagent.agents.models.endpoint import EndpointModel
from dsagent.agents.models.prices import Tariff
from dsagent.runtime.errors import DsagentError, InputError
from support import completion, serve

REQUEST = Request(system="s", user="u" * 400)
FINE = (200, completion("fine", prompt_tokens=110, completion_tokens=100))
BAD_GEMINI_KEY = (400, [{"error": {"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT"}}])


def ask(*answers, name="gpt-4o", **terms):
    """Fails with a broken connection if it asks more often than there are answers."""
    waiting = list(answers)
    with serve(lambda *_: waiting.pop(0)) as url:
        return EndpointModel(name, url, Terms(**terms)).complete(REQUEST, lambda _: None)


def used(**usage):
    return 200, completion("x", prompt_tokens=1000, completion_tokens=100, **usage)


@pytest.mark.parametrize(
    ("charged", "upstream", "more", "price", "cost"),
    [
        (0, 0.04, {"is_byok": True}, None, 0.04),
        (0.002, 0.04, {"is_byok": True}, (1, 1), 0.042),
        (0, 0.04, {}, None, 0.04),
        (0.04, 0.04, {"is_byok": False}, None, 0.04),
        (0.04, 0.04, {}, None, 0.04),
        (0, None, {"is_byok": True}, None, None),
        (0, None, {}, (10, 100), 0.02),
        (0, None, {}, None, 0),
    ],
)
def test_openrouter_is_counted_with_the_providers_bill_once(charged, upstream, more, price, cost):
    answer = used(cost=charged, cost_details={"upstream_inference_cost": upstream}, **more)
    assert ask(answer, name="maker/model", price=price).cost == pytest.approx(cost)


def test_a_price_that_proves_too_low_is_raised_to_keep_the_ceiling():
    purse = Ledger(0.05)
    with serve(lambda *_: used(cost=0.04)) as url:
        model = EndpointModel("m", url, Terms(purse, (1, 1)))
        purse.charge(model.complete(Request(system="", user="u" * 4000), print).cost)
        with pytest.raises(OverBudget):
            model.complete(Request(system="", user="u" * 4000), print)


@pytest.mark.parametrize(
    "usage", [{"prompt_tokens_details": {"cache_write_tokens": 800}}, {"cache_creation_input_tokens": 800}]
)
def test_cache_writes_have_their_own_price(usage):
    cost = ask(used(**usage), name="claude-sonnet-4-5").cost
    assert cost == pytest.approx((200 * 3 + 800 * 3.75 + 100 * 15) / 1e6)


@pytest.mark.parametrize("name", ["deepseek-r1:8b", "deepseek-r1", "gpt-oss-120b", "mistral-small-latest"])
def test_a_model_that_anyone_can_host_is_not_priced_as_its_makers(name):
    assert ask(used(), name=name).cost is None


def test_the_makers_own_host_has_its_list_price():
    assert Tariff("deepseek-chat", "https://api.deepseek.com/v1").cost(1000, 100) > 0


def exhausted(delay):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    return 429, [{"error": {"code": 429, "message": "Quota exceeded", "details": details}}]


def test_geminis_delay_is_kept_and_one_of_an_hour_stops_the_run(monkeypatch):
    pauses = []
    monkeypatch.setattr(endpoint, "_pause", lambda seconds, progress: pauses.append(seconds))
    assert ask(exhausted("37s"), exhausted("1.5s"), FINE).text == "fine"
    with pytest.raises(DsagentError, match="Quota exceeded"):
        ask(exhausted("3600s"), FINE)
    assert pauses == [37, 1.5]


def test_a_request_above_a_minutes_allowance_is_not_sent_again_unchanged():
    words = "Request too large for gpt-4o in organization x on tokens per min (TPM): Limit 30000, Requested 40571."
    with pytest.raises(PromptTooLong, match="Limit 30000"):
        ask((429, {"error": {"message": words, "type": "tokens", "code": "rate_limit_exceeded"}}), FINE)
    assert ask((429, {"error": {"message": "Too many tokens, please wait."}}), FINE).text == "fine"


def test_a_list_of_models_that_refuses_the_key_does_not_block_a_chat_that_takes_it():
    def handle(method, path, headers, body):
        if method == "GET":
            return 401, {"error": {"type": "authentication_error", "message": "Invalid bearer token"}}
        return FINE if body["messages"] else (400, {"error": {"message": "at least one message is required"}})

    with serve(handle) as url:
        model = EndpointModel("claude-sonnet-4-5", url)
        model.check()
        assert model.complete(REQUEST, print).text == "fine"


def test_geminis_400_for_a_wrong_key_is_found_before_the_run(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with serve(lambda *_: BAD_GEMINI_KEY) as url, pytest.raises(InputError, match=r"OPENAI_API_KEY .API key not valid"):
        EndpointModel("m", url).check()


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [
        (400, {"message": "The response was filtered", "code": "content_filter"}, "The response was filtered"),
        (
            402,
            {"message": "This needs more credits, or fewer max_tokens"},
            "This needs more credits, or fewer max_tokens",
        ),
        (403, {"message": "Flagged", "metadata": {"reasons": ["violence"]}}, "Flagged: ['violence']"),
    ],
)
def test_a_refusal_ends_with_the_providers_words_and_no_remedy_of_ours(status, error, words):
    with pytest.raises(InputError) as caught:
        ask((status, {"error": error}), FINE)
    assert str(caught.value).endswith(f"answered {status} ({words}).")


def test_the_prompt_of_a_request_that_broke_off_is_counted(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_PAUSE", 0)
    reply = ask((200, b""), FINE, price=(1000, 0))
    assert (reply.prompt_tokens, reply.cost, reply.estimated) == (210, pytest.approx(0.21), True)
