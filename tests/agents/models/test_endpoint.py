import json
import socket

import pytest

from dsagent.agents.ledger import Ledger
from dsagent.agents.models import endpoint
from dsagent.agents.models.base import OverBudget, PromptTooLong, Request, Terms
from dsagent.agents.models.choice import prepare_model
from dsagent.agents.models.endpoint import EndpointModel
from dsagent.runtime.errors import DsagentError, InputError
from support import ScriptedModel, chat_endpoint, completion, serve

REQUEST = Request(system="s" * 40, user="u" * 400, start="[", stop=("\n",))


FINE = (200, completion("fine", prompt_tokens=110, completion_tokens=100))
SHAPES = {
    "nested": lambda status, words: (status, {"error": {"message": words}}),
    "flat": lambda status, words: (status, {"object": "error", "message": words}),
    "a string": lambda status, words: (status, {"error": words}),
    "an array": lambda status, words: (status, [{"error": {"code": status, "message": words}}]),
    "inside 200": lambda status, words: (200, {"error": {"code": status, "message": words}}),
    "plain text": lambda status, words: (status, words.encode()),
}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_PAUSE", 0)


def error(status, words):
    return SHAPES["nested"](status, words)


def ask(*answers, name="gpt-4o", request=REQUEST, bodies=None, **terms):
    bodies = [] if bodies is None else bodies

    def handle(method, path, headers, body):
        bodies.append(body)
        return answers[min(len(bodies), len(answers)) - 1]

    with serve(handle) as url:
        return EndpointModel(name, url, Terms(**terms)).complete(request, print), bodies


def test_only_what_every_endpoint_takes_is_sent():
    reply, (body,) = ask((200, completion("hello", prompt_tokens=1000, completion_tokens=100)))
    messages = [{"role": "system", "content": REQUEST.system}, {"role": "user", "content": REQUEST.user}]
    assert body == {"model": "gpt-4o", "messages": messages}
    assert (reply.text, reply.prompt_tokens, reply.completion_tokens, reply.cut) == ("hello", 1000, 100, False)
    assert reply.cost == pytest.approx(1000 * 2.5e-6 + 100 * 1e-5)


def test_an_unknown_price_is_not_zero_and_a_stated_one_is_used():
    usage = {"prompt_tokens": 10, "completion_tokens": 1}
    assert ask((200, completion("x", **usage)), name="our-own")[0].cost is None
    assert ask((200, completion("x", **usage, cost=0.5)), name="our-own")[0].cost == 0.5


def test_missing_usage_is_estimated_and_a_cut_is_noticed():
    reply, _ = ask((200, completion("x" * 80, finish="length")))
    assert (reply.prompt_tokens, reply.completion_tokens, reply.estimated, reply.cut) == (110, 20, True, True)


def test_thinking_that_shows_only_in_the_total_is_paid_for():
    reply, _ = ask((200, completion("x", prompt_tokens=110, completion_tokens=10, total_tokens=1110)), price=(0, 1000))
    assert (reply.completion_tokens, reply.cost) == (1000, 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_busy_endpoint_is_asked_again_and_one_that_wants_money_is_not(shape):
    assert ask(SHAPES[shape](429, "slow down"), SHAPES[shape](503, "busy"), FINE)[0].text == "fine"
    for status in (401, 402, 403):
        with pytest.raises(InputError, match=r"\(its own words\)"):
            ask(SHAPES[shape](status, "its own words"), FINE)


def test_a_spent_quota_is_final_though_it_comes_as_429():
    with pytest.raises(InputError, match="Quota exceeded"):
        ask((429, {"error": {"message": "Quota exceeded", "code": "insufficient_quota"}}), FINE)


@pytest.mark.parametrize("shape", SHAPES)
def test_what_is_refused_once_is_not_sent_again(shape):
    bodies = []

    def handle(method, path, headers, body):
        bodies.append(body)
        if "max_tokens" in body:
            return SHAPES[shape](400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return SHAPES[shape](400, "System role not supported") if len(body["messages"]) > 1 else FINE

    with serve(handle) as url:
        model = EndpointModel("gpt-4o", url, Terms(Ledger(5)))
        assert [model.complete(REQUEST, print).text for _ in range(2)] == ["fine", "fine"]
    message = {"role": "user", "content": f"{REQUEST.system}\n\n{REQUEST.user}"}
    assert bodies[2:] == [{"model": "gpt-4o", "messages": [message], "max_completion_tokens": 16_000}] * 2


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens."),
        (400, {"error": {"message": "too much", "type": "exceed_context_size_error"}}),
        (413, b"Request Entity Too Large"),
    ],
)
def test_a_full_context_is_told_from_other_refusals(refusal):
    with pytest.raises(PromptTooLong):
        ask(refusal)


@pytest.mark.parametrize(("counted", "is_cut"), [(4096, True), (2500, True), (5500, False)])
def test_a_prompt_that_was_cut_in_silence_is_noticed(counted, is_cut):
    answer = (200, completion("x", prompt_tokens=counted, completion_tokens=1))
    reply, _ = ask(answer, request=Request(system="", user="word " * 4000))
    assert any("--context-tokens" in note for note in reply.notes) == is_cut


def stream(*pieces, end=True):
    chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
    return 200, "".join(f"data: {event}\n\n" for event in [*map(json.dumps, chunks), *["[DONE]"] * end]).encode()


@pytest.mark.parametrize("broken", [stream("ha", end=False), (200, b'{"choices": [{"mess'), (200, b"")])
def test_a_reply_that_breaks_off_is_asked_for_again(broken):
    reply, _ = ask(broken, stream("who", "le"))
    assert reply.text == "whole"
    assert "1 request(s) got no whole reply" in reply.notes[0]


def test_an_endpoint_that_hangs_is_given_up_and_each_try_counts_against_the_ceiling():
    purse = Ledger(10)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        model = EndpointModel("m", f"http://127.0.0.1:{deaf.getsockname()[1]}", Terms(purse, (0, 100), 0.1))
        with pytest.raises(DsagentError, match=r"no reply in 0\.1 seconds.*--reply-seconds"):
            model.complete(REQUEST, print)
    assert purse.left == pytest.approx(10 - 2 * 1.6)


def test_the_ceiling_bounds_the_reply_and_stops_a_retry():
    _, (body,) = ask(FINE, purse=Ledger(1), price=(0, 1000))
    assert body["max_tokens"] == 1000
    assert ask(error(500, "oops"), FINE, purse=Ledger(1), price=(0, 1000))[0].text == "fine"
    for first, ceiling, calls in [(FINE, 0.1, 0), (error(504, "gateway timeout"), 1, 1)]:
        with pytest.raises(OverBudget):
            ask(first, FINE, purse=Ledger(ceiling), price=(0, 1000), bodies=(bodies := []))
        assert len(bodies) == calls


def test_a_ceiling_needs_a_price():
    with serve(lambda *_: (200, {})) as url, pytest.raises(InputError, match="--price"):
        EndpointModel("our-own", url, Terms(Ledger(1))).check()


@pytest.mark.parametrize(
    ("version", "path"),
    [
        ("", "/openai/v1/chat/completions"),
        ("2024-10-21", "/openai/deployments/ours/chat/completions?api-version=2024-10-21"),
    ],
)
def test_azure_gets_its_path_and_key_and_is_priced_by_the_model_behind_the_name(monkeypatch, version, path):
    seen = []
    with serve(lambda _, path, headers, body: seen.append((path, headers["api-key"])) or FINE) as url:
        for name, value in {"AZURE_OPENAI_ENDPOINT": url, "AZURE_OPENAI_API_KEY": "key"}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("OPENAI_API_VERSION", version)
        reply = EndpointModel("ours", None).complete(REQUEST, print)
    assert seen == [(path, "key")]
    assert reply.cost == pytest.approx(110 * 2.5e-6 + 100 * 1e-5)


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        ((404, {"error": {"message": "no such model"}}), InputError, "'gpt-4o'.* 404 .no such model"),
        ((500, {"error": {"message": "on fire"}}), DsagentError, "500 .on fire"),
        ((200, {"error": {"message": "no credit"}}), DsagentError, "no credit"),
        ((200, b"<html>"), DsagentError, "did not answer with a chat completion"),
    ],
)
def test_an_endpoints_refusal_is_passed_on(answer, kind, words):
    with pytest.raises(kind, match=words):
        ask(answer)


def test_a_wrong_key_is_found_before_any_token_and_not_repeated(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-key")
    with (
        chat_endpoint(ScriptedModel(), key="right") as url,
        pytest.raises(InputError, match="refused the key") as caught,
    ):
        prepare_model("m", url, print)
    assert "sk-wrong-key" not in str(caught.value)


def test_a_server_that_lists_no_models_is_accepted():
    with serve(lambda *_: (404, {})) as url:
        assert prepare_model("m", url, print)().name == "m"


def test_settings_that_cannot_work(dead_url):
    for choice, url, words in [
        ("gpt-4o", None, "OPENAI_API_KEY"),
        ("m", "localhost:80", "not a URL"),
        ("m", dead_url, "Cannot reach"),
        ("local", dead_url, "--model NAME"),
    ]:
        with pytest.raises(InputError, match=words):
            prepare_model(choice, url, print)
